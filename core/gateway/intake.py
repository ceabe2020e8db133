"""The one door in."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import structlog

from core.adapter import Adapter, Forged, History, Hooked, Misconfigured, Receipt, Take, has_webhook
from core.current import Current
from core.gateway import amending, clicks, hearing, parts, said
from core.gateway.commands import Commands, parse
from core.gateway.mailbox import Mailbox
from core.gateway.said import Said
from core.gateway.seat import Seat
from core.gateway.signals import Signals, backoff
from core.gateway.signs import Signs
from core.messages import Click, Conversation, Incoming
from core.policy import claiming, secrets, turning_away
from core.policy.access import Standing, allow_setting, is_admitted
from core.telemetry import counts
from storage.database import Database, Work
from storage.records import Address, ConversationRow

log = structlog.get_logger()

WARN_SECONDS = 60.0
LATE_MENTION_SECONDS = 3600
"""An edit that adds the mention makes a request of a message up to this old."""
LAST_BOT_TURN = "This is the last message from a bot that I answer for now, so that we do not go on for ever."


class Intake:
    """One adapter's Inbox. Its writes are urgent, since a platform waits only seconds for an acknowledgement."""

    def __init__(
        self,
        adapter: Adapter,
        database: Database,
        current: Current,
        signals: Signals,
        signs: Signs,
        commands: Commands,
        seat: Seat,
    ) -> None:
        self._adapter = adapter
        self._platform = adapter.platform
        self._database = database
        self._current = current
        self._signals = signals
        self._signs = signs
        self._commands = commands
        self._seat = seat
        self._failures = 0
        self._receives = False
        self._next_warning = 0.0

    async def first_connection(self) -> None:
        """Ours, or that of the replica which listens."""
        await self._seat.has_connected.wait()

    async def listen(self, receives: bool = True) -> None:
        """Keep the platform signed in, and if it `receives`, connected. Returns only if it is misconfigured."""
        self._receives = receives
        self._seat.stand_by()
        while True:
            try:
                await self._adapter.receive(self)
            except Misconfigured as problem:
                # The platform keeps what a webhook refuses. Here, it could not be read under the next token.
                self._receives = False
                self._seat.report("misconfigured")
                log.error(f"{self._platform.title()} is off: {problem}")
                return
            except Exception as error:
                self.disconnected(repr(error))
                log.debug("The connection's failure in full", exc_info=True)
            await asyncio.sleep(backoff(self._failures, longest=30))
            self._failures += 1

    async def alone(self, account: str, listen: Callable[[], Awaitable[None]]) -> None:
        await (self._seat.hold(account, listen) if self._receives else self._seat.watch(account))

    @property
    def has_webhook(self) -> bool:
        return self._receives and has_webhook(self._adapter)

    async def hook(self, headers: Mapping[str, str], body: bytes) -> str:
        """Commit a request to the webhook, and return its answer."""
        assert isinstance(self._adapter, Hooked)
        try:
            answer = self._adapter.check(headers, body)
        except Forged as error:
            # It may be a mistyped secret, or anyone on the internet filling the log.
            if time.monotonic() >= self._next_warning:
                self._next_warning = time.monotonic() + WARN_SECONDS
                log.warning("Refused a request to the webhook", platform=self._platform, reason=str(error))
            raise
        if answer is None:
            await self._mailbox.put(body)
        return answer or ""

    async def posted(self, take: Take, wait: float) -> bool:
        return await self._mailbox.read(take, wait)

    @cached_property
    def _mailbox(self) -> Mailbox:
        assert isinstance(self._adapter, Hooked)
        return Mailbox(self._database, self._platform, self._adapter.secret)

    def connected(self, name: str) -> None:
        self._failures = 0
        self._seat.report("connected")
        log.info("Connected", platform=self._platform, bot=name)

    def disconnected(self, reason: str) -> None:
        self._seat.report("disconnected")
        log.warning("Not connected; will try again", platform=self._platform, error=reason)
        counts.DISCONNECTS.labels(self._platform).inc()

    async def accept(self, message: Incoming) -> Receipt:
        if not (message.addressed or await self._is_in_our_thread(message)):
            return Receipt.IGNORED
        message, who = _scrubbed(message), said.author(message)
        if (code := claiming.code_in(message)) and await self._claim(message, code):
            return Receipt.OBEYED
        async with self._database.read() as work:
            access = await self._current.access_in(work)
            is_too_fast = await turning_away.is_too_fast(work, self._current.settings(), message)
        # Any bot can be overheard, and is never answered with a refusal.
        if not is_admitted(standing := access.standing(who)) and (message.addressed or not message.sender.is_bot):
            is_told = message.addressed and not message.sender.is_bot
            return await self._refuse(message, standing) if is_told else Receipt.IGNORED
        command = parse(message)
        if is_too_fast and not (message.sender.is_bot or who[0] == access.operator or (command and command.stops)):
            return await self._slow_down(message)
        if command and (receipt := await self._commands.obey(self._adapter, message, command, access)):
            self._signals.everyone()
            return receipt
        async with self._database.write(urgent=True) as work:
            known = await hearing.conversation_of(work, message)
            conversation = known or await work.conversations.add(parts.address(message.conversation))
            await work.conversations.lock(conversation.id)
            receipt = await self._store(work, message, conversation)
        if receipt is Receipt.ACCEPTED:
            self._signals.work.ring()
            self._signs.heard(
                conversation.id, conversation.address, message.message_id, part_of_many=bool(message.linger)
            )
        return receipt

    async def _claim(self, message: Incoming, code: str) -> bool:
        async with self._database.write(urgent=True) as work:
            is_taken = await claiming.take(work, self._adapter, message, code)
        self._signals.delivery.ring()
        return is_taken

    async def _is_in_our_thread(self, message: Incoming) -> bool:
        """Most of a busy channel is not for the bot, and should not queue for the writer."""
        if not (message.text.strip() or message.attachments or message.quotes):
            return False
        async with self._database.read() as work:
            known = await hearing.conversation_of(work, message)
        return known is not None and known.joined

    async def _store(self, work: Work, message: Incoming, conversation: ConversationRow) -> Receipt:
        request, turns_left = await hearing.as_request(work, message, conversation), None
        if request and message.sender.is_bot:
            turns_left = await hearing.bot_turns_left(
                work, message, conversation, self._current.settings().max_bot_turns
            )
            if turns_left <= 0:
                return Receipt.IGNORED
        kept = request or Said.of(message)
        if not await said.store(work, message, conversation.id, "pending" if request else "overheard", kept):
            return Receipt.DUPLICATE
        if message.message_id:
            await work.conversations.link(conversation.id, message.message_id)
        if not request:
            return Receipt.IGNORED
        if message.midway and not conversation.joined and self._adapter.limits.remembers:
            assert isinstance(self._adapter, History)
            earlier = await self._adapter.earlier(message.conversation, message.message_id, said.EARLIER_MESSAGES)
            await said.overhear(work, earlier, conversation.id)
        await work.conversations.touch(conversation.id, said.readership(message))
        if turns_left == 1:
            await work.outbox.add(conversation.id, parts.notice(self._adapter, LAST_BOT_TURN), message.message_id)
        return Receipt.ACCEPTED

    async def _refuse(self, message: Incoming, standing: Standing) -> Receipt:
        hours = self._current.settings().pairing_hours if standing == "stranger" else 0
        async with self._database.write(urgent=True) as work:
            is_new = await turning_away.stranger(work, self._adapter, message, hours)
        if is_new and standing == "stranger":
            log.warning(
                f"Refused a message from {message.sender.id}. To admit them, add that id to "
                f"{allow_setting(self._platform)}",
                or_one_of=",".join(message.places),
            )
        self._signals.delivery.ring()
        return Receipt.REFUSED

    async def _slow_down(self, message: Incoming) -> Receipt:
        async with self._database.write(urgent=True) as work:
            most = self._current.settings().max_messages_a_minute
            is_new = await turning_away.flood(work, self._adapter, message, most)
        self._signals.delivery.ring()
        return Receipt.REFUSED if is_new else Receipt.DUPLICATE

    async def revise(self, message: Incoming) -> None:
        async with self._database.read() as work:
            admitted = is_admitted((await self._current.access_in(work)).standing(said.author(message)))
        message = _scrubbed(message)
        recent = self._database.clock() - message.sent_at < LATE_MENTION_SECONDS
        mentions = message.addressed and admitted and recent and not message.sender.is_bot
        if conversation_id := await self._stored_in(message.conversation.account, message.key):
            if admitted or message.sender.is_bot:
                async with self._database.write(urgent=True) as work:
                    await amending.revise(work, message, conversation_id, mentions=mentions)
                self._signals.work.ring()
        elif mentions:
            await self.accept(message)

    async def withdraw(self, account: str, key: str) -> None:
        if conversation_id := await self._stored_in(account, key):
            async with self._database.write(urgent=True) as work:
                await amending.withdraw(work, self._platform, account, key, conversation_id)
            self._signals.everyone()

    async def _stored_in(self, account: str, key: str) -> int | None:
        async with self._database.read() as work:
            rows = await work.inbox.family(self._platform, account, key)
        return rows[-1].conversation_id if rows else None

    async def click(self, click: Click) -> str:
        async with self._database.write(urgent=True) as work:
            reply = await clicks.act_on(work, self._adapter, click, self._current, self._commands.schedules)
        self._signals.everyone()
        return reply

    async def moved(self, account: str, old: str, new: str) -> None:
        async with self._database.write(urgent=True) as work:
            await work.conversations.move(Address(self._platform, account, old, ""), new)
        self._signals.delivery.ring()

    async def conversations(self, account: str, since: float) -> Sequence[Conversation]:
        async with self._database.read() as work:
            addresses = await work.conversations.active_since(self._platform, account, since)
        return [Conversation(*address) for address in addresses]

    async def recall(self, key: str) -> str | None:
        async with self._database.read() as work:
            return await work.notes.get(self._platform, key)

    async def note(self, key: str, value: str | None) -> None:
        async with self._database.write(urgent=True) as work:
            await work.notes.set(self._platform, key, secrets.scrubbed(value))


def _scrubbed(message: Incoming) -> Incoming:
    return replace(message, text=secrets.scrubbed(message.text))
