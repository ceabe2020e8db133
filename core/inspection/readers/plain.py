"""Plain text, tables of delimited text, JSON, and files of any other type."""

import csv
import io
import json
import re
from pathlib import Path, PurePosixPath

from core.inspection.readers.contents import TEXT_CHARACTERS, Contents, Unreadable, counted
from core.inspection.readers.prose import MARKER, could_be_heading, starts_reference

JSON_BYTES = 16 * 2**20
"""A longer file is not parsed."""
_WRAPPED_CHARACTERS = 60
_SIGNATURES = {
    ".doc .xls .ppt": (b"\xd0\xcf\x11\xe0",),
    ".odt .ods .odp .epub .jar": (b"PK",),
    ".gz": (b"\x1f\x8b",),
    ".parquet": (b"PAR1",),
    ".rtf": (b"{\\rtf",),
}


def text_of(path: Path, contents: Contents, limit: int = TEXT_CHARACTERS) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(limit)
        contents.cut |= bool(file.read(1))
    if not is_text(text):
        raise Unreadable("it does not hold UTF-8 text")
    return text


def is_text(decoded: str) -> bool:
    return "\0" not in decoded and decoded.count("\ufffd") <= len(decoded) / 10


def read_prose(path: Path, contents: Contents) -> str:
    text = text_of(path, contents)
    for block in re.split(r"\n\s*\n", text):
        lines = [line.strip() for line in block.splitlines() if line.strip()]
        underlines = [line for line in lines[:3] if re.fullmatch(r"[=~*-]{3,}", line)]
        lines = [line for line in lines if line not in underlines]
        if lines and (level := _level(lines[0], underlines, alone=len(lines) == 1)):
            contents.heading(lines.pop(0).strip("#:"), level)
        paragraph: list[str] = []
        for line in lines:
            last = paragraph[-1] if paragraph else ""
            if len(last) < _WRAPPED_CHARACTERS or MARKER.match(line) or starts_reference(last, line):
                contents.line(" ".join(paragraph))
                paragraph = []
            paragraph.append(line)
        contents.line(" ".join(paragraph))
    return f"text, {counted(len(text.split()), 'word')}"


def _level(line: str, underlines: list[str], *, alone: bool) -> int:
    if hashes := re.match(r"(#{1,6}) ", line):
        return len(hashes[1])
    if not could_be_heading(line):
        return 0
    if underlines:
        return 1 if underlines[0].startswith("=") else 2
    few = len(line.split()) <= (6 if alone else 3) and line.lstrip("0123456789. ")[:1].isupper()
    return 2 if line.isupper() or (few and not re.search(r"[,:]\s|\d$", line)) else 0


def read_table(path: Path, contents: Contents) -> str:
    text = text_of(path, contents)
    first = text.partition("\n")[0]
    delimiter = "\t" if contents.name.lower().endswith(".tsv") else max(",;\t", key=first.count)
    rows = 0
    try:
        for cells in csv.reader(io.StringIO(text), delimiter=delimiter):
            rows += bool(cells)
            contents.row(cells)
    except csv.Error as error:
        raise Unreadable(f"it does not open as a table: {error}") from None
    return f"table, {'over ' * contents.cut}{counted(rows, 'row')}"


def read_json(path: Path, contents: Contents) -> str:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    contents.verbatim(text_of(path, contents).strip())
    if path.stat().st_size > JSON_BYTES:
        return "JSON, too long to be checked"
    try:
        json.loads(path.read_bytes(), parse_constant=refuse)
    except ValueError as error:
        raise Unreadable(f"it is not valid JSON: {error}") from None
    return "JSON"


def read_other(path: Path, contents: Contents) -> str:
    suffix = PurePosixPath(contents.name).suffix.lower()
    with path.open("rb") as file:
        start = file.read(16)
    for suffixes, signatures in _SIGNATURES.items():
        if suffix in suffixes.split() and not start.startswith(signatures):
            raise Unreadable(f"its name ends in {suffix}, but it is not such a file")
    try:
        text = text_of(path, contents)
    except Unreadable:
        contents.cut = False
        return f"binary, {counted(path.stat().st_size, 'byte')}"
    contents.verbatim(text.rstrip())
    return f"text, {counted(len(text.splitlines()), 'line')}"
