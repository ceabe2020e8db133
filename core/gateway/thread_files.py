"""The `files` command: listing a thread's files, and fetching one, in pieces if the chat cannot take it whole."""

import io
import math
import posixpath
import shlex
from dataclasses import dataclass

from core.messages import literal
from core.wording import one_line, size
from sandbox.folders import OUTPUTS, UPLOADS, USER_DATA, WORKSPACE, FolderError, ThreadFolders
from storage.blobs import Blobs, TooLarge
from storage.records import Deliverable

LISTED = 20
MOST_PIECES = 10
MOST_BYTES = 500 * 10**6
_TITLES = {OUTPUTS: "Results", UPLOADS: "Sent to me", WORKSPACE: "Working files"}


@dataclass(frozen=True)
class Offer:
    reply: str
    deliverables: tuple[Deliverable, ...] = ()


def offer(folders: ThreadFolders, blobs: Blobs, name: str, limit: int) -> Offer:
    """This blocks, so call it in a thread."""
    areas = {area: dict(folders.listing(area)) for area in _TITLES}
    if not (name := name.strip().strip("`\"'“”")):
        return Offer(_listing(areas))
    sizes = {path: length for files in areas.values() for path, length in files.items()}
    path = next((path for path in sizes if path == name or path.endswith(f"/{name}")), None)
    if path is None:
        return Offer(literal(f"There is no file named “{one_line(name)}” here. To see the list, write: !files"))
    try:
        return _fetch(folders, blobs, path, sizes[path], limit)
    except (FolderError, TooLarge) as error:
        return Offer(literal(f"⚠️ “{one_line(name)}” was not sent. {str(error) or 'It is still growing.'}"))


def _listing(areas: dict[str, dict[str, int]]) -> str:
    sections = []
    for area, files in areas.items():
        lines = [f"{one_line(path.removeprefix(f'{area}/'))} ({size(length)})" for path, length in files.items()]
        shown = lines[:LISTED] + [f"and {len(lines) - LISTED} more"] * (len(lines) > LISTED)
        if shown:
            sections.append("\n".join([f"**{_TITLES[area]}**", *(f"- {literal(line)}" for line in shown)]))
    return "\n\n".join([*sections, "To get one, write `!files NAME`."]) if sections else "There are no files here yet."


def _fetch(folders: ThreadFolders, blobs: Blobs, path: str, length: int, limit: int) -> Offer:
    name, most = posixpath.basename(path), min(limit * MOST_PIECES, max(limit, MOST_BYTES))
    if not 0 < length <= most:
        kept = posixpath.join("threads", folders.root.name, path.removeprefix(f"{USER_DATA}/"))
        reason = f"It is {size(length)}, and I can send {size(most)} here. Whoever runs me has it as {kept}"
        raise FolderError(reason if length else "It is empty.")
    with folders.open(path) as file:
        if length <= limit:
            return Offer(literal(f"Sending “{one_line(name)}”."), (Deliverable(path, blobs.put(file, limit)),))
        numbers = range(1, math.ceil(length / limit) + 1)
        pieces = [Deliverable(f"{path}.{n:03}", blobs.put(io.BytesIO(file.read(limit)), limit)) for n in numbers]
    quoted = shlex.quote(name)
    how = f"To join them, open the first with 7-Zip, or run: cat {quoted}.0* > {quoted}"
    return Offer(literal(f"Sending “{one_line(name)}” in {len(pieces)} pieces. {how}"), tuple(pieces))
