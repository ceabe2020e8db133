"""Conversations in the console and through the API. They use the same door as the platforms'."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import replace
from typing import BinaryIO
from weakref import WeakValueDictionary

from adapters.web.adapter import WebAdapter, conversation_of, uploaded
from bots.http.errors import Refused
from core.adapter import GiveUp, Receipt
from core.gateway import parts
from core.gateway.commands import parse
from core.gateway.gateway import Gateway
from core.gateway.signals import Bell
from core.messages import Click, Incoming, Readers, Sender
from core.policy import erasure
from core.policy.sweeping import Sweeper
from sandbox.folders import FolderError
from storage.records import Json
from storage.sign_ins import SignIn
from storage.web_threads import WebThread

POLL_SECONDS = 1.0
"""For whoever waits on a thread's bell, which without Redis rings only for what this process accepts or delivers."""


class Chats:
    def __init__(self, gateway: Gateway) -> None:
        self.adapter = WebAdapter(self._open_upload, gateway.signals.news)
        gateway.signals.on_news = self._ring
        self._watchers: dict[Bell, str] = {}
        self._gateway = gateway
        self._database = gateway.database
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._intake = gateway.intake(self.adapter)

    async def begin(self, who: SignIn, thread_id: str, details: Json) -> bool:
        """`thread_id` is a UUID, since it names a folder. False means that it is taken."""
        address = parts.address(conversation_of(thread_id := str(uuid.UUID(thread_id))))
        async with self.lock_of(thread_id):
            await erasure.reclaim(sweeper := Sweeper(self._database, self._gateway.home), thread_id)
            if sweeper.problems:
                raise Refused(409, f"A thread with this id was deleted. {sweeper.problems[0]}")
            async with self._database.write() as work:
                if is_new := await work.web_threads.add(address, who.principal, details):
                    await work.audit.add(who.principal, "added", "thread", address.place)
        return is_new

    @asynccontextmanager
    async def lock_of(self, thread_id: str) -> AsyncIterator[None]:
        """Looking whether a thread is free and writing in it are separate transactions."""
        among_replicas = nullcontext() if self._database.file else self._database.turn(f"thread {thread_id}")
        async with self._locks.setdefault(thread_id, asyncio.Lock()), among_replicas:
            yield

    async def own(self, who: SignIn, thread_id: str) -> WebThread:
        """One that they may write in."""
        async with self._database.read() as work:
            thread = await work.web_threads.get(thread_id)
            if not (thread or await work.retention.has_thread(thread_id)):
                raise Refused(404, f"There is no thread {thread_id}.")
        if not thread or thread.owner != who.principal:
            raise Refused(403, "This thread was begun elsewhere or by someone else, so you can only read it.")
        return thread

    async def say(self, who: SignIn, thread: WebThread, text: str, key: str, *, verbatim: bool = False) -> Receipt:
        """A request takes the thread's unsent uploads. Saying it again under the same `key` changes nothing."""
        where, private = conversation_of(thread.id), Readers("sender")
        message = Incoming(key, where, key, _sender(who), text, time.time(), True, readers=private, verbatim=verbatim)
        if (command := parse(message)) and command.name == "new":
            raise Refused(400, "A thread here cannot start afresh. Use New chat.")
        files = () if command else tuple(uploaded(thread.id, path) for path in thread.unsent)
        receipt = await self._intake.accept(replace(message, attachments=files))
        if files and receipt is Receipt.ACCEPTED:
            async with self._database.write() as work:
                await work.web_threads.change_unsent(thread.id, drop=thread.unsent)
        self._gateway.signals.news(thread.id)
        return receipt

    async def click(self, who: SignIn, action: str) -> str:
        return await self._intake.click(Click(action, _sender(who), ()))

    @contextmanager
    def watching(self, thread_id: str) -> Iterator[Bell]:
        self._watchers[bell := Bell()] = thread_id
        try:
            yield bell
        finally:
            del self._watchers[bell]

    def _ring(self, thread_id: str) -> None:
        for bell, watched in self._watchers.items():
            if watched == thread_id:
                bell.ring()

    def _open_upload(self, thread_id: str, path: str) -> BinaryIO:
        try:
            return self._gateway.folders(thread_id).open(path)
        except FolderError as error:
            raise GiveUp(str(error)) from None


def place_of(thread_id: str) -> str:
    return parts.address(conversation_of(thread_id)).place


def _sender(who: SignIn) -> Sender:
    platform, _, person = who.principal.partition(":")
    return Sender(person, who.name, platform=platform)
