"""A picture of the first page of a PDF or a deck, to post beside it."""

import asyncio
from collections.abc import Sequence
from pathlib import PurePosixPath

import structlog

from core.inspection.scratch import FAILURES, Scratch, scratch_with
from core.tools.tool import Workbench
from sandbox.folders import FolderError
from storage.blobs import TooLarge
from storage.records import Blob, Deliverable

log = structlog.get_logger()

MAX_COVERS = 3
SECONDS = 45
"""For each. The answer waits meanwhile."""
_PNG = b"\x89PNG\r\n\x1a\n"


async def covers(bench: Workbench, files: Sequence[Deliverable]) -> list[Deliverable]:
    """Only the new pictures. A file of which none can be made is passed over."""
    wanted = _wanted(files)
    if not wanted or not bench.sandboxes.backend:
        return []
    made = []
    try:
        async with scratch_with(bench, list(wanted.values())) as scratch:
            for index, path in enumerate(wanted):
                result = await scratch.run("cover", [index], SECONDS)
                if result.exit_code:
                    log.info("A file has no cover", path=scratch.names[index], reason=result.describe()[-300:])
                elif blob := await asyncio.to_thread(_keep, bench, scratch, index):
                    made.append(Deliverable(path, blob))
    except FAILURES as error:
        log.warning("The sandbox failed to make covers", reason=str(error)[:1000])
    return made


def _wanted(files: Sequence[Deliverable]) -> dict[str, Deliverable]:
    """Each file by its cover's path. A chat shows no folders, so of two with one name, only one gets a cover."""
    taken = {PurePosixPath(file.path).name.casefold() for file in files}
    wanted: dict[str, Deliverable] = {}
    for suffix in (".pdf", ".pptx"):
        for file in files:
            path = PurePosixPath(file.path)
            name = f"{path.stem}-page-1.png"
            if path.suffix.lower() == suffix and name.casefold() not in taken and len(wanted) < MAX_COVERS:
                taken.add(name.casefold())
                wanted[str(path.with_name(name))] = file
    return wanted


def _keep(bench: Workbench, scratch: Scratch, index: int) -> Blob | None:
    try:
        with scratch.result(index) as picture:
            if picture.read(len(_PNG)) != _PNG:
                return None
            picture.seek(0)
            return bench.blobs.put(picture, bench.upload_bytes)
    except (FolderError, TooLarge):
        return None
