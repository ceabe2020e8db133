"""Markdown, kept as it is written. The parser says where its blocks start, and what is a heading, a link or code."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .chunk import Chunk
from .front_matter import take_front_matter
from .job import Job
from .packing import HEADER_CHARACTERS, Block, Mark, pack, urls_in

_PARSER = MarkdownIt("commonmark").enable("table")
_STARTS = ("heading_open", "paragraph_open", "fence", "code_block", "html_block", "tr_open")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]*+)[^\[\]\n]*+\]\]")
_ANCHOR = re.compile(r"""<!--.*?(?:-->|\Z)|<a\s(?:[^<>]*?\s)?href\s*=\s*("[^"<]*"|'[^'<]*'|[^\s<>]+)""", re.I | re.S)
_TAG = re.compile(r"(?<![^\s(,])#(\w[\w/-]*)")
_NO_TAG = re.compile(r"[\d/_-]+|(?=.*\d)(?:[0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.I)
"""An issue's number, or a colour."""


def read(job: Job) -> Iterator[Chunk]:
    stated, body = take_front_matter(job.text(), job.remarks)
    found = [block for block in blocks(body) if block.text] or [Block("")]
    found[0] = replace(found[0], text=stated.text + found[0].text)
    first = next((block for block in found if block.level), None)
    shared = job.document("markdown", stated.title or (first.heading if first and first.level == 1 else ""))
    shared = replace(shared, authors=stated.authors, date=stated.date, tags=stated.tags)
    return pack(found, replace(shared, address=job.url or stated.address))


def blocks(text: str) -> Iterator[Block]:
    """They add up to the text."""
    lines = text.split("\n")
    tokens = _PARSER.parse(text)
    block, start, header = Block(""), 0, ""
    links: list[Mark] = []
    tags: list[Mark] = []
    for index, token in enumerate(tokens):
        if token.type in _STARTS and token.map:
            line = token.map[0]
            yield replace(block, text="".join(f"{each}\n" for each in lines[start:line]), links=links, tags=tags)
            block, start, links, tags = Block(""), line, [], []
            if token.type == "heading_open" and not token.level:
                block = Block("", int(token.tag[1]), _words(tokens[index + 1].children or ()))
            elif token.type == "tr_open" and tokens[index - 1].type == "thead_open":
                header = f"{lines[line]}\n{lines[line + 1]}\n"
            elif token.type == "tr_open" and len(header) <= HEADER_CHARACTERS:
                block = Block("", header=header)
        elif token.type == "inline":
            _mark(token.children or (), links, tags)
        if token.type == "html_block":
            links += _anchors(token.content)
    yield replace(block, text="\n".join(lines[start:]), links=links, tags=tags)


def _words(tokens: Sequence[Token]) -> str:
    return "".join(
        token.content or " " * (token.type == "softbreak") for token in tokens if token.type != "html_inline"
    )


def _mark(tokens: Sequence[Token], links: list[Mark], tags: list[Mark]) -> None:
    is_label = False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            is_label = token.type == "link_open"
            links += _link(str(token.attrs.get("href", "")))
        elif token.type == "html_inline":
            links += _anchors(token.content)
        elif token.type == "text" and not is_label:
            links += [(url, url) for url in urls_in(token.content)]
            links += [(found[0], found[1].strip()) for found in _WIKI_LINK.finditer(token.content)]
            names = _TAG.findall(_WIKI_LINK.sub("", token.content))
            tags += [(f"#{name}", name) for name in names if not _NO_TAG.fullmatch(name)]


def _anchors(markup: str) -> list[Mark]:
    return [mark for target in _ANCHOR.findall(markup) for mark in _link(html.unescape(target.strip("\"' ")))]


def _link(target: str) -> list[Mark]:
    if not target or target.startswith(("#", "data:")):
        return []
    if "://" not in target:
        # The parser escapes what a URL may not hold, but a path should name its file. Bare, #, ? and % would be syntax.
        target = unquote(re.sub(r"(?i)%(23|3F|25)", r"%25\1", target))
    return [(target, target)]
