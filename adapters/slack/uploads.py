"""Sharing a file, and finding out afterwards whether it was shared."""

import asyncio
import time
import zlib
from collections import deque
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel
from yarl import URL

from adapters.slack.api import Api, once
from adapters.slack.downloads import FILE_HOSTS, TIMEOUT
from adapters.slack.errors import Refused, attempting, failure
from adapters.slack.incoming import is_person, thread_of
from core.adapter import GiveUp, Inbox, OutcomeUnknown, PlatformError, RetryAfter
from core.messages import REPEAT_MARK, Conversation, File, Outgoing

SLOTS = 4096
"""An adapter never learns that a delivery was recorded, so no note is safe to delete. Uploads reuse this many."""
COMPLETE_SECONDS = 3
"""How long a call to complete an upload may still be on its way."""
SHARE_SECONDS = 60
"""How long Slack may take to share a completed upload."""
LOOKS_AFTER = (0.3, 1.0, 2.0, 4.0, 8.0)
"""Seconds from an upload until each look at whether it is shared. After the last, what follows it goes anyway."""
LOOKS_PER_MINUTE = 60
"""Of the 100 that Slack allows. Downloads and searches need the rest."""


class Attempt(BaseModel):
    key: str
    file_id: str
    at: float


class Sharing:
    """Slack shares a file some time after its upload, so what follows it has to wait, or it would appear first."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._newest: dict[Conversation, tuple[str, float]] = {}
        self._looks: deque[float] = deque(maxlen=LOOKS_PER_MINUTE)

    def began(self, conversation: Conversation, file_id: str) -> None:
        now = time.monotonic()
        self._newest = {where: last for where, last in self._newest.items() if last[1] + LOOKS_AFTER[-1] > now}
        self._newest[conversation] = file_id, now

    async def wait(self, conversation: Conversation) -> None:
        if conversation not in self._newest:
            return
        file_id, since = self._newest.pop(conversation)
        age = time.monotonic() - since
        ahead = [seconds for seconds in LOOKS_AFTER if seconds > age]
        for seconds in [age, *ahead] if ahead and age >= LOOKS_AFTER[0] else ahead:
            await asyncio.sleep(since + seconds - time.monotonic())
            if await self._is_over(conversation.channel, file_id):
                return

    async def _is_over(self, channel: str, file_id: str) -> bool:
        """Also true where Slack will not say."""
        now = time.monotonic()
        if len(self._looks) == LOOKS_PER_MINUTE and self._looks[0] > now - 60:
            return False
        self._looks.append(now)
        try:
            info = await once("the look at a file", partial(self._api.client.files_info, file=file_id))
        except PlatformError:
            return True
        return "shares" not in info["file"] or _is_shared(info["file"], channel)


async def upload(api: Api, inbox: Inbox, message: Outgoing, file: File) -> str:
    """Returns the file's id: the message that shows it does not exist yet."""
    if file.size == 0:
        raise GiveUp("Slack does not accept empty files.")
    ticket = await once(
        "the upload", partial(api.client.files_getUploadURLExternal, filename=file.name, length=file.size)
    )
    url, file_id = URL(ticket["upload_url"]), str(ticket["file_id"])
    if not api.owns(url, FILE_HOSTS):
        raise GiveUp(f"Slack asked for the upload at {url.host}, which is not one of its file hosts.")
    with file.path.open("rb") as content, attempting("the upload"):
        async with api.http.post(
            url,
            data=content,
            headers={"Content-Type": "application/octet-stream"},
            allow_redirects=False,
            proxy=api.client.proxy,
            timeout=TIMEOUT,
        ) as response:
            if response.status != HTTPStatus.OK:
                raise failure("the upload", response.status, response.headers, {})

    await inbox.note(_slot(api, message), Attempt(key=message.key, file_id=file_id, at=time.time()).model_dump_json())
    channel = message.conversation.channel
    with attempting("the upload", visible=True):
        await api.client.files_completeUploadExternal(
            files=[{"id": file_id, "title": file.name}],
            channel_id=None if is_person(channel) else channel,
            channels=[channel] if is_person(channel) else None,
            thread_ts=thread_of(message.conversation, message.reply_to) or None,
            initial_comment=REPEAT_MARK if message.repeat else None,
        )
    return file_id


async def find_upload(api: Api, inbox: Inbox, message: Outgoing) -> str | None:
    if (note := await inbox.recall(_slot(api, message))) is None:
        return None
    attempt = Attempt.model_validate_json(note)
    if attempt.key != message.key:
        if attempt.at < message.queued_at:
            return None
        raise OutcomeUnknown("A later upload has replaced the record of this one.")

    age = abs(time.time() - attempt.at)
    try:
        info = await once("the search for a file", partial(api.client.files_info, file=attempt.file_id))
    except Refused as error:
        if error.code == "file_deleted":
            return attempt.file_id
        if error.code != "file_not_found":
            raise OutcomeUnknown(str(error)) from None
        if age < COMPLETE_SECONDS:
            raise RetryAfter("Slack may still be completing the upload.", COMPLETE_SECONDS - age) from None
        return None
    if _is_shared(info["file"], message.conversation.channel):
        return attempt.file_id
    if age < SHARE_SECONDS:
        raise RetryAfter("Slack has the file, and has not shared it yet.", max(0.5, age / 2))
    raise OutcomeUnknown("Slack has the file, but does not show it as shared.")


def _is_shared(file: Mapping[str, Any], channel: str) -> bool:
    return any(channel in channels or is_person(channel) for channels in (file.get("shares") or {}).values())


def _slot(api: Api, message: Outgoing) -> str:
    return f"{api.bot.team_id}:upload:{zlib.crc32(message.key.encode()) % SLOTS}"
