"""Everything that a run did, put together from its rows. This is the public form that `hartline runs export` prints."""

import asyncio
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from core.provenance import exporting
from core.provenance.history import History, call_id, history_of
from core.sources.ledger import Source, source_of
from core.tools import effects
from core.tools.effects import Checked, GoalSet, Summarised
from storage.database import Work
from storage.records import Entry, Json, ModelInput
from storage.traces import TracedModelCall, TracedRun, TracedToolCall

FORMAT = 1


def overview(run: TracedRun) -> Json:
    return {
        "id": run.id,
        "state": "running" if run.state == "delegated" else run.state,
        **run.address._asdict(),
        "principal": run.principal,
        "name": run.request.get("name", ""),
        "request": run.request.get("text", ""),
        **_span(run.created_at, run.finished_at),
        "steps": run.steps,
        "usage": asdict(run.usage),
    }


async def trace(work: Work, run: TracedRun, *, inputs_of: Container[str] | None = None) -> Json:
    """`run` is a lead's. Messages and prompts stand once, and each call refers to them.

    Those references grow with the square of a run, so `inputs_of` can name the only model calls that need them.
    """
    model_calls = await work.traces.model_calls(run.id)
    history = await history_of(work, run)
    children, tool_calls = await work.traces.children(run.id), await work.traces.tool_calls(run.id)
    tracer = _Tracer(history, children, model_calls, tool_calls, inputs_of)
    until = run.finished_at or work.now
    sources = [source_of(row) for row in await work.sources.of_thread(run.thread_id) if row.read_at <= until]
    whole = {
        **overview(run),
        "removed": sorted(history.removed),
        "events": await asyncio.to_thread(tracer.events, run.id),
        **_goal(run, history.entries),
        "files": exporting.files(history),
        "sources": [_source(each) for each in sources if each.reading.address],
        "findings": list(map(asdict, await work.traces.findings(run.thread_id, until))),
    }
    return {
        "format": FORMAT,
        "run": whole,
        "messages": {str(entry_id): tracer.entries[entry_id].message for entry_id in sorted(tracer.referred)},
        "prompts": await work.traces.prompts(list({call.given.prompt for call in model_calls})),
    }


def walk(events: Sequence[Json], parent: str | None = None) -> Iterator[tuple[Json, str | None]]:
    """Each event, with the call that started its sub-agent. A sub-agent's events follow that call."""
    for event in events:
        yield event, parent
        yield from walk(event.get("subagent", {}).get("events", ()), event.get("id"))


def given_to(whole: Json, event: Json) -> tuple[Json, list[Json]]:
    """The prompt and the messages of one of a trace's model calls."""
    given = event["input"]
    messages = [*(whole["messages"][each] for each in given["messages"]), *given["extra"]]
    return whole["prompts"][given["prompt"]], messages


def text_of(message: Json) -> str:
    calls = [f"→ {each['function']['name']} {each['function']['arguments']}" for each in message.get("tool_calls", ())]
    return "\n".join(filter(None, [message.get("content"), *calls]))


def _goal(run: TracedRun, entries: Sequence[Entry]) -> Json:
    """A run that checks a goal without setting one has it from an earlier run."""
    goal, is_own, rounds = None, False, list[Json]()
    for entry in entries:
        for effect in effects.load(entry.effects):
            if isinstance(effect, GoalSet):
                goal, is_own = effect.goal, entry.run_id == run.id
            elif isinstance(effect, Checked) and entry.run_id == run.id:
                told = {key: value for key, value in asdict(effect).items() if key not in ("kind", "standing")}
                rounds.append({"round": len(rounds) + 1, "at": _time(entry.created_at), **told})
    shown = {**asdict(goal), "requirements": goal.requirements} if goal and (is_own or rounds) else None
    return {"goal": shown, "rounds": rounds}


def _source(source: Source) -> Json:
    return {"id": source.id, **asdict(source.reading), "read_at": _time(source.read_at)}


class _Tracer:
    def __init__(
        self,
        history: History,
        children: Sequence[TracedRun],
        model_calls: Sequence[TracedModelCall],
        tool_calls: Sequence[TracedToolCall],
        inputs_of: Container[str] | None,
    ) -> None:
        lead, entries = history.run, history.entries
        self._steps = {step.id: step for step in history.steps}
        self.entries = {entry.id: entry for entry in entries}
        self.referred: set[int] = set()
        self._children = {(lead.id, child.parent_step, child.parent_index): child for child in children}
        self._model_calls, self._tool_calls, self._inputs_of = model_calls, tool_calls, inputs_of
        self._summaries: dict[int, Summarised] = {}
        self._replies: dict[tuple[int, int], Json] = {}
        # The lead's context also holds the thread's earlier runs.
        self._contexts: dict[int, list[Entry]] = defaultdict(list)
        for entry in entries:
            if summaries := [each for each in effects.load(entry.effects) if isinstance(each, Summarised)]:
                self._summaries[entry.id] = summaries[0]
            else:
                is_lead = history.leads[entry.run_id] == entry.run_id
                self._contexts[lead.id if is_lead else entry.run_id].append(entry)
            if entry.message.get("tool_calls"):
                self._replies[entry.run_id, entry.step] = entry.message

    def events(self, run_id: int) -> list[Json]:
        """In the order in which they began."""
        replies = {call.reply_id for call in self._model_calls}
        timed = [
            *(
                (entry.created_at, self._message(entry))
                for entry in self._contexts[run_id]
                if entry.run_id == run_id and entry.message["role"] != "tool" and entry.id not in replies
            ),
            *((call.started_at, self._model_call(call)) for call in self._model_calls if call.run_id == run_id),
            *((call.started_at, self._tool_call(call)) for call in self._tool_calls if call.run_id == run_id),
        ]
        return [event for _, event in sorted(timed, key=lambda each: each[0])]

    def _message(self, entry: Entry) -> Json:
        """What people wrote, the outcome of a check, and the words with which Hartline itself ended a run."""
        is_check = any(isinstance(effect, Checked) for effect in effects.load(entry.effects))
        return {"type": "message", "at": _time(entry.created_at), "message": entry.message, "check": is_check}

    def _model_call(self, call: TracedModelCall) -> Json:
        given, name = call.given, f"m{call.id}"
        is_wanted = self._inputs_of is None or name in self._inputs_of
        self.referred.update(messages := self._input(call.run_id, given) if is_wanted else [])
        return {
            "type": "model",
            "id": name,
            "purpose": given.purpose,
            "model": given.model,
            **_span(call.started_at, call.finished_at),
            "input": {"prompt": given.prompt, "messages": list(map(str, messages)), "extra": given.extra},
            "output": self.entries[call.reply_id].message if call.reply_id in self.entries else call.output,
            "error": call.error,
            "usage": asdict(call.usage),
        }

    def _input(self, run_id: int, given: ModelInput) -> list[int]:
        # What a summary stood for cannot be told once it has been removed.
        if given.purpose == "review" or (given.summary_id and given.summary_id not in self._summaries):
            return []
        ids = [entry.id for entry in self._contexts[run_id] if entry.id <= given.through_id]
        if given.summary_id is None:
            return ids
        return [given.summary_id, *filter(self._summaries[given.summary_id].leaves, ids)]

    def _tool_call(self, call: TracedToolCall) -> Json:
        function = self._replies[call.run_id, call.step]["tool_calls"][call.index]["function"]
        event = {
            "type": "tool",
            "id": call_id(call),
            "tool": function["name"],
            **_span(call.started_at, call.finished_at),
            "input": function["arguments"],
            "output": self.entries[call.result_id].message["content"] if call.result_id else None,
            "tokens": call.tokens,
        }
        if step := self._steps.get(call_id(call)):
            event |= exporting.changes(step)
        if child := self._children.get((call.run_id, call.step, call.index)):
            shown = ("id", "state", "started_at", "seconds", "steps", "usage")
            event["subagent"] = {key: overview(child)[key] for key in shown} | {"events": self.events(child.id)}
        return event


def _span(start: float, end: float | None) -> Json:
    return {"started_at": _time(start), "seconds": None if end is None else round(end - start, 3)}


def _time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
