# mypy: disable-error-code="import-not-found,import-untyped"
"""How two files differ. Usage: difference.py DELIVERED REPLAYED. It prints one JSON object."""

import io
import json
import re
import sys
import zipfile
from itertools import zip_longest
from pathlib import Path

MOST_UNPACKED = 500 * 2**20
MOST_DEPTH = 3
MOST_PAGES = 200
NAMED = 3

_OFFICE_TIMES = re.compile(rb"<(dcterms:created|dcterms:modified)\b[^>]*>[^<]*</\1>")
# A PDF's identifiers are made from its date.
_PDF_TIMES = re.compile(
    rb"/(?:CreationDate|ModDate)\s*\(D:[^)]*\)"
    rb"|/ID\s*\[\s*(?:(?:<[0-9A-Fa-f]*>|\([^)]*\))\s*){2}\]"
    rb"|<(xmp:(?:Create|Modify|Metadata)Date|xmpMM:(?:Instance|Document)ID|stEvt:(?:when|instanceID))>[^<]*</\1>"
)
# Matplotlib dates an SVG, and gives its parts random names.
_SVG_DATE = re.compile(rb"<dc:date>[^<]*</dc:date>")
_SVG_ID = re.compile(rb'(?:(?<=id=")|(?<=href="#)|(?<=url\(#))\w*[0-9a-f]{10}(?=[")])')


def difference(old: bytes, new: bytes, name: str = "", depth: int = 0) -> str:
    """Empty if nothing differs but timestamps and generated ids."""
    if old == new:
        return ""
    if old.startswith(b"%PDF-") and new.startswith(b"%PDF-"):
        return "" if _PDF_TIMES.sub(b"", old) == _PDF_TIMES.sub(b"", new) else _pages(old, new)
    if old.startswith(b"PK") and depth < MOST_DEPTH and all(zipfile.is_zipfile(io.BytesIO(one)) for one in (old, new)):
        return _members(old, new, depth)
    if name == "docProps/core.xml" and _OFFICE_TIMES.sub(b"", old) == _OFFICE_TIMES.sub(b"", new):
        return ""
    if b"<svg" in old[:1000]:
        old, new = _steady(old), _steady(new)
    return "" if old == new else _lines(old, new)


def _steady(svg: bytes) -> bytes:
    numbers: dict[bytes, int] = {}
    return _SVG_ID.sub(lambda name: b"%d" % numbers.setdefault(name[0], len(numbers)), _SVG_DATE.sub(b"", svg))


def _members(old: bytes, new: bytes, depth: int) -> str:
    with zipfile.ZipFile(io.BytesIO(old)) as first, zipfile.ZipFile(io.BytesIO(new)) as second:
        if any(sum(member.file_size for member in each.infolist()) > MOST_UNPACKED for each in (first, second)):
            return "it is too large to unpack and compare"
        before, after = set(first.namelist()), set(second.namelist())
        if before != after:
            lists = ("it now lacks", before - after), ("it now also holds", after - before)
            return "; ".join(f"{words} {_some(sorted(names))}" for words, names in lists if names)
        found = {name: difference(first.read(name), second.read(name), name, depth + 1) for name in sorted(before)}
    if not (differing := [name for name, how in found.items() if how]):
        return ""
    name, *others = differing
    return f"in {name}, {found[name]}" + f"; also {_some(others)}" * bool(others)


def _pages(old: bytes, new: bytes) -> str:
    import pypdfium2

    first, second = pypdfium2.PdfDocument(old), pypdfium2.PdfDocument(new)
    if len(first) != len(second):
        return f"its number of pages was {len(first)} and is now {len(second)}"
    for index in range(min(len(first), MOST_PAGES)):
        pages = first[index], second[index]
        before, after = (page.get_textpage().get_text_bounded().encode(errors="replace") for page in pages)
        if before != after:
            return f"on page {index + 1}, {_lines(before, after)}"
        before, after = (bytes(page.render().buffer) for page in pages)
        if before != after:
            return f"page {index + 1} has the same text, but looks different"
    which = "its pages" if len(first) <= MOST_PAGES else f"its first {MOST_PAGES} pages"
    return f"{which} read and look the same, but more than its dates differs"


def _lines(old: bytes, new: bytes) -> str:
    try:
        first, second = old.decode().splitlines(keepends=True), new.decode().splitlines(keepends=True)
    except UnicodeDecodeError:
        return "the content differs"
    pairs = enumerate(zip_longest(first, second, fillvalue=""), 1)
    number, (before, after) = next((number, pair) for number, pair in pairs if pair[0] != pair[1])
    column = next(at for at, (one, other) in enumerate(zip_longest(before, after)) if one != other)
    start = max(column - 25, 0)
    before, after = ("…" * bool(start) + line[start : column + 35] for line in (before, after))
    if before.rstrip("\r\n") != after.rstrip("\r\n"):
        before, after = before.rstrip("\r\n"), after.rstrip("\r\n")
    return f"line {number} was {before!r} and is now {after!r}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)


if __name__ == "__main__":
    delivered, replayed = sys.argv[1:]
    print(json.dumps({"difference": difference(Path(delivered).read_bytes(), Path(replayed).read_bytes())}))
