"""Files that people send: a reference to store, and the bytes behind it later."""

from collections.abc import AsyncIterator
from pathlib import PurePosixPath

import aiohttp
import discord
from discord.http import Route
from pydantic import BaseModel
from yarl import URL

from adapters.discord.rest import Refused, Rest
from core.adapter import GiveUp, RetryAfter
from core.messages import Attachment

FILE_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")
TIMEOUT = aiohttp.ClientTimeout(connect=10, sock_read=30)
GONE = "Discord no longer has the file, or its link has expired. Please attach it again."
WEB_PAGE = "A web page, such as a login page, came in place of the file."


class Reference(BaseModel):
    id: int
    url: str
    """Signed, and so good only for a while."""
    channel: int = 0
    message: int = 0
    """Fetching the message signs the URL anew. A command's attachment is on no message."""


def describe(file: discord.Attachment, message: discord.Message | None = None) -> Attachment:
    reference = Reference(id=file.id, url=file.url)
    if message:
        reference.channel, reference.message = message.channel.id, message.id
    # Discord reduces a file's name to plain ASCII, and keeps what it was, less the extension, as the title.
    extension = PurePosixPath(file.filename).suffix
    name = file.title.removesuffix(extension) + extension if file.title else file.filename
    return Attachment(name, reference.model_dump_json(), file.size, voice=file.is_voice_message())


class Downloads:
    def __init__(self, session: aiohttp.ClientSession, rest: Rest, api_url: str) -> None:
        self._session, self._rest, self._api = session, rest, URL(api_url)

    async def stream(self, attachment: Attachment) -> AsyncIterator[bytes]:
        reference = Reference.model_validate_json(attachment.ref)
        try:
            response = await self._open(reference.url) or await self._open(await self._renew(reference))
            if response is None:
                raise GiveUp(GONE)
            size = 0
            async with response:
                async for chunk in response.content.iter_chunked(2**16):
                    size += len(chunk)
                    yield chunk
            # The file may itself be a web page, so only the size tells.
            if response.content_type == "text/html" and attachment.size not in (None, size):
                raise GiveUp(WEB_PAGE)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise RetryAfter(f"The download from Discord broke off ({type(error).__name__}).") from None

    async def _open(self, address: str) -> aiohttp.ClientResponse | None:
        """The response that holds the file, or None if the address is no longer good."""
        url = URL(address, encoded=True)
        if url.host != self._api.host and not (url.scheme == "https" and url.host in FILE_HOSTS):
            raise GiveUp(f"The file is on {url.host}, which is not one of Discord's file hosts.")
        response = await self._session.get(url, timeout=TIMEOUT, allow_redirects=False)
        if response.status == 200:
            return response
        response.close()
        if response.status == 429 or response.status >= 500:
            raise RetryAfter(f"Discord's file host answered with HTTP {response.status}.")
        return None

    async def _renew(self, reference: Reference) -> str:
        if not reference.message:
            raise GiveUp(GONE)
        path = "/channels/{channel_id}/messages/{message_id}"
        try:
            message = await self._rest.call(
                Route("GET", path, channel_id=reference.channel, message_id=reference.message)
            )
        except Refused as refusal:
            raise GiveUp(GONE) from refusal
        forwarded = [snapshot["message"] for snapshot in message.get("message_snapshots", ())]
        for file in (file for each in (message, *forwarded) for file in each["attachments"]):
            if int(file["id"]) == reference.id:
                return str(file["url"])
        raise GiveUp(GONE)
