"""Having files read away from this process. What comes back may have been forged, so it is checked and bounded."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import IO

import structlog
from pydantic import BaseModel, Field, TypeAdapter

from core.knowledge.finding import Item, Unreadable, explained
from core.knowledge.processes import InChild, InSandbox, Opener, Place
from core.knowledge.readers.bounds import ALL_BYTES, LINE_BYTES, bounded, label
from core.knowledge.readers.chunk import Chunk
from core.knowledge.readers.formats import SANDBOXED
from core.knowledge.readers.unpacked import pack_into
from core.wording import duration
from sandbox.folders import FolderError
from sandbox.pool import SandboxError, Sandboxes

__all__ = ["Parsed", "Reader", "Unreadable", "open_reader"]

log = structlog.get_logger()

SECONDS = 120.0
SECONDS_PER_MB = 10.0
MOST_SECONDS = 3600.0
_CHUNK = TypeAdapter(Chunk)


class _Reply(BaseModel):
    title: str = ""
    format: str = Field(default="", pattern="^[a-z]{0,20}$")
    remarks: list[str] = Field(default=[], max_length=20)
    problem: str = ""


@dataclass(frozen=True)
class Parsed:
    title: str
    format: str
    count: int
    remarks: tuple[str, ...]
    """Sentences on what was left out or guessed. They may quote the file."""
    _spool: IO[bytes] = field(repr=False)

    def chunks(self) -> Iterator[Chunk]:
        """From the first, on each call. It blocks, and works only within the block that gave this."""
        offset = 0
        for _ in range(self.count):
            self._spool.seek(offset)
            offset += len(line := self._spool.readline())
            yield _CHUNK.validate_json(line)


class Reader:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def read(self, item: Item) -> AsyncIterator[Parsed]:
        """Raises Unreadable, before the block and never from its chunks. The next item is not affected."""
        with tempfile.SpooledTemporaryFile(1 << 20) as spool:
            seconds = min(SECONDS + SECONDS_PER_MB * (item.size >> 20), MOST_SECONDS)
            try:
                async with self._turn:
                    parsed = await self._parse(item, seconds, spool)
            except TimeoutError:
                raise Unreadable(f"reading it took more than {duration(seconds)}") from None
            except (SandboxError, FolderError, OSError, ValueError, RecursionError) as error:
                log.warning("Failed to read a document", origin=item.origin, reason=str(error)[-1000:])
                raise Unreadable("the reader failed. Hartline's log has the cause") from None
            yield parsed

    async def _parse(self, item: Item, seconds: float, spool: IO[bytes]) -> Parsed:
        async with AsyncExitStack() as stack:
            path, members = item.path, item.members
            try:
                kind = await asyncio.to_thread(item.format)
                if item.members and not isinstance(self._place, InChild):
                    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
                    path, members = await asyncio.to_thread(pack_into, file, path, members), ()
            except OSError as error:
                raise Unreadable(explained(error)) from None
            if kind in SANDBOXED and not item.members and isinstance(self._place, InChild):
                advice = ". Unpack it, and add the folder" if kind == "zip" else ""
                raise Unreadable(f"reading {SANDBOXED[kind]} needs a sandbox, and this installation has none{advice}")
            request = {"format": kind, "members": members} | {
                key: getattr(item, key) for key in ("name", "url", "charset", "include_private")
            }
            line, opener = await stack.enter_async_context(self._place.read(path, request, seconds))
            reply = _Reply.model_validate(json.loads(line))
            if reply.problem:
                raise Unreadable(label(reply.problem, 300))
            count = await asyncio.to_thread(_check, opener, spool)
        remarks = tuple(label(remark, 400) for remark in reply.remarks)
        if not count:
            raise Unreadable(". ".join(["it has no text to keep", *(remark.rstrip(".") for remark in remarks)]))
        return Parsed(label(reply.title) or label(item.name), reply.format, count, remarks, spool)


@asynccontextmanager
async def open_reader(sandboxes: Sandboxes | None) -> AsyncIterator[Reader]:
    """Nothing starts before the first file. Its files share a process, so open one for each request to add some."""
    place = InSandbox(sandboxes) if sandboxes and sandboxes.backend else InChild()
    try:
        yield Reader(place)
    finally:
        await place.close()


def _check(opener: Opener, spool: IO[bytes]) -> int:
    """Copy the chunks to where the reader cannot change them, and count them."""
    count = 0
    with opener() as file:
        while line := file.readline(LINE_BYTES):
            if file.tell() > ALL_BYTES:
                raise ValueError("chunks without end")
            if (chunk := bounded(_CHUNK.validate_python(json.loads(line)))).text:
                spool.write(_CHUNK.dump_json(chunk) + b"\n")
                count += 1
    return count
