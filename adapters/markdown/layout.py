"""What the renderers share: how blocks are set on lines, and the plain form of a message."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import assert_never

from adapters.markdown.tables import monospace
from adapters.markdown.tree import BULLET, Block, Code, Mark, Prose, Span, Table

ZERO_WIDTH_SPACE = "\u200b"
_LINE = re.compile(r"\S(?:.*\S)?")


def _angle_quote(text: str) -> str:
    return "> " + text.replace("\n", "\n> ")


@dataclass(frozen=True)
class Layout:
    """One platform's way to write each kind of block."""

    prose: Callable[[Prose], str]
    code: Callable[[Code], str]
    quote: Callable[[str], str] = _angle_quote
    bullet: str = BULLET
    indent: str = "    "

    def write(self, blocks: Sequence[Block]) -> str:
        sections = []
        for quote, group in groupby(blocks, lambda block: isinstance(block, Prose) and block.quote):
            run = list(group)
            text = _stacked((block.gap, self._block(block)) for block in run)
            sections.append((run[0].gap, self.quote(text) if quote else text))
        return _stacked(sections)

    def _block(self, block: Block) -> str:
        match block:
            case Code():
                return self.code(block)
            case Table():
                return self.code(monospace(block))
            case Prose(marker=marker, depth=depth):
                margin = self.indent * depth
                lead = f"{self.indent * (depth - 1)}{self.bullet if marker == BULLET else marker} "
                return (lead if marker else margin) + self.prose(block).strip("\n").rstrip().replace(
                    "\n", f"\n{margin}"
                )
            case _:
                assert_never(block)


def _stacked(pieces: Iterable[tuple[bool, str]]) -> str:
    return "".join(("\n\n" if gap else "\n") + text for gap, text in pieces).lstrip("\n")


plain = Layout(lambda block: "".join(span.written_out for span in block.spans), lambda block: block.text).write


def emboldened(block: Prose) -> Sequence[Span]:
    """The block's spans, for a platform that shows a heading as bold text."""
    return [replace(span, marks=span.marks | {Mark.BOLD}) for span in block.spans] if block.heading else block.spans


def delimited(text: str, marks: frozenset[Mark], signs: Mapping[Mark, str]) -> str:
    """Put the marks' signs around each line. Chats read them only when they touch the text."""
    if not marks:
        return text
    opening = "".join(sign for mark, sign in signs.items() if mark in marks)
    return _LINE.sub(lambda line: opening + line[0] + opening[::-1], text)


def unfenced(code: str) -> str:
    """Break up three backticks in a row, which would end a code block and have no escape."""
    return code.replace("```", f"``{ZERO_WIDTH_SPACE}`").replace("```", f"`{ZERO_WIDTH_SPACE}``")
