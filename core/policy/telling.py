"""Words of ours that are rendered only when they are sent, so that any process can queue them for anyone."""

from collections.abc import Iterable, Sequence

from core.gateway.parts import Stored
from core.messages import literal
from storage.database import Work
from storage.records import TO_PERSON, Address


def plainly(text: str) -> list[Stored]:
    """It must fit in one message."""
    return [("text", {"markdown": literal(text)})]


async def tell(work: Work, principals: Iterable[str], parts: Sequence[Stored]) -> None:
    """Each of them privately."""
    for platform, _, person in (principal.partition(":") for principal in principals):
        conversation = await work.conversations.add(Address(platform, TO_PERSON, person, ""))
        await work.outbox.add(conversation.id, parts, "")
