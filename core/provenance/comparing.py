"""Saying how two versions of a file differ. They are parsed in a sandbox in which no recorded command has run."""

import asyncio
from pathlib import Path

from pydantic import BaseModel, ValidationError

from core.wording import one_line, size
from sandbox.pool import SandboxError, Sandboxes
from sandbox.programs import copy_package

SECONDS = 120.0


class _Report(BaseModel):
    difference: str


async def difference(delivered: Path, replayed: Path, sandboxes: Sandboxes) -> str:
    """For files whose bytes differ. Empty if that is only in timestamps and generated ids."""
    before, after = [size((await asyncio.to_thread(path.stat)).st_size) for path in (delivered, replayed)]
    unexplained = "the content differs" + f" (it was {before} and is now {after})" * (before != after)
    if not sandboxes.backend:
        return unexplained
    command = f"{copy_package('core.provenance.scripts', 'ours')} && python ours/difference.py old new 2>/dev/null"
    async with sandboxes.scratch() as thread_id:
        folders = sandboxes.folders(thread_id)
        await asyncio.to_thread(lambda: folders.write("old", delivered.read_bytes()))
        await asyncio.to_thread(lambda: folders.write("new", replayed.read_bytes()))
        try:
            found = _Report.model_validate_json((await sandboxes.run(thread_id, command, SECONDS)).output).difference
        except (SandboxError, ValidationError):
            return f"{unexplained}, and the two could not be read to say how"
    return unexplained if found and unexplained.startswith(found) else one_line(found, 400)
