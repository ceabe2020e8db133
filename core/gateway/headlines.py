"""A post at the top of a channel that begins a conversation.

One that ends a run holds, inside its row, what belongs in its thread. One that comes before any run is first in line
in its own conversation, where requests are held and other posts wait behind it.
"""

import secrets
from collections.abc import Sequence

from core.adapter import Adapter, Place
from core.gateway import parts
from core.messages import Conversation
from core.policy import audience
from core.schedules.timing import span
from storage.database import Work
from storage.records import TO_CHANNEL, Address, ConversationRow, Json, OutboxRow

HELD_UP_SECONDS = 300


def stored(
    adapter: Adapter, markdown: str, title: str, conversation_id: int, rest: Sequence[parts.Stored]
) -> parts.Stored:
    """`conversation_id` is the run's, which gets its address once the headline has an id."""
    (_, text), *overflow = parts.notice(adapter, markdown)
    return "headline", {**text, "title": title, "conversation_id": conversation_id, "rest": [*overflow, *rest]}


async def begin(work: Work, channel: Address, markdown: str, title: str, **more: Json) -> tuple[ConversationRow, int]:
    """A new conversation at the top of that channel, and its headline's id. The words must fit in one message."""
    conversation = await work.conversations.add(channel._replace(account=TO_CHANNEL, thread=secrets.token_hex(8)))
    payload = {"markdown": markdown, "title": title, "conversation_id": conversation.id, "rest": [], **more}
    return conversation, await work.outbox.add_one(conversation.id, "headline", payload, "")


async def open_thread(work: Work, adapter: Adapter, row: OutboxRow, under: Conversation, place: Place | None) -> None:
    """In the transaction that records the headline as sent, so that a reply to it always finds the run's thread.

    One from `begin` has the `place` that its channel proved to be.
    """
    assert row.message_id
    conversation_id = await work.conversations.settle(row.payload["conversation_id"], parts.address(under))
    await work.conversations.link(conversation_id, row.message_id)
    if place:
        await work.conversations.release(row.conversation_id, conversation_id, row.message_id)
        await work.conversations.touch(conversation_id, audience.readership(adapter.platform, place.readers, place.ids))
    rest = row.payload["rest"]
    # Not in the headline itself: one that may have arrived is looked for by its words.
    if (waited := work.now - row.created_at) > HELD_UP_SECONDS:
        words = f"⏰ This is late: it was ready {span(waited // 60 * 60)} ago, and could not be posted until now."
        rest = [*parts.notice(adapter, words), *rest]
    await work.outbox.add(conversation_id, rest, row.message_id, row.run_id)
