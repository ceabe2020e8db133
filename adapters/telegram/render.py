"""Markdown as Telegram's HTML, and as a rich message where a message has a table.

A rich message has no switch for previews, so it holds no link, and Telegram is told to look for none in it.
"""

import html
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from adapters.markdown.layout import Layout, emboldened, plain
from adapters.markdown.overflow import WIDEST_NATIVE, abridge
from adapters.markdown.parse import parse
from adapters.markdown.split import RESERVED, Draft, apart_from_tables, split
from adapters.markdown.tables import around_tables
from adapters.markdown.tree import Block, Cell, Code, Mark, Prose, Span, Table, merged
from adapters.markdown.urls import URL
from core.adapter import COMMANDS
from core.messages import Document, Text

ROOM = 4096 - RESERVED
RAW_BYTES = 32_768 - RESERVED
ENTITIES = 100
RICH_BLOCKS = 500 - 1
"""The repeat mark needs one."""

_TAGS = {Mark.BOLD: "b", Mark.ITALIC: "i", Mark.STRIKE: "s"}
_TAG = re.compile(r"<[^>]*>")
_RICH_BLOCK = re.compile(r"<(?:p|pre|blockquote|table|tr)[ >]")
_WORD_JOINER = "\u2060"
_ADDRESS = r"\bhttps?://(?:[a-z0-9]+(?:-[a-z0-9]+)*\.){1,5}[a-z]{2,6}/[\w/.~%=&?#@+-]*"
# Telegram finds these by itself, except in code and in a well-formed web address. A mention notifies, and one tap on a
# command or an app link acts in the reader's name. Hartline's own commands stay tappable, for its help and notices,
# but for `run`, which is more often a path.
_SLASH = rf"(?<![\w/<>])/(?!(?:{'|'.join(name for name in COMMANDS if name != 'run')})(?![\w@]))"
_COMMAND = r"[A-Za-z0-9_]++(?![\w/<>])"
_LIVE = re.compile(rf"{_ADDRESS}|(?P<sign>(?<!\w)@(?=[A-Za-z0-9_])|{_SLASH}(?={_COMMAND})|(?i:tg|ton|tonsite):(?=//))")
_PATH = re.compile(rf"{URL.pattern}|(?P<path>(?<![^\s(])[~.]{{0,2}}{_SLASH}{_COMMAND}(?!@))")


def render(markdown: str) -> list[Text | Document]:
    """An answer as messages, and then as files whatever is too large for them."""
    blocks, documents = abridge(markdown, WIDEST_NATIVE)
    return [*_split(blocks), *documents]


def messages(markdown: str) -> list[Text]:
    """All of it as messages, however many that takes."""
    return _split(parse(markdown))


def _split(blocks: Sequence[Block]) -> list[Text]:
    """Prose with a link goes in a message without a table, where the link still works."""
    return [text for run in apart_from_tables(blocks, _has_link) for text in split(run, _draft, ROOM)]


def _has_link(block: Block) -> bool:
    return isinstance(block, Prose) and any(
        span.href or (not span.code and URL.search(span.text)) for span in block.spans
    )


def _draft(blocks: Sequence[Block]) -> Draft:
    body = Layout(_prose, _code, lambda text: f"<blockquote>{text}</blockquote>").write(blocks)
    [fallback] = _inert([Span(plain(blocks))])
    text = Text(body, fallback.text)
    shown = html.unescape(_TAG.sub("", body))
    entities = body.count("</") - body.count("</code></pre>")
    fullness = max(len(shown) / ROOM, len(text.plain) / ROOM, len(body.encode()) / RAW_BYTES, entities / ENTITIES)
    if not any(isinstance(block, Table) for block in blocks):
        return Draft(text, fullness)
    rich = "".join(_rich(blocks))
    return Draft(
        replace(text, rich=json.dumps({"html": rich, "skip_entity_detection": True})),
        max(fullness, len(rich.encode()) / RAW_BYTES, len(_RICH_BLOCK.findall(rich)) / RICH_BLOCKS),
    )


def _rich(blocks: Sequence[Block]) -> Iterator[str]:
    """As on the web, a line break and a row of spaces count as one space, except in a code block."""
    write = Layout(_prose, _code, quote=str, indent="\N{NO-BREAK SPACE}" * 4).write
    for piece in around_tables(blocks):
        if isinstance(piece, Table):
            yield _table(piece)
            continue
        for quote, run in groupby(piece, lambda block: block.quote if isinstance(block, Prose) else None):
            text, tag = write(list(run)), "blockquote" if quote else "p"
            yield text if quote is None else f"<{tag}>" + text.replace("\n", "<br>") + f"</{tag}>"


def _table(table: Table) -> str:
    rows = []
    for index, row in enumerate(table.rows):
        tag = "td" if index else "th"
        cells = zip(table.alignments, map(_cell, row), strict=True)
        rows.append("".join(f'<{tag} align="{alignment}">{text}</{tag}>' for alignment, text in cells))
    return f"<table bordered striped><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def _cell(cell: Cell) -> str:
    """An empty cell would not be drawn."""
    spans = [replace(span, text=span.written_out, href="") for span in cell]
    return "".join(map(_span, _inert(spans))) or "\N{NO-BREAK SPACE}"


def _inert(spans: Sequence[Span]) -> Iterator[Span]:
    """Put a word joiner after each live sign. Telegram looks for them across styles."""
    text = "".join(" " * len(span.text) if span.code else span.text for span in spans)
    places = {match.end() for match in _LIVE.finditer(text) if match["sign"]}
    start = 0
    for span in spans:
        characters = (char + _WORD_JOINER * (end in places) for end, char in enumerate(span.text, start + 1))
        yield replace(span, text="".join(characters)) if places else span
        start += len(span.text)


def _with_paths_as_code(span: Span) -> Iterator[Span]:
    """Telegram takes /tmp for a command. As code it is none, and is copied without an invisible character."""
    position = 0
    for match in () if span.code or span.href else _PATH.finditer(span.text):
        if match["path"]:
            yield replace(span, text=span.text[position : match.start()])
            yield Span(match[0], code=True)
            position = match.end()
    yield replace(span, text=span.text[position:])


def _code(block: Code) -> str:
    code = html.escape(block.text, quote=False)
    if block.language:
        return f'<pre><code class="language-{block.language}">{code}</code></pre>'
    return f"<pre>{code}</pre>"


def _prose(block: Prose) -> str:
    spans = merged(piece for span in merged(emboldened(block)) for piece in _with_paths_as_code(span))
    return "".join(map(_span, _inert(spans)))


def _span(span: Span) -> str:
    if span.code:
        # Code may not be inside bold, italic or struck text.
        return f"<code>{html.escape(span.text, quote=False)}</code>"
    text = html.escape(span.text, quote=False)
    if span.href:
        text = f'<a href="{html.escape(span.href)}">{text}</a>'
    for mark, tag in _TAGS.items():
        if mark in span.marks:
            text = f"<{tag}>{text}</{tag}>"
    return text
