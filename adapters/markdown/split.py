"""Cutting the tree into messages. A cut is chosen on the tree, and then proved by rendering what it leaves."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from adapters.markdown.tables import can_be_native, monospace
from adapters.markdown.tree import Block, Code, Prose, Span, Table, merged, visible
from core.messages import REPEAT_MARK, Text

RESERVED = len(f"\n{REPEAT_MARK}") + 8
"""What every message leaves free for the repeat mark, and for escaping it."""

_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？]", r"[ \t]", r"[，、]")]
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


@dataclass(frozen=True)
class Draft:
    text: Text
    fullness: float
    """The share that it takes of the tightest limit. Up to 1, it fits."""


Drafter = Callable[[Sequence[Block]], Draft]


def split(blocks: Sequence[Block], draft: Drafter, limit: int) -> list[Text]:
    """Render the blocks as messages that fit. None holds more than `limit` characters of their text."""
    document = _Document([_sendable(block, draft) for block in blocks])
    parts = []
    start, size = 0, limit
    while start < len(document.text):
        end = document.cut(start, size)
        if not visible(document.text[start:end]):
            start, size = end, limit
            continue
        attempt = draft(document.slice(start, end))
        estimate = int((end - start) * 0.97 / attempt.fullness)
        if attempt.fullness > 1 and end - start > 1:
            # Markup is not spread evenly, so a draft far over the limit says little about where to cut.
            size = max(estimate, (end - start + 1) // 2)
        else:
            parts.append(attempt.text)
            # Starting from the estimate saves drafts. Near the end, it is worth more to save a message.
            start, size = end, min(estimate + 1, limit) if len(document.text) - end > 4 * limit else limit
    return parts


def opening(blocks: Sequence[Block], size: int) -> list[Block]:
    """The first `size` characters at most, up to a natural place."""
    document = _Document(blocks)
    return document.slice(0, document.cut(0, size))


def apart_from_tables(blocks: Sequence[Block], unfit: Callable[[Block], bool]) -> list[list[Block]]:
    """Cut the blocks into the fewest runs in which no table meets a block that is `unfit` for a table's message."""
    runs: list[list[Block]] = [[]]
    tabular = None
    for block in blocks:
        if isinstance(block, Table) or unfit(block):
            if tabular not in (None, isinstance(block, Table)):
                run, lead = runs[-1], list[Block]()
                while _introduces(run[-1]) and not unfit(run[-1]):
                    lead.insert(0, run.pop())
                runs.append(lead)
            tabular = isinstance(block, Table)
        runs[-1].append(block)
    return runs


def _sendable(block: Block, draft: Drafter) -> Block:
    def fitting(span: Span) -> Span:
        """A link's label can be cut and its address cannot, so one that all but fills a message becomes text."""
        if len(span.href) > 200 and draft([Prose((Span("…", href=span.href),))]).fullness > 0.9:
            return Span(span.written_out, span.marks)
        return span

    if isinstance(block, Table):
        return block if can_be_native(block) else monospace(block)
    return block if isinstance(block, Code) else replace(block, spans=merged(map(fitting, block.spans)))


class _Document:
    """The tree's leaves laid end to end, so that a place in the tree is one number. A table is its monospace."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._tables = {owner: block for owner, block in enumerate(blocks) if isinstance(block, Table)}
        self._blocks = [monospace(block) if isinstance(block, Table) else block for block in blocks]
        rows = [(Span(block.text),) if isinstance(block, Code) else block.spans for block in self._blocks]
        self._leaves = [(owner, span) for owner, row in enumerate(rows) for span in row]
        self._leaf_starts = [0, *accumulate(len(span.text) for _, span in self._leaves)]
        self._block_starts = [0, *accumulate(sum(len(span.text) for span in row) for row in rows)]
        self.text = "".join(span.text for _, span in self._leaves)

    def cut(self, start: int, size: int) -> int:
        """The most natural place to end a message of at most `size` characters."""
        end = start + size
        if end >= len(self.text):
            return len(self.text)
        return next(self._breaks(start + size // 2, end), None) or self._between_characters(start, end)

    def _breaks(self, low: int, high: int) -> Iterator[int]:
        """Places after `low` and up to `high`, best first."""
        following = range(bisect_right(self._block_starts, high) - 1, bisect_right(self._block_starts, low) - 1, -1)
        free = [index for index in following if not _introduces(self._blocks[index - 1])]
        yield from (self._block_starts[index] for index in free if self._blocks[index].gap)
        yield from (self._block_starts[index] for index in free)
        inside_spans = []
        for pattern in _BREAKS:
            for match in reversed(list(pattern.finditer(self.text, low, high))):
                owner, span = self._leaves[self._leaf_at(match.start())]
                block = self._blocks[owner]
                in_header = isinstance(block, Code) and match.end() <= self._block_starts[owner] + len(block.header)
                if span.code or span.href or in_header or _introduces(block):
                    inside_spans.append(match.end())
                else:
                    yield match.end()
        yield from (self._block_starts[index] for index in following)
        yield from inside_spans

    def _between_characters(self, start: int, end: int) -> int:
        """Keep an accent with its letter, and the pieces of an emoji together."""
        for place in range(end, max(start, end - 32), -1):
            before, char = self.text[start:place], self.text[place]
            half_a_flag = (len(before) - len(before.rstrip(_FLAG_LETTERS))) % 2
            attached = unicodedata.category(char) in ("Mn", "Mc", "Me", "Cf", "Sk")
            if not (attached or half_a_flag or before.endswith("\u200d")):
                return place
        return end

    def _leaf_at(self, place: int) -> int:
        return bisect_right(self._leaf_starts, place) - 1

    def slice(self, start: int, end: int) -> list[Block]:
        blocks: list[Block] = []
        leaves = range(self._leaf_at(start), self._leaf_at(end - 1) + 1)
        for owner, indexes in groupby(leaves, lambda index: self._leaves[index][0]):
            spans = [self._clipped(index, start, end) for index in indexes]
            if not any(visible(span.text) for span in spans):
                continue
            block, skipped = self._blocks[owner], max(start - self._block_starts[owner], 0)
            if isinstance(block, Code):
                header = block.header if skipped >= len(block.header) else ""
                table = self._tables.get(owner)
                rows = table and _whole_rows(table, block, skipped, skipped + len(spans[0].text))
                blocks.append(rows or replace(block, text=header + spans[0].text.strip("\n")))
            else:
                blocks.append(replace(block, spans=tuple(spans), marker="" if skipped else block.marker))
        return blocks

    def _clipped(self, index: int, start: int, end: int) -> Span:
        (_, span), offset = self._leaves[index], self._leaf_starts[index]
        if start <= offset and offset + len(span.text) <= end:
            return span
        text = span.text[max(start - offset, 0) : end - offset]
        return replace(span, text=text) if visible(text) else Span(text)


def _whole_rows(table: Table, lines: Code, start: int, end: int) -> Table | None:
    """That stretch of the table's monospace as a table, if it is whole rows that can have their header."""
    text = lines.text
    if (start, end) == (0, len(text)):
        return table
    first = text.count("\n", 0, start) - 1 if start else 1
    stop = text.count("\n", 0, end) - 1 if end < len(text) else len(table.rows)
    opens = not start or (text[start - 1] == "\n" and lines.header)
    closes = end == len(text) or text[end - 1] == "\n"
    return (
        replace(table, rows=(table.rows[0], *table.rows[first:stop])) if opens and closes and 0 < first < stop else None
    )


def _introduces(block: Block) -> bool:
    """Whether it belongs in one message with what follows it."""
    return isinstance(block, Prose) and (block.heading > 0 or block.spans[-1].text.endswith(":"))
