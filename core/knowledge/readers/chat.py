"""Messages as chunks that show who said what, and when."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from .bounds import label
from .chunk import CHUNK_CHARACTERS, Chunk
from .packing import split, urls_in

DAMAGE = (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError)
"""What reading a record of an unexpected shape raises."""


@dataclass(frozen=True, slots=True)
class Message:
    author: str
    when: str
    """It starts with the date, as 2024-03-09."""
    text: str
    to: str = ""
    """The author of the message that it answers."""
    links: Sequence[str] = ()
    tags: Sequence[str] = ()
    address: str = ""


def moment(time: float | str | None) -> str:
    """Raises ValueError unless it is nothing, Unix time or an ISO date."""
    if not time:
        return ""
    if isinstance(time, str) and "-" in time:
        found = datetime.fromisoformat(time.removesuffix("UTC").strip())
        time = found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    # Milliseconds, since it would otherwise be after the year 5000.
    seconds = float(time) / 1000 if float(time) > 1e11 else float(time)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def by_day(messages: Iterable[Message], shared: Chunk) -> Iterator[Chunk]:
    """For a stream of talk, where a chunk's one date should hold for all of it."""
    for _, day in groupby(messages, lambda message: message.when[:10]):
        yield from together(day, shared)


def together(messages: Iterable[Message], shared: Chunk) -> Iterator[Chunk]:
    """A message that fits in a chunk is never cut. Each part of a longer one names its author again."""
    held: list[Message] = []
    size = 0
    for message in messages:
        if not message.text.strip():
            continue
        lead = _lead(message)
        for index, piece in enumerate(split(message.text.strip(), CHUNK_CHARACTERS - len(lead))):
            if not piece.strip():
                continue
            if held and size + len(lead) + len(piece) > CHUNK_CHARACTERS:
                yield _chunk(held, shared)
                held, size = [], 0
            links = [*(() if index else message.links), *urls_in(piece)]
            held.append(replace(message, text=lead + piece.rstrip(), links=links))
            size += len(held[-1].text) + 2
    if held:
        yield _chunk(held, shared)


def _lead(message: Message) -> str:
    who = label(message.author, 80) or "Unknown"
    whom = f" (to {label(message.to, 80)})" if message.to and message.to != message.author else ""
    return f"[{label(message.when, 30)}] {who}{whom}: " if message.when else f"{who}{whom}: "


def _chunk(messages: Sequence[Message], shared: Chunk) -> Chunk:
    return replace(
        shared,
        text="\n\n".join(message.text for message in messages),
        authors=tuple(message.author for message in messages),
        date=messages[0].when[:10] or shared.date,
        tags=(*shared.tags, *(tag for message in messages for tag in message.tags)),
        address=messages[0].address or shared.address,
        links=tuple(link for message in messages for link in message.links),
        replies=tuple((each.author, each.to) for each in messages if each.to and each.to != each.author),
    )
