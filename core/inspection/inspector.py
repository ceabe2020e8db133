"""Learning what is in the bytes that are to be delivered."""

import asyncio
import json
import time
from collections.abc import Sequence

import structlog
from pydantic import TypeAdapter

from core.inspection.readers.contents import TEXT_CHARACTERS, Postponed
from core.inspection.readers.formats import FILE_SECONDS, format_of, read
from core.inspection.report import Inspected
from core.inspection.scratch import FAILURES, Scratch, scratch_with
from core.tools.tool import Workbench
from storage.records import Deliverable

log = structlog.get_logger()

SECONDS = 240
"""For all the files together."""
_REPORT_BYTES = 16 * TEXT_CHARACTERS
_REPORT = TypeAdapter(Inspected)


async def inspect(bench: Workbench, files: Sequence[Deliverable]) -> list[Inspected]:
    """One result for each file, in order. Only text is read on the host; the rest in a sandbox that is new."""
    found = await asyncio.to_thread(_read_on_host, bench, files)
    if waiting := [index for index in range(len(files)) if index not in found]:
        try:
            async with scratch_with(bench, files) as scratch:
                await _read_in_sandbox(scratch, waiting, found)
        except FAILURES as error:
            log.warning("The sandbox failed to inspect files", reason=str(error)[:1000])
    failure = "the sandbox failed while opening it. Hartline's log has the cause"
    return [found.get(index) or _unopened(file.path, failure) for index, file in enumerate(files)]


def _read_on_host(bench: Workbench, files: Sequence[Deliverable]) -> dict[int, Inspected]:
    def judge(_picture: bytes) -> str:
        if bench.sandboxes.backend:
            raise Postponed
        return "it cannot be opened without a sandbox"

    paths = {file.path: bench.blobs.path(file.blob.digest) for file in files}
    found = {}
    for index, file in enumerate(files):
        if format_of(file.path).is_text:
            try:
                found[index] = read(file.path, bench.blobs.path(file.blob.digest), paths, judge)
            except Postponed:
                continue
        elif not bench.sandboxes.backend:
            found[index] = _unopened(file.path, "it cannot be opened without a sandbox, and this installation has none")
    return found


async def _read_in_sandbox(scratch: Scratch, waiting: list[int], found: dict[int, Inspected]) -> None:
    """One process reads file after file. If a file kills it, the next process starts after that file."""
    deadline = time.monotonic() + SECONDS
    while waiting and (left := deadline - time.monotonic()) > 0:
        result = await scratch.run("inspect", waiting, left)
        while waiting and (report := await asyncio.to_thread(_load, scratch, waiting[0])):
            found[waiting.pop(0)] = report
        if waiting:
            index = waiting.pop(0)
            log.warning("A file stopped its inspection", path=scratch.names[index], reason=result.describe()[-1000:])
            problem = f"opening it failed, or took over {FILE_SECONDS} seconds or more memory than the sandbox has"
            found[index] = _unopened(scratch.names[index], problem)
    for index in waiting:
        found[index] = _unopened(scratch.names[index], f"the files before it used up the {SECONDS} seconds allowed")


def _load(scratch: Scratch, index: int) -> Inspected | None:
    try:
        with scratch.result(index) as file:
            return _REPORT.validate_python(json.loads(file.read(_REPORT_BYTES)))
    except (*FAILURES, ValueError, RecursionError):
        return None


def _unopened(path: str, problem: str) -> Inspected:
    return Inspected(format_of(path).kind, problem)
