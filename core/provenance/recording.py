"""Watching a run's tool calls change files.

The folders are scanned as each call begins and ends. What differs from the scan before is put down to the calls that
were running in between. If none was, it came from outside, and is an input of the next command.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from core.provenance import inputs
from core.provenance.records import Change, Changed, Copied, Found, Role
from core.provenance.scanning import Scan, scan
from core.tools import effects
from core.tools.effects import Effect, Wrote
from core.tools.tool import Invocation, Tool, ToolResult, Workbench
from sandbox.folders import NOTES, OUTPUTS, WORKSPACE
from storage.database import Database
from storage.records import Run

MOST_CHANGES = 50

_ROLES: dict[str, Role] = {
    "bash": "command",
    "write_file": "edit",
    "str_replace": "edit",
    "web_fetch": "fetch",
    "query_database": "fetch",
    "runbook": "fetch",
    "browser_download": "fetch",
    "browser_screenshot": "fetch",
}
_RECORDERS: WeakKeyDictionary[Run, "_Recorder"] = WeakKeyDictionary()
"""A lead and its sub-agents hold the same `Run`, and their recorder lasts as long as they hold it."""


async def recorded(
    run: Run, database: Database, bench: Workbench, invocation: Invocation, call: Callable[[], Awaitable[ToolResult]]
) -> ToolResult:
    """Make the call, and add to its result what it did to the files."""
    if role := _role(invocation):
        if run not in _RECORDERS:
            _RECORDERS[run] = _Recorder(database, bench.thread_id)
        return await _RECORDERS[run].watch(role, bench, call)
    result = await call()
    if not result.files:
        return result
    copied = Copied(time.time(), {file.path: file.blob.digest for file in result.files})
    return replace(result, effects=(*result.effects, copied))


def _role(invocation: Invocation) -> Role | None:
    if isinstance(invocation, Tool):
        return _ROLES.get(invocation.name)
    # Of the rest, only a call to an MCP server cannot be repeated. A sub-agent's calls are watched one by one.
    return None if invocation.repeatable else "fetch"


@dataclass(eq=False)
class _Watch:
    role: Role
    began: float
    changes: dict[str, Change] = field(default_factory=dict)
    alone: bool = True


class _Recorder:
    def __init__(self, database: Database, thread_id: str) -> None:
        self._database = database
        self._thread_id = thread_id
        self._turn = asyncio.Lock()
        self._scan: Scan | None = None
        self._watches: list[_Watch] = []
        self._arrived: set[str] = set()
        """What has come from outside since the last command or edit began."""
        self._has_begun = False
        self._unstored: list[Effect] = []
        """It goes with whichever result is first, since a call that is cut off has none."""

    async def watch(self, role: Role, bench: Workbench, call: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        async with self._turn:
            now = await self._look(bench)
            if role != "fetch":
                await self._keep_inputs(now, bench)
            self._watches.append(watch := _Watch(role, time.time()))
        try:
            result = await call()
            async with self._turn:
                now = await self._look(bench)
                changed = await asyncio.to_thread(self._account, watch, result, now)
                found, self._unstored = self._unstored, []
        finally:
            self._watches.remove(watch)
        return replace(result, effects=(*result.effects, *found, changed))

    async def _look(self, bench: Workbench) -> Scan:
        return await asyncio.to_thread(self._attribute, bench, list(self._watches))

    def _attribute(self, bench: Workbench, watches: list[_Watch]) -> Scan:
        now = scan(bench.folders)
        before, self._scan = self._scan or now, now
        commands = sum(watch.role == "command" for watch in watches)
        ours = any(watch.role != "fetch" for watch in watches)
        for watch in watches:
            watch.alone &= len(watches) == 1
        for path, how in now.since(before).items():
            is_note = path.startswith(f"{NOTES}/")
            (self._arrived.discard if ours and not is_note else self._arrived.add)(path)
            status = now.files.get(path)
            if is_note or (status or before.files[path]).form == "folder":
                continue
            for watch in watches:
                was_new = (earlier := watch.changes.pop(path, None)) is not None and earlier.how == "created"
                if status or not was_new:
                    shared = watch.role == "command" and commands > 1
                    stamp = status.stamp if status else 0
                    watch.changes[path] = Change(path, "created" if was_new else how, stamp, shared)
        return now

    def _account(self, watch: _Watch, result: ToolResult, now: Scan) -> Changed:
        changes = list(watch.changes.values())
        if watch.role != "command" and not watch.alone:
            # Unlike a command, these say what they wrote.
            wrote = {effect.path for effect in result.effects if isinstance(effect, Wrote)}
            text = result.text if watch.role == "fetch" else ""
            changes = [each for each in changes if each.path in wrote or _names(text, each.path)]
        if watch.role == "fetch":
            self._arrived.update(each.path for each in changes)
        changes.sort(key=lambda each: (not each.path.startswith(f"{OUTPUTS}/"), each.path.count("/"), each.path))
        listed, more = tuple(changes[:MOST_CHANGES]), max(len(changes) - MOST_CHANGES, 0)
        return Changed(watch.began, time.time(), watch.role, listed, more, now.partial)

    async def _keep_inputs(self, now: Scan, bench: Workbench) -> None:
        gone: tuple[str, ...] = ()
        if not self._has_begun:
            async with self._database.read() as work:
                stored = await work.traces.effects(self._thread_id, Found.kind)
            known = await asyncio.to_thread(
                lambda: inputs.standing(each for each in effects.load(stored) if isinstance(each, Found))
            )
            gone = tuple(filter(now.lacks, known))
            new = {path: has for path, has in now.files.items() if path not in known or known[path].stamp != has.stamp}
        else:
            new = {path: now.files[path] for path in self._arrived if path in now.files}
        arrived, self._arrived, self._has_begun = self._arrived, set(), True
        if new or gone:
            kept = await asyncio.to_thread(inputs.keep, new, arrived, bench.folders, bench.blobs)
            self._unstored.append(Found(time.time(), kept, gone, len(new) - len(kept)))


def _names(text: str, path: str) -> bool:
    return path in text or f" {path.removeprefix(f'{WORKSPACE}/')}" in text
