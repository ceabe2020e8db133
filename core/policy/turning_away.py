"""Refusing a message at the door. It leaves its identity, so that it is refused only once, and none of its content."""

from core.adapter import Adapter
from core.gateway import parts, said
from core.markdown import literal
from core.messages import Incoming
from core.policy import granting
from core.policy.settings import PolicySettings
from storage.database import Work

QUIET_SECONDS = 24 * 3600
"""A stranger is told once, however often they write, and again only after being quiet for this long."""
RATE_SECONDS = 60
NOT_ALLOWED = "Sorry, you are not on this bot's allow-list. Ask whoever runs it to add your id: {}"
PAIRING = "Or give one of its admins this pairing code, within {hours:g} hours: {code}"
TOO_FAST = (
    "You have sent more than {} messages in a minute, so I have not taken this one. Please send it again shortly."
)


async def stranger(work: Work, adapter: Adapter, message: Incoming, pairing_hours: float) -> bool:
    """One who writes privately gets a code. False means that the message was refused before."""
    who = said.principal(adapter.platform, message.sender)
    was_told = await work.inbox.refused_within(who, QUIET_SECONDS)
    if not (conversation_id := await _record(work, message, "they have no role here")):
        return False
    words = "" if was_told else NOT_ALLOWED.format(message.sender.id)
    if message.is_direct and (
        code := await granting.pair(work, who, message.sender.name, conversation_id, pairing_hours)
    ):
        words = f"{NOT_ALLOWED.format(message.sender.id)}\n{PAIRING.format(hours=pairing_hours, code=code)}"
    await _tell(work, adapter, message, conversation_id, words)
    return True


async def is_too_fast(work: Work, settings: PolicySettings, message: Incoming) -> bool:
    who = said.principal(message.conversation.platform, message.sender)
    return await work.inbox.sent_around(who, message.sent_at, RATE_SECONDS) >= settings.max_messages_a_minute


async def flood(work: Work, adapter: Adapter, message: Incoming, most: int) -> bool:
    """They are told once a minute. False means that the message had come before."""
    was_told = await work.inbox.refused_within(said.principal(adapter.platform, message.sender), RATE_SECONDS)
    if not (conversation_id := await _record(work, message, "too many messages in a minute")):
        return False
    words = "" if was_told else f"{TOO_FAST.format(most)} Until you slow down, I will drop others without saying so."
    await _tell(work, adapter, message, conversation_id, words)
    return True


async def _record(work: Work, message: Incoming, reason: str) -> int | None:
    address = parts.address(message.origin or message.conversation)
    conversation = await work.conversations.add(address)
    if not await said.store(work, message, conversation.id, "refused", None):
        return None
    who = said.principal(address.platform, message.sender)
    await work.audit.add(who, "refused", "a message", address.place, reason=reason)
    return conversation.id


async def _tell(work: Work, adapter: Adapter, message: Incoming, conversation_id: int, words: str) -> None:
    if words:
        await work.outbox.add(conversation_id, parts.notice(adapter, literal(words)), message.message_id)
