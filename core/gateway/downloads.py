"""A file that is too large for its chat goes as a signed link, if the server has a public address."""

import json
from dataclasses import dataclass

from yarl import URL

from core.adapter import Limits
from core.markdown import literal
from core.policy import sealing
from core.settings import LinkSettings
from core.wording import counted, duration, one_line, size
from core.workstation.links import DOWNLOAD
from storage.database import Work
from storage.records import Json, OutboxRow

MOST_BYTES = 2**30
_USE = "download"


@dataclass(frozen=True)
class Download:
    row_id: int
    """The link names the outbox row and not the bytes, so that it ends when that row is erased."""
    expires_at: int


def most_bytes(limits: Limits, settings: LinkSettings) -> int:
    """Of a file that can reach that chat, one way or the other."""
    return max(limits.upload_bytes, MOST_BYTES if settings.public_url else 0)


def needs_link(row: OutboxRow, limits: Limits, settings: LinkSettings) -> bool:
    return row.kind == "file" and row.payload["size"] > limits.upload_bytes and bool(settings.public_url)


async def offer(work: Work, row: OutboxRow, settings: LinkSettings) -> Json:
    """The payload of the text that takes the file's place. It still names the blob, which is so kept."""
    assert settings.public_url
    hours = settings.download_link_hours
    sealed = await sealing.seal(work, json.dumps([row.id, int(work.now + hours * 3600)]).encode(), _USE)
    what = literal(f"“{one_line(row.payload['name'])}” ({size(row.payload['size'])}) is too large for this chat.")
    lasting = counted(int(hours), "hour") if hours >= 2 else duration(hours * 3600)
    how = f"Anyone with this link can download it for the next {lasting}:"
    return row.payload | {"markdown": f"{what} {how}\n\n<{URL(settings.public_url).with_path(DOWNLOAD + sealed)}>"}


async def find(work: Work, sealed: str) -> Download | None:
    """None unless it is ours. It may have expired."""
    content = await sealing.unseal(work, sealed, _USE)
    return Download(*json.loads(content)) if content else None
