"""Words of ours that are rendered only when they are sent, so that any process can queue them for anyone."""

from collections.abc import Iterable, Sequence

from core.gateway.parts import Stored
from core.markdown import literal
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


async def confide(work: Work, principal: str, markdown: str, *, otherwise: str, to: tuple[int, str]) -> None:
    """What nobody else may see. If it cannot be delivered, other words go `to` that conversation and message."""
    instead = {"conversation_id": to[0], "reply_to": to[1], "parts": plainly(otherwise)}
    await tell(work, [principal], [("text", {"markdown": markdown, "if_failed": instead})])
