"""Keeping the bytes of inputs, and putting them into another thread's folders."""

import asyncio
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress

from core.provenance.records import Found, Input
from core.provenance.scanning import Status, status_of
from core.tools.tool import Workbench
from sandbox.folders import NOTES, UPLOADS, FolderError, ThreadFolders
from storage.blobs import Blobs, TooLarge

# These limits are for what is new at one call.
MOST_FROM_OUTSIDE = 500
MOST_FROM_EARLIER = 100
"""Fewer, since the commands that made them can be replayed instead."""
MOST_BYTES = 256 * 2**20


def standing(founds: Iterable[Found]) -> dict[str, Input]:
    """The inputs that these, in order, add up to."""
    inputs: dict[str, Input] = {}
    for found in founds:
        for path in found.gone:
            inputs.pop(path, None)
        inputs |= {each.path: each for each in found.inputs}
    return inputs


def keep(files: Mapping[str, Status], arrived: Set[str], folders: ThreadFolders, blobs: Blobs) -> tuple[Input, ...]:
    """Copy as many as the limits allow, starting with those that no command could make again. This blocks."""
    order = sorted(files, key=lambda path: (not path.startswith(f"{UPLOADS}/"), path.count("/"), path))
    outside = {path: None for path in order if path in arrived or path.startswith((f"{UPLOADS}/", f"{NOTES}/"))}
    earlier = [path for path in order if path not in outside]
    kept, room = [], MOST_BYTES
    for path in [*list(outside)[:MOST_FROM_OUTSIDE], *earlier[:MOST_FROM_EARLIER]]:
        status, digest = files[path], ""
        if status.form in ("file", "program") and status.size <= room:
            # A full disk must not stop the command, which may be the one that makes room.
            with suppress(FolderError, TooLarge, OSError), folders.open(path) as file:
                blob = blobs.put(file, room)
                digest, room = blob.digest, room - blob.size
        kept.append(Input(path, status.form, status.size, status.stamp, digest, status.target))
    return tuple(kept)


async def restore(inputs: Sequence[Input], bench: Workbench, original: ThreadFolders) -> list[str]:
    """Returns a sentence on each that could not be restored. `original` is only read."""
    problems = []
    for each in inputs:
        path = shlex.quote(each.path)
        if each.form in ("file", "program") and (problem := await asyncio.to_thread(_write, each, bench, original)):
            problems.append(f"The input {each.path} was not restored: {problem}")
        elif each.form != "file" and bench.sandboxes.backend:
            commands = {
                "program": f"chmod +x {path}",
                "folder": f"mkdir -p {path}",
                "link": f'mkdir -p "$(dirname {path})" && ln -sfn -- {shlex.quote(each.target)} {path}',
            }
            await bench.sandbox.run(commands[each.form])
    return problems


def _write(each: Input, bench: Workbench, original: ThreadFolders) -> str:
    try:
        if each.digest and (stored := bench.blobs.path(each.digest)).exists():
            data = stored.read_bytes()
        else:
            with original.open(each.path) as file:
                if status_of(os.fstat(file.fileno())).stamp != each.stamp:
                    return "there is no copy of it, and it has changed since."
                data = file.read(each.size)
        bench.folders.write(each.path, data)
    except FolderError as error:
        return str(error)
    return ""
