# mypy: disable-error-code="import-not-found,import-untyped"
"""The ledger's sources, worded by a CSL processor."""

import json
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

from citeproc import Citation, CitationItem, CitationStylesBibliography, CitationStylesStyle
from citeproc.source.json import CiteProcJSON

from skills.kit.documents.inline import printable
from skills.kit.documents.tree import DocumentError, Span, Text

SOURCES = Path("/mnt/user-data/workspace/.hartline/sources.json")
Item = dict[str, Any]
"""A source as CSL-JSON."""

# The processor's HTML would mix its tags with a title's. No title holds a control character.
_ITALIC = "\x01"
_FORMATTER = SimpleNamespace(preformat=str, Italic=lambda text: f"{_ITALIC}{text}{_ITALIC}")
_SUFFIXES = ["".join(letters) for count in (1, 2) for letters in product(ascii_lowercase, repeat=count)]


@dataclass(frozen=True)
class Cited:
    who: Text
    """The authors, or the start of the title."""
    in_prose: Text
    mark: str
    """The year with its letter, or the number."""
    entry: Text


def read_sources() -> dict[str, Item]:
    if not SOURCES.exists():
        return {}
    try:
        items = json.loads(SOURCES.read_text(encoding="utf-8"), object_hook=_cleaned)
        return {item["id"]: _completed(item) for item in items}
    except (ValueError, TypeError, KeyError) as error:
        raise DocumentError(f"{SOURCES} is damaged. Fetch any source again, which rewrites it.") from error


def issued(item: Item) -> list[int]:
    return list(item.get("issued", {}).get("date-parts", [[]])[0])


def word(items: list[Item], style: str) -> dict[str, Cited]:
    """Takes the items in order of first citation, and gives them by id in the order of the reference list."""
    labels = {item["id"]: label for item, (label, _) in zip(items, _process(items, "apa"), strict=True)}
    if style == "apa":
        items = _lettered(sorted(items, key=_alphabetical), labels)
    cited = {}
    for item, (label, entry) in zip(items, _process(items, style), strict=True):
        who, mark = labels[item["id"]].rpartition(", ")[0], label.rpartition(", ")[2]
        address = f"https://doi.org/{quote(item['DOI'], safe='/():;')}" if "DOI" in item else item.get("URL", "")
        # The processor adds a full stop even after a question mark, or after one in italics.
        entry = re.sub(rf"([.?!。]{_ITALIC}?)\.(?= |$)", r"\1", entry.strip())
        link = [Span(" "), Span(address, link=address if address.startswith("http") else "")] if address else []
        pair = [name["family"] for name in item.get("author", ())]
        in_prose = " and ".join(pair) if len(pair) == 2 else who
        cited[item["id"]] = Cited(_spans(who), _spans(in_prose), mark, [*_spans(entry), *link])
    return cited


def _process(items: list[Item], style: str) -> list[tuple[str, str]]:
    rules = CitationStylesStyle(str(Path(__file__).with_name(f"{style}.csl")), validate=False)
    processor = CitationStylesBibliography(rules, CiteProcJSON(items), _FORMATTER)
    citations = [Citation([CitationItem(item["id"])]) for item in items]
    for citation in citations:
        processor.register(citation)
    labels = [str(processor.cite(citation, None)) for citation in citations]
    return list(zip(labels, map(str, processor.bibliography()), strict=True))


def _lettered(items: list[Item], labels: dict[str, str]) -> list[Item]:
    """citeproc-py does not itself tell apart citations that read the same."""
    alike = defaultdict(list)
    for item in items:
        alike[labels[item["id"]]].append(item["id"])
    letters = {key: letter for keys in alike.values() if keys[1:] for key, letter in zip(keys, _SUFFIXES, strict=False)}
    return [item | {"year-suffix": letters[item["id"]]} if item["id"] in letters else item for item in items]


def _alphabetical(item: Item) -> tuple[list[str], list[int], str]:
    """citeproc-py would sort É after Z."""

    def folded(text: str) -> str:
        letters = re.sub(r"[^\w ]", "", unicodedata.normalize("NFKD", text).casefold())
        return re.sub(r"^(the|an?) ", "", letters)

    names = [folded(f"{name['family']}  {name.get('given', '')}") for name in item.get("author", ())]
    return names or [folded(item["title"])], issued(item)[:1], folded(item["title"])


def _cleaned(fields: Item) -> Item:
    tidy = {key: " ".join(printable(it).split()) if isinstance(it, str) else it for key, it in fields.items()}
    return {key: value for key, value in tidy.items() if value}


def _completed(item: Item) -> Item:
    item.setdefault("title", item.get("URL", "Untitled"))
    words = re.split(r": | [|–—-] ", item["title"])[0].split()
    item["title-short"] = " ".join(words if len(words) <= 8 else words[:5]).rstrip(",;")
    if names := [_name(name) for name in item.pop("author", ()) if name]:
        item["author"] = names
    if [name["family"] for name in names] == [item.get("container-title")]:
        del item["container-title"]
    if "DOI" in item:
        item["DOI"] = re.sub(r"^(https?://(dx\.)?doi\.org/|doi:)", "", item["DOI"])
    if genre := {"article": "Preprint", "dataset": "Data set"}.get(item["type"]):
        item["genre"] = genre
    if "URL" not in item and "DOI" not in item:
        item["genre"] = "Attached file"
    if (date := issued(item))[1:] and not 1 <= date[1] <= 12:
        item["issued"] = {"date-parts": [date[:1]]}
    return item


def _name(name: Item) -> Item:
    family, given = name.get("family", name.get("literal", "")), name.get("given", "")
    if not (family and given):
        return {"family": family + given}
    if given.lower() == given.upper():
        # A script without capitals has no initials, and a suffix is given whole.
        return {"family": family, "suffix": given}
    if re.fullmatch(r"(Inc|Ltd|LLC|GmbH)\.?", given):
        return {"family": f"{family}, {given}"}
    # The processor makes initials of capitals only.
    return {"family": family, "given": re.sub(r"(?<![^ -])\w", lambda first: first[0].upper(), given)}


def _spans(marked: str) -> Text:
    return [Span(part, italic=bool(at % 2)) for at, part in enumerate(marked.split(_ITALIC)) if part]
