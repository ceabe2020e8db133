"""What each kind of update means for the gateway."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import structlog
from telegram import Bot, CallbackQuery, Chat, Message, MessageOriginUser, Update, User
from telegram.constants import CallbackQueryLimit
from telegram.error import TelegramError

from adapters.background import Background
from adapters.telegram.acts import Acts
from adapters.telegram.content import person
from adapters.telegram.moves import Moves, from_before
from adapters.telegram.reading import read
from adapters.telegram.seen import Seen
from core.adapter import COMMANDS, Inbox, Receipt
from core.messages import Click, Incoming

log = structlog.get_logger()

KINDS = ("message", "edited_message", "callback_query")
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError, RecursionError)
"""A date that is out of range is an OverflowError or an OSError."""
MENU = {"ask": "Ask me something, or give me a goal"} | COMMANDS


def parsed(raw: dict[str, Any], bot: Bot) -> Update:
    try:
        return Update.de_json(raw, bot)
    except MALFORMED as error:
        log.warning("Skipped a Telegram update that cannot be parsed", update=raw["update_id"], error=repr(error))
        return Update(raw["update_id"])


class Updates:
    def __init__(self, bot: Bot, me: User, inbox: Inbox, seen: Seen, moves: Moves) -> None:
        self._bot, self._me, self._inbox, self._seen, self._moves = bot, me, inbox, seen, moves
        self._acts = Acts(me, inbox)
        self._calls = Background()

    async def __aenter__(self) -> "Updates":
        await self._acts.restore()
        self._calls.start(self._set_menu())
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._calls.aclose()

    async def commit(self, updates: Sequence[Update]) -> None:
        for index, update in enumerate(updates):
            if update.message:
                await self._message(update.message, updates[index + 1].message if index + 1 < len(updates) else None)
            elif update.edited_message:
                await self._edit(update.edited_message)
            elif update.callback_query:
                await self._click(update.callback_query)
        await self._acts.save()

    async def _message(self, message: Message, following: Message | None) -> None:
        if message.migrate_from_chat_id:
            await self._moves.record(message.migrate_from_chat_id, message.chat.id)
        if message.migrate_to_chat_id:
            await self._moves.record(message.chat.id, message.migrate_to_chat_id)
        if not (incoming := self._read(message)):
            return
        parts = self._acts.add(message, incoming, following)
        self._seen.add(message, self._me, placed=parts[-1])
        for part in parts:
            async with self._moves.placed(message.chat, await self._across_a_move(message, part)) as placed:
                receipt = await self._inbox.accept(placed)
                if receipt is Receipt.REFUSED:
                    self._acts.drop(message)
                elif receipt is Receipt.DUPLICATE and part.key != incoming.key:
                    # It may have been taken for talk among others, before the part with the mention came.
                    await self._inbox.revise(placed)

    async def _edit(self, message: Message) -> None:
        # A live location is edited at every step that its sender takes.
        if not message.location and (incoming := self._read(message)):
            self._seen.add(message, self._me, placed=incoming)
            async with self._moves.placed(message.chat, incoming) as placed:
                await self._inbox.revise(placed)

    def _read(self, message: Message) -> Incoming | None:
        try:
            return read(message, self._me)
        except MALFORMED as error:
            log.warning("Skipped a Telegram message that cannot be read", id=message.message_id, error=repr(error))
            return None

    async def _across_a_move(self, message: Message, incoming: Incoming) -> Incoming:
        """A reply to a message of the old group names no chat and no id, only who wrote it and when."""
        reply = message.external_reply
        if not reply or reply.chat or message.chat.type != Chat.SUPERGROUP or message.is_topic_message:
            return incoming
        if not (isinstance(reply.origin, MessageOriginUser) and (old := await self._moves.other_id(message.chat))):
            return incoming
        if reply.origin.sender_user == self._me:
            incoming = replace(incoming, addressed=True)
        if found := self._seen.find(old, reply.origin):
            incoming = replace(incoming, continues=from_before(old, found), origin=None)
        return incoming

    async def _click(self, query: CallbackQuery) -> None:
        places = await self._moves.places(query.message.chat) if query.message else ()
        reply = await self._inbox.click(Click(query.data or "", person(query.from_user), places, query.id))
        self._calls.start(self._answer(query, reply))

    async def _answer(self, query: CallbackQuery, reply: str) -> None:
        try:
            await self._bot.answer_callback_query(
                query.id, reply[: CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH]
            )
        except TelegramError as error:
            log.info("A click on Telegram took effect, but could not be answered", reason=error.message)

    async def _set_menu(self) -> None:
        try:
            await self._bot.set_my_commands(list(MENU.items()))
        except TelegramError as error:
            log.warning("Could not set Telegram's command menu. Typed commands still work", reason=error.message)
