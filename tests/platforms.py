"""The platforms under test. A new one is an emulator and a line here."""

import asyncio
import importlib
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from copy import copy

import pytest

from bots.wiring import running
from core.adapter import Receipt
from tests.emulators.base import until

PLATFORMS = ["slack", "discord", "telegram"]


def new_emulator(platform):
    return getattr(importlib.import_module(f"tests.emulators.{platform}"), f"{platform.title()}Emulator")()


def only(*platforms):
    """Marks a test of something that the other platforms do not have."""
    return pytest.mark.parametrize("emulator", platforms, indirect=True)


def adapter_class(platform):
    return getattr(importlib.import_module(f"adapters.{platform}.adapter"), f"{platform.title()}Adapter")


def new_adapter(emulator, **overrides):
    """The real adapter, set up from the emulator's variables."""
    package, prefix = f"adapters.{emulator.platform}", f"{emulator.platform.upper()}_"
    values = {
        name.removeprefix(prefix).removeprefix("HARTLINE_").lower(): value for name, value in emulator.env.items()
    }
    del values["allow"]
    settings = importlib.import_module(f"{package}.settings").Settings(**values | overrides)
    return adapter_class(emulator.platform)(settings)


class RecordingInbox:
    """The gateway's side of the adapter protocol, in memory. It outlives adapters, as the database does."""

    def __init__(self):
        self.messages = []
        self.offered = []
        self.notes = {}
        self.names = []
        self.revised = []
        self.withdrawn = []
        self.clicks = []
        self.moves = []
        self.losses = []
        self.failures = 0
        """How many of the next commits fail."""
        self.bodies = []
        """What a webhook has brought, and the adapter has not read."""
        self._links = defaultdict(lambda: None)

    async def alone(self, account, listen):
        await listen()

    async def posted(self, take, wait):
        with suppress(AssertionError):
            await until(lambda: self.bodies, wait)
        if bodies := self.bodies[:]:
            with suppress(OSError):
                await take(bodies)
                del self.bodies[: len(bodies)]
        return bool(bodies)

    def link(self, conversation, message_id):
        self._links[conversation.channel, message_id] = conversation

    def conversation_of(self, message):
        linked = message.continues and self._links[message.conversation.channel, message.continues]
        return linked or message.conversation

    async def accept(self, message):
        self.offered.append(message)
        if self.failures:
            self.failures -= 1
            raise OSError("the database is away")
        conversation = self.conversation_of(message)
        if message.sender.is_bot or not (message.addressed or conversation in map(self.conversation_of, self.messages)):
            return Receipt.IGNORED
        if any(message.key == other.key for other in self.messages):
            return Receipt.DUPLICATE
        self.messages.append(message)
        self.link(conversation, message.message_id)
        return Receipt.ACCEPTED

    async def revise(self, message):
        self.revised.append(message)

    async def withdraw(self, account, key):
        self.withdrawn.append(key)

    async def click(self, click):
        self.clicks.append(click)
        return "Noted."

    async def moved(self, account, old, new):
        self.moves.append((old, new))

    def disconnected(self, reason):
        self.losses.append(reason)

    def connected(self, name):
        self.names.append(name)

    async def conversations(self, account, since):
        recent = [self.conversation_of(message) for message in reversed(self.messages) if message.sent_at >= since]
        return [conversation for conversation in dict.fromkeys(recent) if conversation.account == account]

    async def recall(self, key):
        return self.notes.get(key)

    async def note(self, key, value):
        self.notes[key] = value

    async def received(self, count):
        await until(lambda: len(self.messages) >= count, what=lambda: f"{count} messages; got {self.messages}")
        return self.messages


@asynccontextmanager
async def receiving(emulator, inbox):
    """Run a new adapter as the gateway does, until the block ends."""
    adapter, before = new_adapter(emulator), len(inbox.names)

    async def keep_receiving():
        while True:
            with suppress(OSError):
                await adapter.receive(inbox)
            await asyncio.sleep(0.05)

    task = asyncio.create_task(keep_receiving())
    try:
        await until(lambda: task.done() or (len(inbox.names) > before and emulator.connections))
        if task.done():
            task.result()
        yield adapter
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@asynccontextmanager
async def standing_by(emulator, inbox):
    """A new adapter as it is on a replica that does not listen."""
    adapter, signed_in = new_adapter(emulator), asyncio.Event()

    async def never(account, listen):
        signed_in.set()
        await asyncio.Event().wait()

    (shared := copy(inbox)).alone = never
    async with running(adapter.receive(shared)):
        await until(signed_in.is_set)
        yield adapter
