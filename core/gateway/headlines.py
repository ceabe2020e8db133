"""A post at the top of a channel that begins a conversation. What belongs in its thread waits inside its row."""

from collections.abc import Sequence

from core.adapter import Adapter
from core.gateway import parts
from core.messages import Conversation
from core.schedules.timing import span
from storage.database import Work
from storage.records import OutboxRow

HELD_UP_SECONDS = 300


def stored(
    adapter: Adapter, markdown: str, title: str, conversation_id: int, rest: Sequence[parts.Stored]
) -> parts.Stored:
    """`conversation_id` is the run's, which gets its address once the headline has an id."""
    (_, text), *overflow = parts.notice(adapter, markdown)
    return "headline", {**text, "title": title, "conversation_id": conversation_id, "rest": [*overflow, *rest]}


async def open_thread(work: Work, adapter: Adapter, row: OutboxRow, under: Conversation) -> None:
    """In the transaction that records the headline as sent, so that a reply to it always finds the run's thread."""
    assert row.message_id
    conversation_id = await work.conversations.settle(row.payload["conversation_id"], parts.address(under))
    await work.conversations.link(conversation_id, row.message_id)
    rest = row.payload["rest"]
    # Not in the headline itself: one that may have arrived is looked for by its words.
    if (waited := work.now - row.created_at) > HELD_UP_SECONDS:
        words = f"⏰ This is late: it was ready {span(waited // 60 * 60)} ago, and could not be posted until now."
        rest = [*parts.notice(adapter, words), *rest]
    await work.outbox.add(conversation_id, rest, row.message_id, row.run_id)
