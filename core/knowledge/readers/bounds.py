"""What a chunk may hold. The reader keeps to it, and the host, which does not trust the reader, applies it again."""

import re
import unicodedata
from collections.abc import Iterable

from .chunk import CHUNK_CHARACTERS, Chunk

TEXT_CHARACTERS = 4 * CHUNK_CHARACTERS
NAME_CHARACTERS = 200
HEADING_CHARACTERS = 500
ADDRESS_CHARACTERS = 2000
MOST_NAMES = 100
LINE_BYTES = 4 << 20
"""Of a chunk as JSON."""
ALL_BYTES = 4 << 30
"""Of all of a file's chunks as JSON."""

_CONTROLS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\0-\x08\x0e-\x1f\x7f\xad\u200b\ufeff]")
_SPACES = re.compile(r"[\xa0\u202f]")
_SURROGATES = re.compile(r"[\ud800-\udfff]")
_BREAKS = re.compile(r"\r\n?|[\x0b\x0c]")
_DATE = re.compile(r"[0-9]{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12][0-9]|3[01]))?)?")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL and lone surrogates, and a terminal would obey an escape. Unseen marks foil a search."""
    text = _SPACES.sub(" ", _CONTROLS.sub("", _BREAKS.sub("\n", text)))
    return unicodedata.normalize("NFC", _SURROGATES.sub("\ufffd", text))


def label(text: str, limit: int = NAME_CHARACTERS) -> str:
    line = " ".join(storable(text[: 4 * limit]).split()) if text else ""
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def bounded(chunk: Chunk) -> Chunk:
    replies = ((label(who), label(whom)) for who, whom in chunk.replies)
    return Chunk(
        text="\n".join(map(str.rstrip, storable(chunk.text[:TEXT_CHARACTERS]).split("\n"))).strip("\n"),
        title=label(chunk.title),
        heading=label(chunk.heading, HEADING_CHARACTERS),
        page=chunk.page if chunk.page and 0 < chunk.page < 2**31 else None,
        authors=_distinct(map(label, chunk.authors)),
        date=chunk.date if _DATE.fullmatch(chunk.date) else "",
        tags=_distinct(map(label, chunk.tags)),
        address=_address(chunk.address) if chunk.address.lower().startswith(("http://", "https://")) else "",
        links=_distinct(map(_address, chunk.links)),
        replies=tuple(dict.fromkeys(pair for pair in replies if all(pair)))[:MOST_NAMES],
    )


def _address(text: str) -> str:
    """Part of one would lead somewhere else."""
    return label(text, ADDRESS_CHARACTERS) if len(text) <= ADDRESS_CHARACTERS else ""


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))[:MOST_NAMES]
