"""What happened to a thread's files up to the end of one run, read back from its results."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from core.provenance.records import Changed, Copied, Found, How, Input
from core.tools import effects
from core.tools.effects import Checked
from storage.database import Work
from storage.records import Deliverable, Entry
from storage.traces import TracedRun, TracedToolCall

PICTURE_SUFFIX = "-page-1.png"

Part = Literal["transcript", "trace", "earlier"]
"""A run's messages, the record of its calls, or either of those for an earlier run of its thread."""


def call_id(call: TracedToolCall) -> str:
    return f"t{call.run_id}.{call.step}.{call.index + 1}"


@dataclass(frozen=True, eq=False)
class Step:
    """A call that was watched."""

    id: str
    run: int
    """The lead's."""
    tool: str
    arguments: str
    output: str
    did: Changed


@dataclass(frozen=True)
class Writer:
    step: Step
    how: How
    stamp: int
    certain: bool


@dataclass(frozen=True)
class Lineage:
    file: Deliverable
    taken_at: float
    """When its bytes were copied for delivery. Infinite for the end of the run."""
    writers: Sequence[Writer]
    """In order, from the call that created it."""

    @property
    def is_replayable(self) -> bool:
        return bool(self.writers) and self.writers[-1].step.did.replayable

    @property
    def is_picture(self) -> bool:
        """Hartline itself makes a picture of a document's first page."""
        return not self.writers and self.file.path.endswith(PICTURE_SUFFIX)


async def history_of(work: Work, run: TracedRun) -> "History":
    leads = {each: lead for each, lead in (await work.traces.leads(run.thread_id)).items() if lead <= run.id}
    entries = [entry for entry in await work.transcript.everything(run.thread_id) if entry.run_id in leads]
    calls = [call for call in await work.traces.thread_calls(run.thread_id) if call.run_id in leads]
    history = History(run, leads, entries, calls, await work.traces.deliverables(run.id))
    history.removed |= await _removed(work, run, [entry for entry in entries if entry.run_id == run.id])
    return history


async def _removed(work: Work, run: TracedRun, own: Sequence[Entry]) -> set[Part]:
    removed: set[Part] = {"earlier"} if await work.retention.has_lost_words(run.thread_id, run.id) else set()
    is_traced = bool(await work.traces.model_calls(run.id))
    # A run that was stopped at once has neither. Nor has one that failed at once, but for Hartline's last words.
    if run.finished_at and not (own or run.request) and (is_traced or run.state != "stopped"):
        removed |= {"transcript"} if is_traced else {"transcript", "trace"}
    replies = [entry.message for entry in own if entry.message["role"] == "assistant"]
    if not is_traced and any(run.state == "done" or reply.get("tool_calls") for reply in replies):
        removed.add("trace")
    return removed


class History:
    def __init__(
        self,
        run: TracedRun,
        leads: Mapping[int, int],
        entries: Sequence[Entry],
        calls: Sequence[TracedToolCall],
        files: Sequence[Deliverable],
    ) -> None:
        self.run = run
        self.leads = leads
        self.entries = entries
        self.steps: list[Step] = []
        """In the order in which they ended."""
        self.founds: list[tuple[int, Found]] = []
        """Each with its lead's run."""
        self.goal_commands: list[tuple[float, str]] = []
        """Those that checks ran, each with its time. They were not watched."""
        self.removed: set[Part] = set()
        """What has passed its age."""
        self._taken: dict[tuple[str, str], float] = {}
        replies = {(entry.run_id, entry.step): entry.message for entry in entries if entry.message.get("tool_calls")}
        answered = {call.result_id: call for call in calls}
        for entry in entries:
            for effect in effects.load(entry.effects):
                if isinstance(effect, Changed) and entry.id not in answered:
                    self.removed.add("trace" if leads[entry.run_id] == run.id else "earlier")
                elif isinstance(effect, Changed):
                    call = answered[entry.id]
                    function = replies[call.run_id, call.step]["tool_calls"][call.index]["function"]
                    said = function["name"], function["arguments"], entry.message["content"]
                    self.steps.append(Step(call_id(call), leads[entry.run_id], *said, effect))
                elif isinstance(effect, Found):
                    self.founds.append((leads[entry.run_id], effect))
                elif isinstance(effect, Checked):
                    self.goal_commands += [(entry.created_at, command) for command in effect.commands]
                elif isinstance(effect, Copied) and entry.run_id == run.id:
                    self._taken |= dict.fromkeys(effect.digests.items(), effect.at)
        self.steps.sort(key=lambda step: step.did.ended)
        self.founds.sort(key=lambda each: each[1].at)
        self.lineages = list(map(self._lineage, files))

    def maker(self, given: Input) -> Step | None:
        """The call that had left an input so, if one is known to have."""
        return self._makers.get((given.path, given.stamp))

    def present_for(self, lineage: Lineage) -> tuple[list[Input], dict[str, Step]]:
        """What lay in the folders for its writers in the last run that had any: the inputs, and by path, the files
        that other calls of that run had written.
        """
        inputs: dict[str, Input] = {}
        working: dict[str, Step] = {}
        if not lineage.is_replayable:
            return [], {}
        last = lineage.writers[-1].step
        since = min(each.step.did.began for each in lineage.writers if each.step.run == last.run)
        for event in self._until(last.did.began):
            if isinstance(event, Found):
                inputs |= {each.path: each for each in event.inputs}
                gone = event.gone
            else:
                changes = event.did.changes
                if event.run == last.run and event.did.replayable:
                    working |= {each.path: self._makers[each.path, each.stamp] for each in changes if each.stamp}
                gone = tuple(each.path for each in changes if each.how == "removed" and event.did.ended <= since)
            for path in gone:
                inputs.pop(path, None)
                working.pop(path, None)
        others = {path: step for path, step in working.items() if path != lineage.file.path and step.did.replayable}
        return [each for _, each in sorted(inputs.items()) if each.form != "folder"], others

    @cached_property
    def _makers(self) -> dict[tuple[str, int], Step]:
        # A command is only known to have been running. Any other call names what it wrote, so it has the last word.
        steps = sorted(self.steps, key=lambda step: step.did.role != "command")
        return {(change.path, change.stamp): step for step in steps for change in step.did.changes}

    def _until(self, moment: float) -> list[Step | Found]:
        timed: list[tuple[float, Step | Found]] = [(found.at, found) for _, found in self.founds]
        timed += [(step.did.ended, step) for step in self.steps]
        return [event for at, event in sorted(timed, key=lambda each: each[0]) if at <= moment]

    def _lineage(self, file: Deliverable) -> Lineage:
        taken_at = self._taken.get((file.path, file.blob.digest), math.inf)
        writers: list[Writer] = []
        unlisted: list[Writer] = []
        for event in self._until(taken_at):
            if isinstance(event, Found):
                stamps = {each.stamp for each in event.inputs if each.path == file.path}
                if stamps and stamps.isdisjoint(writer.stamp for writer in writers):
                    writers, unlisted = [], []
                continue
            change = next((each for each in event.did.changes if each.path == file.path), None)
            if change is None:
                if event.did.more or event.did.partial:
                    unlisted.append(Writer(event, "changed", 0, certain=False))
                continue
            if change.how != "changed":
                writers, unlisted = [each for each in writers if each.step.did.ended > event.did.began], []
            maker = self._makers[file.path, change.stamp]
            if change.how != "removed" and (maker is event or maker.did.role == "command"):
                writers.append(Writer(event, change.how, change.stamp, not change.shared))
        return Lineage(file, taken_at, writers or ([] if file.path.endswith(PICTURE_SUFFIX) else unlisted))
