"""Whom a message is for: the bot, or the other people in its thread."""

from dataclasses import replace

from core.gateway import parts
from core.gateway.said import Said, principal, store
from core.messages import Incoming
from core.wording import one_line
from storage.database import Work
from storage.records import ConversationRow

BOT_TURNS_AN_HOUR = 60
"""For one bot in all threads, since two bots can also answer each other in ever new ones."""


async def conversation_of(work: Work, message: Incoming) -> ConversationRow | None:
    address = parts.address(message.conversation)
    linked = message.continues and await work.conversations.find_by_message(address, message.continues)
    return linked or await work.conversations.find(address)


async def take_command(
    work: Work, message: Incoming, own: ConversationRow | None, refusal: str = ""
) -> ConversationRow | None:
    """Record a command as dealt with. Returns where its reply goes, or None if it has been dealt with before."""
    place = own or await work.conversations.add(parts.address(message.origin or message.conversation))
    if not await store(work, message, place.id, "obeyed", None):
        return None
    who, (name, *words) = principal(place.address.platform, message.sender), message.text.split(maxsplit=1)
    # The words of what is to be forgotten are not kept here either.
    kept = "" if name[1:].lower() in ("memory", "forget") else one_line("".join(words), 200)
    detail = {"words": kept or None, "reason": refusal or None}
    await work.audit.add(who, "refused" if refusal else "commanded", name, place.address.place, None, **detail)
    if own and message.message_id:
        await work.conversations.link(own.id, message.message_id)
    return place


async def as_request(work: Work, message: Incoming, conversation: ConversationRow) -> Said | None:
    """The message as a request to the bot, or None if it is only to be overheard."""
    said, who = Said.of(message), principal(message.conversation.platform, message.sender)
    if message.addressed:
        if message.midway and not conversation.joined:
            await work.conversations.set_aside(conversation.id)
            await work.conversations.owe_history(conversation.id, owed=True)
        return said
    if message.sender.is_bot:
        return None
    if message.to_others and not await _is_asked(work, conversation.id, who):
        await work.conversations.set_aside(conversation.id)
        return None
    if not (message.to_others or await work.inbox.others_spoke(conversation.id, who)):
        return said
    if conversation.aside and not await _is_awaited(work, conversation.id, who):
        return None
    return replace(said, remark="no mention of you")


async def _is_awaited(work: Work, conversation_id: int, who: str) -> bool:
    """Whether that person's request is waiting or running, or has ended with a question that is still open."""
    if who in await work.inbox.waiting(conversation_id) or await _is_asked(work, conversation_id, who):
        return True
    run = await work.runs.latest(conversation_id)
    return run is not None and run.finished_at is None and await _took_part(work, run.id, who)


async def _is_asked(work: Work, conversation_id: int, who: str) -> bool:
    run = await work.runs.latest(conversation_id) if await work.outbox.is_asking(conversation_id) else None
    return run is not None and await _took_part(work, run.id, who)


async def _took_part(work: Work, run_id: int, who: str) -> bool:
    return any(row.principal == who for row in await work.inbox.requests_of(run_id))


async def bot_turns_left(work: Work, message: Incoming, conversation: ConversationRow, in_a_row: int) -> int:
    who = principal(message.conversation.platform, message.sender)
    here = in_a_row - await work.inbox.bots_in_a_row(conversation.id)
    return min(here, BOT_TURNS_AN_HOUR - await work.inbox.requests_within(who, 3600))
