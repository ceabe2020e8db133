"""Bringing one message's files into the thread's folder."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import structlog

from core.adapter import Adapter, GiveUp, PlatformError, RetryAfter
from core.gateway.signals import backoff
from core.messages import Attachment
from core.tools.tool import Workbench
from core.wording import one_line, size
from sandbox.folders import FolderError

log = structlog.get_logger()

DOWNLOAD_PATIENCE = 300.0
"""Seconds for which one file is waited for, over all attempts."""


@dataclass(frozen=True)
class Received:
    listing: str = ""
    """For the model, to follow the message's text. It starts with a blank line."""
    problems: tuple[str, ...] = ()
    """For the person, as plain text. Each names a file and a reason."""


class Receiver:
    async def receive(self, attachments: Sequence[Attachment], adapter: Adapter, bench: Workbench) -> Received:
        """Doing this again after a crash does no harm."""
        saved, failed = [], []
        for attachment in attachments:
            try:
                saved.append(await _save(attachment, adapter, bench))
            except (PlatformError, FolderError) as error:
                failed.append(f"The file “{one_line(attachment.name)}” could not be fetched: {error}")
                log.warning("A file could not be fetched", name=attachment.name, reason=str(error))
        return Received(_listing("Attached files", saved) + _listing("Failed attachments", failed), tuple(failed))


async def _save(attachment: Attachment, adapter: Adapter, bench: Workbench) -> str:
    with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
        copy = Path(folder, "download")
        await _fetch(attachment, adapter, copy)
        path = await asyncio.to_thread(bench.folders.add_upload, attachment.name, copy)
        return f"{path} ({size(copy.stat().st_size)})"


async def _fetch(attachment: Attachment, adapter: Adapter, copy: Path) -> None:
    reason = "the download took too long"
    try:
        async with asyncio.timeout(DOWNLOAD_PATIENCE):
            for failures in count():
                try:
                    return await _download(attachment, adapter, copy)
                except RetryAfter as wait:
                    reason = str(wait)
                    await asyncio.sleep(wait.seconds or backoff(failures, longest=10))
    except TimeoutError:
        raise GiveUp(reason) from None


async def _download(attachment: Attachment, adapter: Adapter, copy: Path) -> None:
    limit = adapter.limits.download_bytes
    too_large = GiveUp(f"it is larger than the {size(limit)} that I can take here")
    if (attachment.size or 0) > limit:
        raise too_large
    with copy.open("wb") as file:
        async for chunk in adapter.download(attachment):
            if file.tell() + len(chunk) > limit:
                raise too_large
            await asyncio.to_thread(file.write, chunk)


def _listing(title: str, lines: Sequence[str]) -> str:
    return f"\n\n{title}:" + "".join(f"\n- {line}" for line in lines) if lines else ""
