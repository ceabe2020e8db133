"""Cutting a document into chunks at its own joints, with no text lost."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from .bounds import label
from .chunk import CHUNK_CHARACTERS, Chunk

HEADER_CHARACTERS = CHUNK_CHARACTERS // 2
_STOP = r"""(?:[.!?…]["'”’)\]]*(?=\s)|[。！？؟।][」』”）]*)"""
_PARAGRAPH, _LAST_SENTENCE, _LINE, _SENTENCE, _WORD = map(
    re.compile, (r"\n[ \t]*\n", rf"{_STOP}[ \t]*\n", r"\n", rf"{_STOP}\s?", r"[\s、，；]")
)
LINES = (_PARAGRAPH, _LAST_SENTENCE, _LINE, _SENTENCE, _WORD)
PROSE = (_PARAGRAPH, _LAST_SENTENCE, _SENTENCE, _LINE, _WORD)
"""For text whose lines end wherever the margin was."""
_URL = re.compile(r"""https?://[^\s<>"'`|\[\]\u3000-\u303f\uff00-\uffef]+""")

Mark = tuple[str, str]
"""Some words of a block, and the link or tag that goes with whichever chunk gets them."""


@dataclass(frozen=True)
class Block:
    text: str
    """With the line ends that follow it."""
    level: int = 0
    """Above 0 if it starts a section."""
    heading: str = ""
    page: int | None = None
    header: str = ""
    """Of the table that it is a row of. A chunk that starts with this row starts with that."""
    links: Sequence[Mark] = ()
    tags: Sequence[Mark] = ()


def split(text: str, limit: int, joints: Sequence[re.Pattern[str]] = LINES) -> Iterator[str]:
    """Pieces that add up to the text. Each ends at the best kind of joint that leaves it a third full."""
    start = 0
    while len(text) - start > limit:
        end = start + limit
        for joint in joints:
            if ends := [found.end() for found in joint.finditer(text, start + limit // 3, end)]:
                end = ends[-1]
                break
        else:
            while unicodedata.category(text[end]).startswith("M") and end > start + limit // 2:
                end -= 1
        yield text[start:end]
        start = end
    yield text[start:]


def urls_in(text: str) -> list[str]:
    found = []
    for url in _URL.findall(text):
        url = url.rstrip(".,;:!?*_")
        surplus = url.count(")") - url.count("(")
        found.append(url.rsplit(")", surplus)[0] if surplus > 0 else url)
    return found


def plain(text: str, page: int | None = None) -> Block:
    return Block(text, page=page, links=[(url, url) for url in dict.fromkeys(urls_in(text))])


def pack(blocks: Iterable[Block], shared: Chunk, joints: Sequence[re.Pattern[str]] = LINES) -> Iterator[Chunk]:
    """A chunk stays within a page and a section, but takes along the headings that stand right above it."""
    above: list[tuple[int, str]] = []
    held: list[Block] = []
    size, has_body = 0, False

    def flush() -> Iterator[Chunk]:
        nonlocal held, size, has_body
        if (text := "".join(part.text for part in held)).strip():
            yield replace(
                shared,
                text=held[0].header + text,
                heading=" > ".join(name for _, name in above if name),
                page=held[0].page,
                tags=(*shared.tags, *(tag for part in held for _, tag in part.tags)),
                links=tuple(link for part in held for _, link in part.links),
            )
        held, size, has_body = [], 0, False

    for block in blocks:
        is_new_section = block.level and (has_body or (above and block.level <= above[-1][0]))
        if held and (is_new_section or block.page != held[0].page):
            yield from flush()
        if block.level:
            above = [*(each for each in above if each[0] < block.level), (block.level, label(block.heading, 120))]
        room = CHUNK_CHARACTERS - len(block.header)
        # Headings would otherwise be left by themselves, ahead of a long paragraph.
        if not has_body and size < room // 2:
            room -= size
        for part in _parts(block, room, joints):
            if size + len(part.text) > CHUNK_CHARACTERS:
                yield from flush()
            size += len(part.text) + (0 if held else len(part.header))
            held.append(part)
            has_body = has_body or (not block.level and bool(part.text.strip()))
    yield from flush()


def _parts(block: Block, room: int, joints: Sequence[re.Pattern[str]]) -> Iterator[Block]:
    if len(block.text) <= room:
        yield block
        return
    links, tags = (_placed(marks, block.text) for marks in (block.links, block.tags))
    end = 0
    for text in split(block.text, room, joints):
        end += len(text)
        yield replace(block, text=text, links=_before(end, links), tags=_before(end, tags))


def _placed(marks: Sequence[Mark], text: str) -> list[tuple[int, Mark]]:
    """Each with its place in the text, the last first."""
    return sorted(((text.find(mark[0]), mark) for mark in marks), reverse=True)


def _before(end: int, placed: list[tuple[int, Mark]]) -> list[Mark]:
    taken = []
    while placed and placed[-1][0] < end:
        taken.append(placed.pop()[1])
    return taken
