"""The `files` command: listing a thread's files, and fetching one, in pieces if the chat cannot take it whole."""

import asyncio
import io
import math
import posixpath
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from core.adapter import Adapter
from core.gateway import parts
from core.markdown import literal
from core.wording import one_line, size
from sandbox.folders import NOTES, OUTPUTS, UPLOADS, USER_DATA, WORKSPACE, FolderError, ThreadFolders
from storage.blobs import Blobs, TooLarge
from storage.database import Database
from storage.records import Deliverable, OutboxRow

LISTED = 20
MOST_PIECES = 10
MOST_BYTES = 500 * 10**6
_TITLES = {OUTPUTS: "Results", UPLOADS: "Sent to me", WORKSPACE: "Working files"}


@dataclass(frozen=True)
class Fetch:
    """A file to copy and send. Copying can be slow, so it waits in the outbox and not in intake."""

    thread_id: str
    path: str
    pieces: int
    limit: int


@dataclass(frozen=True)
class Offer:
    reply: str
    fetch: Fetch | None = None


def offer(folders: Callable[[str], ThreadFolders], thread_id: str, name: str, limit: int) -> Offer:
    """This blocks, so call it in a thread."""
    areas = {area: dict(folders(thread_id).listing(area)) for area in _TITLES}
    if not (name := name.strip().strip("`\"'“”")):
        return Offer(_listing(areas))
    sizes = {path: length for files in areas.values() for path, length in files.items()}
    path = next((path for path in sizes if path == name or path.endswith(f"/{name}")), None)
    if path is None:
        return Offer(literal(f"There is no file named “{one_line(name)}” here. To see the list, write: !files"))
    name, pieces = posixpath.basename(path), math.ceil(sizes[path] / limit)
    if not pieces:
        return Offer(literal(f"⚠️ “{one_line(name)}” is empty."))
    if sizes[path] > (most := min(limit * MOST_PIECES, max(limit, MOST_BYTES))):
        kept = posixpath.join("threads", thread_id, path.removeprefix(f"{USER_DATA}/"))
        reason = f"is {size(sizes[path])}, and I can send {size(most)} here. Whoever runs me has it as {kept}"
        return Offer(literal(f"⚠️ “{one_line(name)}” {reason}"))
    quoted = shlex.quote(name)
    how = f" in {pieces} pieces. To join them, open the first with 7-Zip, or run: cat {quoted}.0* > {quoted}"
    return Offer(
        literal(f"Sending “{one_line(name)}”{how if pieces > 1 else '.'}"), Fetch(thread_id, path, pieces, limit)
    )


def _listing(areas: dict[str, dict[str, int]]) -> str:
    sections = []
    for area, files in areas.items():
        listed = [(path, length) for path, length in files.items() if not path.startswith(f"{NOTES}/")]
        lines = [f"{one_line(path.removeprefix(f'{area}/'))} ({size(length)})" for path, length in listed]
        shown = lines[:LISTED] + [f"and {len(lines) - LISTED} more"] * (len(lines) > LISTED)
        if shown:
            sections.append("\n".join([f"**{_TITLES[area]}**", *(f"- {literal(line)}" for line in shown)]))
    return "\n\n".join([*sections, "To get one, write `!files NAME`."]) if sections else "There are no files here yet."


@dataclass(frozen=True)
class Fetcher:
    database: Database
    blobs: Blobs
    folders: Callable[[str], ThreadFolders]

    async def carry_out(self, adapter: Adapter, row: OutboxRow) -> None:
        """Replace the row with its files."""
        fetch = Fetch(**row.payload)
        try:
            stored = await asyncio.to_thread(self._copy, fetch)
        except (FolderError, OSError, TooLarge) as error:
            reason = error.strerror if isinstance(error, OSError) else str(error) or "It is still growing."
            stored = parts.warnings(adapter, [f"“{one_line(posixpath.basename(fetch.path))}” was not sent. {reason}"])
        async with self.database.write() as work:
            if await work.outbox.close(row, "dropped"):
                await work.outbox.add(row.conversation_id, stored, row.reply_to, row.run_id)

    def _copy(self, fetch: Fetch) -> list[parts.Stored]:
        with self.folders(fetch.thread_id).open(fetch.path) as file:
            if fetch.pieces == 1:
                return parts.files([Deliverable(fetch.path, self.blobs.put(file, fetch.limit))])
            blobs = [self.blobs.put(io.BytesIO(file.read(fetch.limit)), fetch.limit) for _ in range(fetch.pieces)]
            if file.read(1):
                raise TooLarge
        whole = parts.files(Deliverable(fetch.path, blob) for blob in blobs)
        return [(kind, piece | {"name": f"{piece['name']}.{n:03}"}) for n, (kind, piece) in enumerate(whole, 1)]
