# mypy: disable-error-code="import-not-found,import-untyped"
"""What a tagged PDF says about its own structure. pdfium shows that only page by page, so pdfminer reads it."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pdfminer.pdfdocument import PDFDocument
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import resolve1

MAX_ELEMENTS = 60_000
"""A file with more is read as if it had no tags."""
_PARAGRAPHS = {"P", "LI", "BibEntry", "Caption", "Note", "FENote", "TOCI"}


@dataclass(frozen=True)
class Tag:
    role: Literal["loose", "paragraph", "heading", "cell", "code", "contents", "figure"] = "loose"
    block: int = 0
    """The same throughout one paragraph, heading or table row."""
    cell: int = 0
    level: int = 0
    item: bool = False
    """It is an item of a list, whose number and text are one paragraph."""
    mark: bool = False
    """It is the number of a footnote or of an item."""


Tags = dict[int, dict[int, Tag]]
"""By the page's index, then by the number of the marked content."""


def tags_of(path: Path, pages: int) -> Tags:
    # Tags are only a help, and pdfminer meets odd ones with errors of every kind.
    with suppress(Exception), path.open("rb") as file:
        document = PDFDocument(PDFParser(file))
        if root := resolve1(document.catalog.get("StructTreeRoot")):
            found = itertools.islice(PDFPage.create_pages(document), pages)
            return _walk(root, {page.pageid: index for index, page in enumerate(found)})
    return {}


def _walk(root: Any, pages: dict[int, int]) -> Tags:
    roles = resolve1(root.get("RoleMap")) or {}
    tags: Tags = {}
    waiting: list[tuple[Any, Tag, int]] = [(root.get("K"), Tag(), -1)]
    for number in range(1, MAX_ELEMENTS):
        if not waiting:
            return tags
        node, tag, page = waiting.pop()
        node = resolve1(node)
        if isinstance(node, int):
            tags.setdefault(page, {})[node] = tag
        elif isinstance(node, list):
            waiting += [(child, tag, page) for child in node]
        elif isinstance(node, dict):
            page = pages.get(node["Pg"].objid, -1) if "Pg" in node else page
            if "S" in node:
                name = resolve1(node["S"]).name
                tag = _within(tag, resolve1(roles[name]).name if name in roles else name, name, number)
            waiting.append((node.get("MCID", node.get("K")), tag, page))
    return {}


def _within(outer: Tag, role: str, name: str, number: int) -> Tag:
    if role == "TR":
        return Tag("cell", number)
    if role in ("TD", "TH"):
        return replace(outer, cell=number)
    if role == "Figure":
        return Tag("figure")
    if role == "TOC" or outer.role == "contents":
        return Tag("contents")
    if role == "Lbl":
        return replace(outer, mark=True)
    if outer.role in ("cell", "code", "heading"):
        return outer
    if (level := re.fullmatch(r"H(\d?)", role)) or name == "Title":
        return Tag("heading", number, level=int(level[1] or 1) if level else 1)
    if role == "Code" and outer.role != "paragraph":
        return Tag("code")
    if role in _PARAGRAPHS and (role != "P" or not outer.item):
        return Tag("paragraph", number, item=role in ("LI", "BibEntry"))
    return outer
