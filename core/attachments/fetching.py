"""Downloading one file, within its limits."""

import asyncio
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path
from typing import Protocol

from core.adapter import GiveUp, Limits, RetryAfter
from core.gateway.signals import backoff
from core.messages import Attachment
from core.wording import size

DOWNLOAD_PATIENCE = 300.0
"""Seconds for which one file is waited for, over all attempts."""


class Holder(Protocol):
    """An adapter, or whatever else has the files."""

    @property
    def limits(self) -> Limits: ...

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]: ...


async def fetch(attachment: Attachment, adapter: Holder, copy: Path) -> None:
    """Raises PlatformError."""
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


async def _download(attachment: Attachment, adapter: Holder, copy: Path) -> None:
    limit = adapter.limits.download_bytes
    too_large = GiveUp(f"it is larger than the {size(limit)} that I can take here")
    if (attachment.size or 0) > limit:
        raise too_large
    with copy.open("wb") as file:
        async for chunk in adapter.download(attachment):
            if file.tell() + len(chunk) > limit:
                raise too_large
            await asyncio.to_thread(file.write, chunk)
