"""The terminal's side of the adapter protocol."""

import asyncio
import os
import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import assert_never

from adapters.terminal.screen import Request, Screen
from core.adapter import Action, GiveUp, Inbox, Limits, Rate
from core.cards import Card
from core.markdown import literal
from core.messages import Attachment, Click, Conversation, File, Incoming, Outgoing, Preview, Readers, Sender, Text

PLATFORM = "terminal"
OPERATOR = f"{PLATFORM}:local"


def typed(conversation: Conversation, text: str, attachments: Sequence[Attachment]) -> Incoming:
    key = secrets.token_hex(8)
    files, readers = tuple(attachments), Readers("sender")
    return Incoming(key, conversation, key, _sender(), text, time.time(), True, attachments=files, readers=readers)


def clicked(action: str) -> Click:
    return Click(action, _sender(), ())


def _sender() -> Sender:
    return Sender("local", os.environ.get("USER", "operator"))


class TerminalAdapter:
    """A server has one too, to run what is typed beside it. Only the process with the screen delivers."""

    platform = PLATFORM
    limits = Limits(upload_bytes=2**30, download_bytes=2**30, progress_after=0, progress_every=0.1, prints=True)

    def __init__(self, screen: Screen, locate: Callable[[str], Path]) -> None:
        """`locate` gives the stored copy of an attachment from its reference."""
        self._screen = screen
        self._locate = locate

    def render(self, markdown: str) -> Sequence[Text]:
        return [Text(markdown, markdown)]

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        return ()

    async def receive(self, inbox: Inbox) -> None:
        """There is no connection to keep: the command that reads the keyboard hands over what is `typed`."""
        await asyncio.Event().wait()

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        try:
            with self._locate(attachment.ref).open("rb") as file:
                while chunk := await asyncio.to_thread(file.read, 2**20):
                    yield chunk
        except OSError as error:
            raise GiveUp(f"its stored copy cannot be read ({error.strerror})") from error

    async def send(self, message: Outgoing) -> str:
        match message.part:
            case Text(body) if any(button.decides for button in message.buttons):
                self._screen.text(body)
                actions = {each.label.split()[0].lower(): each.action for each in message.buttons}
                self._screen.shown.requests.append(Request(actions, message.buttons[0].is_optional))
            case Text(body):
                self._screen.text(body + "".join(f"\n- {literal(button.label)}" for button in message.buttons))
            case Preview():
                raise GiveUp("the terminal shows no previews")
            case Card():
                self._screen.card(message.part)
            case File():
                try:
                    await asyncio.to_thread(self._screen.save, message.part)
                except OSError as error:
                    raise GiveUp(f"{error.strerror}. A copy is at {message.part.path}") from error
            case _:
                assert_never(message.part)
        return message.key

    async def edit(self, message: Outgoing, message_id: str) -> None:
        if isinstance(message.part, Card):
            await self.send(message)

    async def find(self, message: Outgoing) -> str | None:
        """Whatever a process printed before it died, this one's screen does not show it."""
        return None
