"""The web's side of the adapter protocol. Its chat is the outbox itself, so to send is to wake those who read that."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import BinaryIO

from core.adapter import Action, GiveUp, Inbox, Limits, Rate
from core.messages import Attachment, Conversation, Outgoing, Text

PLATFORM = "web"


def conversation_of(thread_id: str) -> Conversation:
    return Conversation(PLATFORM, "", thread_id)


def uploaded(thread_id: str, path: str) -> Attachment:
    return Attachment(path.rpartition("/")[2], f"{thread_id}:{path}")


class WebAdapter:
    platform = PLATFORM
    limits = Limits(upload_bytes=2**30, download_bytes=2**30, progress_after=0, progress_every=0.2, preview_every=0.2)

    def __init__(self, open_upload: Callable[[str, str], BinaryIO], wake: Callable[[str], None]) -> None:
        """`open_upload` takes a thread's id and a path in its sandbox, and raises GiveUp. `wake` takes the id alone."""
        self._open_upload = open_upload
        self._wake = wake

    def render(self, markdown: str) -> Sequence[Text]:
        return [Text(markdown, markdown)]

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        return ()

    async def receive(self, inbox: Inbox) -> None:
        """There is no connection to keep: the HTTP server hands over what is written."""
        await asyncio.Event().wait()

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        thread_id, _, path = attachment.ref.partition(":")
        try:
            with await asyncio.to_thread(self._open_upload, thread_id, path) as file:
                while chunk := await asyncio.to_thread(file.read, 2**20):
                    yield chunk
        except OSError as error:
            raise GiveUp(f"it cannot be read ({error.strerror})") from error

    async def send(self, message: Outgoing) -> str:
        self._wake(message.conversation.channel)
        return message.key

    async def edit(self, message: Outgoing, message_id: str) -> None:
        await self.send(message)

    async def find(self, message: Outgoing) -> str | None:
        """Sending twice shows nothing twice."""
        return None

    def streams(self, conversation: Conversation, reply_to: str) -> bool:
        return True

    async def stream(self, message: Outgoing, message_id: str | None) -> str | None:
        return await self.send(message)

    async def close(self, message: Outgoing, message_id: str) -> None:
        """A row needs no closing."""

    async def delete(self, message: Outgoing, message_id: str) -> None:
        await self.send(message)
