"""Markdown to the tree."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, repeat, takewhile

from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from adapters.markdown.syntax import PARSER, affordable
from adapters.markdown.tables import cell_text, tabulated
from adapters.markdown.tree import BULLET, Block, Cell, Code, Mark, Prose, Span, merged, visible

NOTHING_TO_SHOW = "(empty message)"
RULE = "─" * 12
MOST_ADDRESS_CHARACTERS = 1_000_000
"""In all. A short text can refer to one long address thousands of times."""

_MARKS = {"strong": Mark.BOLD, "em": Mark.ITALIC, "s": Mark.STRIKE}
_LINKABLE = re.compile(r"https?://[^/?#]|mailto:.", re.IGNORECASE)
_LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{1,20}(?!\S)")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_SPACES = re.compile(r"\s+")
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def parse(markdown: str, effort: int = 1) -> list[Block]:
    """Blank text gives no blocks. Any other text gives something to see. `effort` multiplies the bounds on parsing."""
    if not markdown.strip():
        return []
    source = _normalised(markdown)
    end = affordable(source, effort)
    blocks = _Reader(source[:end], effort).read()
    if rest := source[end:].strip("\n"):
        blocks.append(Prose((Span(rest),), gap=False))
    return blocks or [Prose((Span(source.strip() if visible(source) else NOTHING_TO_SHOW),))]


def parses_whole(markdown: str, effort: int) -> bool:
    source = _normalised(markdown)
    return affordable(source, effort) == len(source)


def _normalised(markdown: str) -> str:
    return _UNSENDABLE.sub("\ufffd", markdown).replace("\r\n", "\n").replace("\r", "\n")


@dataclass
class _Item:
    """A list item whose marker still waits for some text."""

    marker: str
    gap: bool


class _Reader:
    """One pass over markdown-it's flat list of tokens."""

    def __init__(self, source: str, effort: int) -> None:
        self._tokens = iter(PARSER.parse(source, {"effort": effort}))
        self._lines = source.split("\n")
        self._blocks: list[Block] = []
        self._lists: list[Iterator[str]] = []
        self._item: _Item | None = None
        self._quotes = 0
        self._quote_depth = 0
        self._address_characters = 0

    def read(self) -> list[Block]:
        for token in self._tokens:
            match token.type:
                case "bullet_list_open":
                    self._flush_item()
                    self._lists.append(repeat(BULLET))
                case "ordered_list_open":
                    self._flush_item()
                    self._lists.append(f"{number}." for number in count(int(token.attrs.get("start", 1))))
                case "bullet_list_close" | "ordered_list_close":
                    self._lists.pop()
                case "list_item_open":
                    self._item = _Item(next(self._lists[-1]), self._gap(token))
                case "list_item_close":
                    self._flush_item()
                case "blockquote_open" | "blockquote_close":
                    self._quotes += not self._quote_depth
                    self._quote_depth += token.nesting
                case "paragraph_open":
                    self._prose(self._spans(next(self._tokens)), self._gap(token))
                case "heading_open":
                    spans = map(_on_one_line, self._spans(next(self._tokens)))
                    self._prose(spans, self._gap(token), heading=int(token.tag[1]))
                case "html_block":
                    self._prose([Span(token.content.rstrip())], self._gap(token))
                case "hr":
                    self._prose([Span(RULE)], self._gap(token))
                case "fence" | "code_block":
                    language = _LANGUAGE.match(token.info.strip())
                    self._code(Code(token.content.strip("\n"), self._gap(token), language[0] if language else ""))
                case "table_open":
                    self._table(token)
        return self._blocks

    def _gap(self, token: Token) -> bool:
        """Blank lines are kept where the writer put them."""
        return bool(token.map and token.map[0] and not self._lines[token.map[0] - 1].strip("> \t"))

    def _prose(self, spans: Iterable[Span], gap: bool, heading: int = 0) -> None:
        row = merged(spans)
        if any(visible(span.text) for span in row):
            item, self._item = self._item or _Item("", gap), None
            quote = self._quotes if self._quote_depth else 0
            self._blocks.append(Prose(row, item.gap, heading, quote, len(self._lists), item.marker))

    def _code(self, block: Code) -> None:
        if visible(block.text):
            self._flush_item()
            self._blocks.append(block)

    def _flush_item(self) -> None:
        """Give a line of its own to the marker of an item that does not start with text."""
        if item := self._item:
            self._item = None
            quote = self._quotes if self._quote_depth else 0
            self._blocks.append(Prose((Span(item.marker),), item.gap, quote=quote, depth=len(self._lists) - 1))

    def _table(self, opening: Token) -> None:
        rows: list[list[Cell]] = []
        alignments: list[str] = []
        for token in takewhile(lambda token: token.type != "table_close", self._tokens):
            match token.type:
                case "tr_open":
                    rows.append([])
                    line = self._lines[token.map[0]] if token.map else ""
                case "tr_close" if len(rows) > 1:
                    rows[-1][-1] += _surplus(line, len(alignments))
                case "th_open":
                    alignments.append(str(token.attrs.get("style", "left")).removeprefix("text-align:"))
                case "inline":
                    rows[-1].append(self._cell(token))
        if any(visible(cell_text(cell)) for row in rows for cell in row):
            self._flush_item()
            self._blocks.append(tabulated(rows, alignments, self._gap(opening)))

    def _cell(self, inline: Token) -> Cell:
        """On one line. Models write <br> in cells, as Markdown has no line break there."""
        for child in inline.children or ():
            if child.type == "html_inline" and _LINE_BREAK.fullmatch(child.content):
                child.content = " "
        return tuple(replace(span, text=_SPACES.sub(" ", span.text)) for span in merged(self._spans(inline)))

    def _spans(self, inline: Token) -> Iterator[Span]:
        return self._inline(iter(inline.children or ()), frozenset())

    def _inline(self, tokens: Iterator[Token], inherited: frozenset[Mark]) -> Iterator[Span]:
        """Read to the end, or to the end of the link that the tokens are in."""
        marks = inherited
        opened = Counter(inherited)
        for token in tokens:
            match token.type:
                case "link_close":
                    return
                case "link_open":
                    yield self._link(list(self._inline(tokens, marks)), str(token.attrs["href"]), marks)
                case "image":
                    alt = list(self._inline(iter(token.children or ()), marks))
                    yield self._link(alt, str(token.attrs["src"]), marks)
                case "softbreak" | "hardbreak":
                    yield Span("\n", marks)
                case "code_inline":
                    yield Span(token.content, marks, code=visible(token.content))
                case _ if token.tag in _MARKS:
                    opened[_MARKS[token.tag]] += token.nesting
                    marks = frozenset(+opened)
                case _ if token.content:
                    yield Span(token.content, marks)

    def _link(self, label: list[Span], href: str, marks: frozenset[Mark]) -> Span:
        """One span, with the marks that the whole label shares: no chat styles the inside of a link reliably."""
        text = "".join(span.text for span in label).replace("\n", " ")
        marks = frozenset.intersection(*(span.marks for span in label)) if label else marks
        if self._address_characters > MOST_ADDRESS_CHARACTERS:
            return Span(text, marks)
        self._address_characters += len(href)
        if _LINKABLE.match(href):
            return Span(text if visible(text) else href, marks, href=href)
        return Span(text if visible(text) or href.startswith("data:") else href, marks)


def _surplus(line: str, columns: int) -> Cell:
    """The cells past the last column, which Markdown drops. Most often a cell held a bar that was not escaped."""
    cells = escapedSplit(line.lstrip("> \t").removeprefix("|"))[columns:]
    return tuple(Span(f" | {' '.join(cell.split())}") for cell in cells if cell.strip())


def _on_one_line(span: Span) -> Span:
    return replace(span, text=span.text.replace("\n", " "))
