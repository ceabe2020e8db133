"""The chats in which the bot may post unasked, and who may write in them."""

import re

from telegram import Bot, Chat, ChatFullInfo, ChatMember, ChatMemberRestricted, User
from telegram.error import BadRequest, ChatMigrated, Forbidden

from adapters.telegram.moves import Moves
from adapters.telegram.reading import PLATFORM, TOPIC
from adapters.telegram.sending import topic_of
from core.adapter import GiveUp, Place
from core.messages import Conversation, Readers

_GROUP = re.compile(r"-[0-9]{1,20}|@\w{3,32}", re.ASCII)


async def place(bot: Bot, me: User, moves: Moves, near: Conversation, person: str, named: str) -> Place | None:
    if not (chat := await _named(bot, named) if named else await _followed(bot, moves, near.channel)):
        return None
    topic = None if named else topic_of(near)
    top = Conversation(PLATFORM, str(me.id), str(chat.id), f"{TOPIC}{topic}" if topic else "")
    if chat.type == Chat.PRIVATE:
        readers = Readers("sender" if person == top.channel else "outsiders")
        return Place(
            top, "a direct message", (top.channel,), person == top.channel if person else None, readers=readers
        )
    if await _may_post(bot, chat, me.id) is False:
        raise GiveUp("The bot is not in the chat, or may not post there.")
    is_member = await _may_post(bot, chat, int(person)) if person.isdecimal() else None
    ids = await moves.places(Chat(chat.id, chat.type))
    return Place(top, f"“{chat.title}”" + ", in one topic" * bool(topic), ids, is_member, readers=Readers("anyone"))


def under(top: Conversation, message_id: str) -> Conversation:
    """A reply chain, which within a topic keeps the topic's id before its own."""
    return Conversation(PLATFORM, top.account, top.channel, f"{top.thread}:{message_id}" if top.thread else message_id)


async def _followed(bot: Bot, moves: Moves, channel: str) -> ChatFullInfo:
    """The chat, or the supergroup that it has become."""
    try:
        return await bot.get_chat(channel)
    except ChatMigrated as moved:
        await moves.record(int(channel), moved.new_chat_id)
        return await bot.get_chat(moved.new_chat_id)


async def _named(bot: Bot, named: str) -> ChatFullInfo | None:
    """A bot cannot list its chats, so a title finds nothing."""
    try:
        return await bot.get_chat(named) if _GROUP.fullmatch(named) else None
    except (BadRequest, ChatMigrated, Forbidden):
        return None


async def _may_post(bot: Bot, chat: ChatFullInfo, user: int) -> bool | None:
    """Telegram promises an answer about other people only to a bot that is an admin."""
    try:
        member = await bot.get_chat_member(chat.id, user)
    except BadRequest:
        return None
    if isinstance(member, ChatMemberRestricted):
        return member.is_member and member.can_send_messages
    is_admin = member.status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR)
    return is_admin or (member.status == ChatMember.MEMBER and chat.type != Chat.CHANNEL)
