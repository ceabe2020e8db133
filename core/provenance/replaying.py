"""Making a run's files again in fresh folders, from its recorded inputs and calls alone."""

import asyncio
import math
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from core.provenance import comparing, inputs
from core.provenance.history import History, Lineage, Step
from core.provenance.records import Found
from core.provenance.scanning import status_of
from core.tools.dispatch import Dispatcher, UseTool
from core.tools.files import StrReplace, WriteFile
from core.tools.shell import Bash
from core.tools.tool import Tool, ToolError, Workbench
from core.wording import one_line, size
from core.workstation.reach import binds_in
from sandbox.backend import Bind
from sandbox.folders import PACKAGES, FolderError
from sandbox.grant import Grant
from sandbox.pool import SandboxError
from storage.blobs import Blobs, TooLarge
from storage.records import Blob, Deliverable
from storage.traces import TracedRun

SPARE_BYTES = 256 * 2**20
"""A file that has grown by more than this is not compared."""
_TOOLS = Dispatcher([Bash, WriteFile, StrReplace, UseTool], (), None, lambda _: False, searchable=False)
_Event = tuple[float, Callable[[], Awaitable[None]]]
_INSTALLED = "/mnt/.installed"
_NOT_MADE = "no recorded command wrote it, so there is nothing to run again"


@dataclass(frozen=True)
class Verdict:
    file: Deliverable
    status: Literal["same", "differs", "missing", "skipped"]
    hint: str = ""
    replayed: Blob | None = None


def needed_steps(history: History) -> list[Step]:
    """The run's own, and earlier runs' if one of them wrote a delivered file or left more files than were kept."""
    wanted = [lineage.writers[-1].step.run for lineage in history.lineages if lineage.is_replayable]
    steps = [step for step in history.steps if step.did.replayable]
    if not wanted:
        return []
    first, incomplete = min(wanted), {run for run, found in history.founds if found.more}
    for run in sorted({step.run for step in steps if step.run < first}, reverse=True):
        if first in incomplete:
            first = run
    return [step for step in steps if step.run >= first]


async def equipped(bench: Workbench, run: TracedRun) -> Workbench:
    """With no network, but with a copy of what the run's thread has installed, and its channel's mounts to read."""
    mounts = [replace(each, writable=False) for each in binds_in(bench.settings, run.address.place)]
    installed = bench.sandboxes.folders(run.thread_id).root / "packages"
    if not (bench.sandboxes.backend and installed.is_dir()):
        return replace(bench, grant=Grant(tuple(mounts)))
    bench = replace(bench, grant=Grant((*mounts, Bind(_INSTALLED, installed, writable=False))))
    await bench.sandbox.run(f"cp -an {_INSTALLED}/. {PACKAGES}")
    return bench


class Replay:
    def __init__(self, history: History, bench: Workbench, made: Blobs, say: Callable[[Step], None]) -> None:
        """`bench` is a scratch thread's. The files that come out are put in `made`."""
        self.steps = needed_steps(history)
        self.failures: dict[str, str] = {}
        """By id, the calls that failed now in a way in which they did not then."""
        self.notes: list[str] = []
        self._history, self._bench, self._made, self._say = history, bench, made, say
        self._running: dict[Step, asyncio.Task[None]] = {}
        self._restored: dict[str, int] = {}
        self._taken: dict[str, Blob | Verdict] = {}

    async def verdicts(self) -> list[Verdict]:
        """Calls that overlapped then overlap now, and each waits for all that had ended before it began."""
        async with asyncio.TaskGroup() as group:
            events = self._surroundings()
            for step in self.steps:
                events += [(step.did.began, partial(self._begin, step, group))]
                events += [(step.did.ended, partial(self._end, step))]
            for lineage in (each for each in self._history.lineages if each.is_replayable):
                events += [(lineage.taken_at, partial(asyncio.to_thread, self._take, lineage.file))]
            for _, event in sorted(events, key=lambda each: each[0]):
                await event()
        return [await self._verdict(lineage) for lineage in self._history.lineages]

    def _surroundings(self) -> list[_Event]:
        """The arrival of inputs, and a goal's commands, which may rebuild a file."""
        if not self.steps:
            return []
        start = min(step.did.began for step in self.steps)
        first = inputs.standing(found for _, found in self._history.founds if found.at <= start)
        founds = [Found(-math.inf, tuple(first.values())), *(f for _, f in self._history.founds if f.at > start)]
        opening = (found for run, found in self._history.founds if run == self.steps[0].run and found.at <= start)
        if more := sum(found.more for found in opening):
            self.notes.append(f"There were too many inputs to keep them all, so {more:,} were not restored.")
        return [
            *((found.at, partial(self._restore, found)) for found in founds),
            *((at, partial(self._check, command)) for at, command in self._history.goal_commands if at > start),
        ]

    async def _check(self, command: str) -> None:
        if self._bench.sandboxes.backend:
            await self._bench.sandbox.run(command)

    async def _restore(self, found: Found) -> None:
        for path in found.gone:
            await asyncio.to_thread(self._bench.folders.discard, path)
        # What a replayed call made must come from that call, or the replay would prove nothing about it.
        given = [each for each in found.inputs if self._history.maker(each) not in self.steps]
        original = self._bench.sandboxes.folders(self._history.run.thread_id)
        self.notes += await inputs.restore(given, self._bench, original)
        delivered = {lineage.file.path for lineage in self._history.lineages}
        for path in delivered.intersection(each.path for each in given):
            self._restored[path] = await asyncio.to_thread(self._stamp, path)

    def _stamp(self, path: str) -> int:
        try:
            with self._bench.folders.open(path) as file:
                return status_of(os.fstat(file.fileno())).stamp
        except FolderError:
            return 0

    async def _begin(self, step: Step, group: asyncio.TaskGroup) -> None:
        self._say(step)
        self._running[step] = group.create_task(self._call(step))

    async def _end(self, step: Step) -> None:
        await self._running.pop(step)

    async def _call(self, step: Step) -> None:
        tool, bench = _TOOLS.resolve(step.tool, step.arguments), self._bench
        assert isinstance(tool, Tool), "Only calls of these tools are recorded as replayable."
        try:
            if not isinstance(tool, Bash) or tool.background:
                await tool.run(bench)
            elif (result := await bench.sandbox.run(tool.command)).exit_code or result.ended_by:
                ending = "[Stopped: " if result.ended_by else f"[Exit code {result.exit_code}]"
                if ending not in step.output:
                    self.failures[step.id] = one_line(" ".join(result.describe().splitlines()[-2:]), 300)
        except (ToolError, FolderError, SandboxError) as error:
            if str(error) not in step.output:
                self.failures[step.id] = one_line(str(error), 300)

    def _take(self, file: Deliverable) -> None:
        try:
            with self._bench.folders.open(file.path) as content:
                self._taken[file.path] = self._made.put(content, file.blob.size + SPARE_BYTES)
        except FolderError:
            self._taken[file.path] = Verdict(file, "missing")
        except TooLarge:
            self._taken[file.path] = Verdict(file, "differs", f"it has grown by more than {size(SPARE_BYTES)}")
        else:
            if self._restored.get(file.path) == self._stamp(file.path):
                self._taken[file.path] = Verdict(file, "missing", "only its earlier version is there")

    async def _verdict(self, lineage: Lineage) -> Verdict:
        file = lineage.file
        if lineage.is_picture:
            return Verdict(file, "skipped", "Hartline made this picture of a first page")
        if not lineage.is_replayable:
            fetched = lineage.writers and f"{lineage.writers[-1].step.id} fetched it, and nothing is fetched again"
            return Verdict(file, "skipped", fetched or _NOT_MADE)
        taken, cause = self._taken[file.path], self._cause(lineage)
        if isinstance(taken, Verdict):
            unwritten = f"{lineage.writers[-1].step.id} did not write it this time" * (taken.status == "missing")
            return Verdict(file, taken.status, "; ".join(filter(None, [cause or unwritten, taken.hint])))
        if taken == file.blob:
            return Verdict(file, "same", "", taken)
        paths = self._bench.blobs.path(file.blob.digest), self._made.path(taken.digest)
        if not await asyncio.to_thread(paths[0].exists):
            return Verdict(file, "differs", "the delivered bytes are no longer stored, to say how", taken)
        if found := await comparing.difference(*paths, self._bench.sandboxes):
            return Verdict(file, "differs", "; ".join(filter(None, [found, cause])), taken)
        return Verdict(file, "same", "apart from timestamps and generated ids", taken)

    def _cause(self, lineage: Lineage) -> str:
        """The first new failure is the likeliest cause of the rest."""
        before = (step.id for step in self.steps if step.did.began <= lineage.writers[-1].step.did.began)
        return next((f"{call} failed this time" for call in before if call in self.failures), "")
