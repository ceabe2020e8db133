"""Numbering the clauses of a formal document, and resolving references to them."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import takewhile

from skills.kit.documents.inline import CLAUSE_START
from skills.kit.documents.tree import (
    Block,
    Document,
    DocumentError,
    Heading,
    Listing,
    Paragraph,
    Span,
    Text,
    after,
    plain,
    substitute,
    texts,
)

_UNNUMBERED = re.compile(r"(background|recitals?|preamble|whereas):?", re.IGNORECASE)
_TYPED_HEADING = re.compile(
    r"(?:(?:article|section|clause) (\d+(?:\.\d+)*|[IVX]+)|(\d{1,2}(?:\.\d+)*|[IVX]+(?=\.)))[.:)]?\s+(?:[–—-] )?",
    re.IGNORECASE,
)
_TYPED = re.compile(r"(\d{1,2}(?:\.\d{1,2})+)\.?\s+(?=[^a-z%])")
_LETTER = re.compile(r"\(([a-z]|[ivx]{2,4})\)\s+")
_BY_NAME = re.compile(r"(?:\b([Cc]lauses?|[Ss]ections?) )?\[{1,2}#([^\]]+)\]{1,2}")
_NUMBER = r"\d{1,2}(?:\.\d{1,2})*(?!\d|\.\d|-\d)"
_BY_NUMBER = re.compile(
    rf"\b(clause|section|article)s? {_NUMBER}(?:(?:,|,? and|,? or| to| through) {_NUMBER})*+"
    r"(?!(?:\(\w+\))* of (?!this\b|the (?:agreement|policy)\b))",
    re.IGNORECASE,
)


class Clauses:
    def __init__(self) -> None:
        self._named: dict[str, list[str]] = defaultdict(list)
        self._typed: dict[str, str] = {}
        self._numbers: set[str] = set()

    def number(self, blocks: list[Block]) -> None:
        """Headings are 1 and 1.1. Paragraphs take the next level, unless one is all that its heading has."""
        blocks[:] = _with_lists([part for block in blocks for part in _split(block)])
        path: list[int] = []
        depth, count = 0, 0
        for at, block in enumerate(blocks):
            if isinstance(block, Heading):
                typed = _strip(block.text, _TYPED_HEADING)
                if block.level == 1 and _UNNUMBERED.fullmatch(plain(block.text)):
                    depth = 0
                elif block.level == 1 or depth:
                    depth = block.level
                    path = _next([count] if depth == 1 else path, depth)
                    count = path[0]
                    block.number = self._enter(path, typed, plain(block.text))
            elif isinstance(block, Paragraph) and depth:
                typed = _strip(block.text, _TYPED)
                alone = isinstance(blocks[at - 1], Heading) and not _more_follow(blocks[at + 1 :], depth)
                # Such as "in each case, promptly", after a list.
                if (alone and not typed) or (plain(block.text)[:1].islower() and not typed):
                    block.indented = True
                    self._name(_opening(block.text), ".".join(map(str, path[:depth])))
                else:
                    path = _next(path, depth + 1)
                    block.number = self._enter(path, typed, _opening(block.text))
            elif isinstance(block, Listing) and depth:
                block.indented = True
                _letter(block)

    def resolve(self, document: Document) -> None:
        for text in texts(document):
            text[:] = [replace(s, text=f"[{s.link}]", link="") if s.link.startswith("#") else s for s in text]
            if self._numbers:
                substitute(text, _BY_NUMBER, self._by_number)
            substitute(text, _BY_NAME, partial(self._by_name, text))

    def _enter(self, path: list[int], typed: str, name: str) -> str:
        number = ".".join(map(str, path))
        self._numbers.add(number)
        self._name(name, number)
        if typed:
            self._typed[typed] = number
        return number

    def _name(self, name: str, number: str) -> None:
        known = self._named[_key(name)] if _key(name) else [number]
        if not any(f"{number}.".startswith(f"{each}.") for each in known):
            known.append(number)

    def _by_name(self, text: Text, match: re.Match[str], span: Span) -> Text:
        numbers = self._named.get(_key(match[2]), [])
        if len(numbers) > 1:
            raise DocumentError(f"[#{match[2]}] could be clause {' or '.join(numbers)}. Rename one.", span.line)
        if not numbers:
            there = ", ".join(self._named) or "none"
            raise DocumentError(f"[#{match[2]}] names no clause. The names are: {there}.", span.line)
        before = plain(list(takewhile(lambda other: other is not span, text))) + match.string[: match.start()]
        opens = re.search(r"[.!?] $", before) or not before
        word = match[1] or ("Clause" if opens else "clause")
        return [replace(span, text=f"{word}\u00a0"), replace(span, text=numbers[0], clause=numbers[0])]

    def _by_number(self, match: re.Match[str], span: Span) -> Text:
        """A number that the writer typed follows its clause, if that was given another."""
        parts = []
        for at, part in enumerate(re.split(f"({_NUMBER})", match[0])):
            number = (self._typed.get(part) or (part if part in self._numbers else "")) if at % 2 else ""
            if at % 2 and not number and match[1].lower() == "clause":
                raise DocumentError(f"there is no clause {part}. Refer to a clause by name, as [#Term].", span.line)
            # "Section 3" may be a statute's, unless the writer numbered a clause so.
            ours = number and (match[1].lower() == "clause" or part in self._typed)
            parts.append(replace(span, text=number, clause=number) if ours else replace(span, text=part))
        return parts


def _next(path: list[int], depth: int) -> list[int]:
    padded = [*path, 0][:depth]
    return [*padded[:-1], padded[-1] + 1]


def _more_follow(blocks: list[Block], depth: int) -> bool:
    for block in blocks:
        if isinstance(block, Heading):
            return block.level > depth
        if isinstance(block, Paragraph) and not plain(block.text)[:1].islower():
            return True
    return False


def _key(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _opening(text: Text) -> str:
    return text[0].text if text and text[0].bold else ""


def _strip(text: Text, pattern: re.Pattern[str]) -> str:
    """Removes a typed number, and returns it."""
    if not (match := pattern.match(plain(text))):
        return ""
    text[:] = after(text, match.end())
    return next(filter(None, match.groups()))


def _split(block: Block) -> list[Block]:
    """Clauses that were typed on consecutive lines, or as a list, become paragraphs."""
    if isinstance(block, Listing):
        firsts = [item[0] if item else None for item in block.items]
        if all(isinstance(first, Paragraph) and _TYPED.match(plain(first.text)) for first in firsts):
            return [part for item in block.items for each in item for part in _split(each)]
    if not isinstance(block, Paragraph):
        return [block]
    parts: list[Text] = [[]]
    for at, span in enumerate(block.text):
        if span.text == "\n" and re.match(CLAUSE_START, plain(block.text[at + 1 : at + 4])):
            parts.append([])
        else:
            parts[-1].append(span)
    return [Paragraph(part) for part in parts if part]


def _with_lists(blocks: list[Block]) -> list[Block]:
    """Paragraphs that begin (a), (b) and (i) become lists."""
    result: list[Block] = []
    for block in blocks:
        if not isinstance(block, Paragraph) or not (mark := _strip(block.text, _LETTER)):
            result.append(block)
            continue
        if mark == "a" or not (result and isinstance(listing := result[-1], Listing) and listing.marker == "(a)"):
            roman = re.fullmatch("[ivx]+", mark)
            if not (roman and result and isinstance(listing := result[-1], Listing) and listing.marker == "(i)"):
                result.append(listing := Listing([], "(i)" if roman else "(a)", 1 if roman else ord(mark) - 96))
        elif re.fullmatch("[ivx]+", mark) and mark != chr(96 + listing.start + len(listing.items)):
            item = listing.items[-1]
            listing = item[-1] if isinstance(item[-1], Listing) else Listing([], "(i)")
            item[1:] = [listing]
        listing.items.append([block])
    return result


def _letter(listing: Listing, nested: bool = False) -> None:
    if listing.marker in ("-", "1."):
        listing.marker = "(i)" if nested else "(a)"
    for item in listing.items:
        if item and isinstance(item[0], Paragraph):
            _strip(item[0].text, _LETTER)
        for block in item:
            if isinstance(block, Listing):
                _letter(block, nested=not nested)
