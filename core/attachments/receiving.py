"""Bringing one message's files into the thread's folder, and telling the model and the person how that went."""

import asyncio
import posixpath
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from core.adapter import PlatformError
from core.attachments.fetching import Holder, fetch
from core.attachments.listing import Prepared, listing
from core.attachments.preparing import Preparer
from core.messages import Attachment
from core.sources.ledger import Reading
from core.tools.tool import Workbench
from core.wording import one_line
from sandbox.folders import FolderError

log = structlog.get_logger()

MOST_FILES = 20
DOWNLOADS_AT_ONCE = 4
READINGS_AT_ONCE = 2
"""They share the sandbox's memory."""
EXCERPT_BYTES = 30_000
SLOW_SECONDS = 2.0
"""What takes longer than this is shown as a step."""

Step = Callable[[str], None]


@dataclass(frozen=True)
class Received:
    listing: str = ""
    """For the model, to follow the message's text. It starts with a blank line."""
    problems: tuple[str, ...] = ()
    """For the person, as plain text. Each names a file and a reason."""
    paths: tuple[str, ...] = ()
    """Of the files that came, but for voice notes."""


class Receiver:
    def __init__(self, preparer: Preparer, window: int) -> None:
        self._preparer = preparer
        # About a quarter of the window.
        self._budget = min(EXCERPT_BYTES, window * 3 // 4)

    async def receive(
        self, attachments: Sequence[Attachment], adapter: Holder, bench: Workbench, step: Step = lambda _: None
    ) -> Received:
        """The words of a `voice` attachment count as the sender's. Doing this again after a crash does no harm."""
        saved, failures = await _save_all(attachments[:MOST_FILES], adapter, bench, step)
        if surplus := attachments[MOST_FILES:]:
            names = one_line(", ".join(f"“{one_line(attachment.name)}”" for attachment in surplus), 500)
            failures.append(f"I take {MOST_FILES} files at a time, so these were not fetched: {names}")
        # Only now that every upload has its name may a copy take one.
        slots = asyncio.Semaphore(READINGS_AT_ONCE)

        async def prepare(attachment: Attachment, file: Prepared) -> Prepared:
            name = one_line(posixpath.basename(file.path), 60)
            async with slots:
                with _if_slow(step, "Listening to the voice note" if attachment.voice else f"Reading {name}"):
                    return await self._preparer.prepare(file, bench, voice=attachment.voice)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(prepare(*each)) for each in saved]
        except ExceptionGroup as errors:
            # The run acts on a used-up budget or a lost lease by its type.
            raise errors.exceptions[0] from None
        files = await _entered([task.result() for task in tasks], bench)
        problems = (*failures, *(file.problem for file in files if file.problem))
        paths = tuple(file.path for attachment, file in saved if not attachment.voice)
        return Received(listing(files, failures, self._budget), problems, paths)


async def _entered(files: Sequence[Prepared], bench: Workbench) -> list[Prepared]:
    """Enter documents and tables in the ledger, so that they can be cited."""
    readings = {
        file.path: Reading(file.path, posixpath.basename(file.path), "document")
        for file in files
        if file.excerpts and not file.problem
    }
    ids = dict(zip(readings, await bench.ledger.record(*readings.values()), strict=True)) if readings else {}
    return [replace(file, source=ids.get(file.path, "")) for file in files]


async def _save_all(
    attachments: Sequence[Attachment], adapter: Holder, bench: Workbench, step: Step
) -> tuple[list[tuple[Attachment, Prepared]], list[str]]:
    slots = asyncio.Semaphore(DOWNLOADS_AT_ONCE)
    saved, failures = [], []

    async def save(attachment: Attachment, previous: Sequence[asyncio.Task[None]]) -> None:
        async with slots:
            try:
                with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
                    copy = Path(folder, "download")
                    with _if_slow(step, f"Fetching {one_line(attachment.name, 60)}"):
                        await fetch(attachment, adapter, copy)
                    # In the message's order, which decides between files of one name.
                    if previous:
                        await asyncio.wait(previous)
                    path = await asyncio.to_thread(bench.folders.add_upload, attachment.name, copy)
                    saved.append((attachment, Prepared(path, copy.stat().st_size)))
            except (PlatformError, FolderError, OSError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                failures.append(f"The file “{one_line(attachment.name)}” could not be fetched: {reason}")
                log.warning("A file could not be fetched", name=attachment.name, reason=str(error))

    tasks: list[asyncio.Task[None]] = []
    async with asyncio.TaskGroup() as group:
        for attachment in attachments:
            tasks.append(group.create_task(save(attachment, tuple(tasks))))
    return saved, failures


@contextmanager
def _if_slow(step: Step, description: str) -> Iterator[None]:
    timer = asyncio.get_running_loop().call_later(SLOW_SECONDS, step, description)
    try:
        yield
    finally:
        timer.cancel()
