# mypy: disable-error-code="import-not-found,import-untyped"
"""A file's cells. Its content says what format it has, since exports are often misnamed."""

import csv
import functools
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from skills.kit.tables.records import Cell, Grid, Options, Remark, Row, Unreadable, quoted

FILE_BYTES = 100 * 2**20
GLANCE_CELLS = 1_000_000
"""A read that is limited in rows also ends here. A cell takes some microseconds."""
SEPARATORS = "\t;|,"
"""Of two that fit equally well, the first is less likely to be part of a value."""
SAMPLE_LINES = 60
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b")) | dict.fromkeys(map(ord, "\xa0\u202f"), " ")


def read_grids(path: Path, options: Options, limit: int | None) -> list[Grid]:
    too_large = path.stat().st_size > FILE_BYTES
    if too_large and limit is None:
        raise Unreadable(f"it is larger than {FILE_BYTES >> 20} MB. Read it in parts, with pandas")
    with path.open("rb") as file:
        data = file.read(FILE_BYTES) + file.readline(FILE_BYTES)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from skills.kit.tables.workbooks import read_sheets

        return [Grid(rows, name, cut=cut) for name, cells in read_sheets(path) for rows, cut in [_rows(cells, limit)]]
    text, remarks = _decoded(data, options.encoding) if data else ("", ())
    del data
    if not text.strip():
        raise Unreadable("it is empty")
    if text.count("\0", 0, 4000) > len(text[:4000]) / 4 or re.match(
        r"%PDF|.PNG|\s*<(\?xml|!doc|html|table)", text, re.I
    ):
        raise Unreadable("it is not CSV, JSON or an Excel workbook. Save it as “CSV UTF-8” or .xlsx")
    if re.match(r'\s*(\[\s*[\[\]{]|\{\s*["}])', text):
        return _records(text, remarks)
    grid = _delimited(text, options.separator, remarks, limit)
    return [replace(grid, cut=grid.cut or too_large)]


def _decoded(data: bytes, encoding: str | None) -> tuple[str, tuple[Remark, ...]]:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), ()
        except (LookupError, UnicodeDecodeError) as error:
            raise Unreadable(f"it cannot be read with encoding={encoding!r} ({error})") from None
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if used.startswith("utf") or not (word := re.search(r"\w{0,20}[^\0-\x7f]+\w*", text)):
        return text, ()
    remark = f"the text is not UTF-8, so I read it as {used}, which gives {quoted(word[0])}"
    return text, (Remark("note", remark, 'If that is garbled, pass another, such as encoding="cp932" or "cp1251".'),)


def _rows(lines: Iterable[Sequence[Cell]], limit: int | None) -> tuple[list[Row], bool]:
    rows: list[Row] = []
    count = 0
    for number, line in enumerate(lines, 1):
        cells = [_tidy(cell) if isinstance(cell, str) else cell for cell in line]
        if cells.count("") < len(cells):
            if limit is not None and (len(rows) > limit or count > GLANCE_CELLS):
                return rows, True
            rows.append(Row(number, cells))
            count += len(cells)
    return rows, False


@functools.lru_cache(2**16)
def _tidy(text: str) -> str:
    """The cache also makes equal cells share their memory."""
    if text.startswith('="') and text.count('"') == 2 and text.endswith('"'):
        # How exports keep Excel from dropping leading zeros.
        text = text[2:-1]
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.strip()


def _delimited(text: str, separator: str | None, remarks: tuple[Remark, ...], limit: int | None) -> Grid:
    if stated := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        text, separator = text[stated.end() :], separator or stated[1]
    lines = functools.partial(io.TextIOWrapper, encoding="utf-8")
    data = text.encode()
    separator = separator or _separator(
        [line for line in islice(lines(io.BytesIO(data)), SAMPLE_LINES) if line.strip()]
    )
    csv.field_size_limit(FILE_BYTES)
    reader = csv.reader(lines(io.BytesIO(data)), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows, cut = _rows(reader, limit)
    except csv.Error as error:
        raise Unreadable(f"a quotation mark is unmatched, in or before line {reader.line_num} ({error})") from None
    if separator != ",":
        remarks += (Remark("detail", f"the separator is {separator!r}"),)
    return Grid(rows, separator=separator, cut=cut, remarks=remarks)


def _separator(lines: list[str]) -> str:
    """The true one splits the most rows alike."""

    def regularity(mark: str) -> int:
        widths = [len(row) for row in csv.reader(lines, delimiter=mark, skipinitialspace=True)]
        split = Counter(width for width in widths if width > 1)
        return split.total() + max(split.values(), default=0)

    best = max(SEPARATORS, key=regularity)
    return best if regularity(best) else ","


def _records(text: str, remarks: tuple[Remark, ...]) -> list[Grid]:
    try:
        one_per_line = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
        content = [json.loads(line) for line in text.split("\n") if line.strip()] if one_per_line else json.loads(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"its JSON is broken ({error})") from None
    except (RecursionError, ValueError):
        raise Unreadable("its JSON is nested too deeply, or holds a number that is too long") from None
    members = content if isinstance(content, dict) else {"": content}
    lists = {key: items for key, items in members.items() if isinstance(items, list) and items}
    grids = []
    for key, items in lists.items():
        if all(isinstance(item, dict) for item in items):
            flat = [dict(_fields(item)) for item in items]
            names = list(dict.fromkeys(name for item in flat for name in item))
            lines: list[Sequence[Cell]] = [names, *([item.get(name, "") for name in names] for item in flat)]
            grids.append(Grid(_rows(lines, None)[0], key, records=True, remarks=remarks))
    if not grids:
        raise Unreadable('its JSON holds no list of records, such as [{"region": "north"}]. Read it with json.load')
    return grids


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    """pandas would flatten these too, but would round long ids in a column with gaps."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, json.dumps(value, ensure_ascii=False)
        elif value is not None and value == value:
            yield prefix + name, value
        else:
            yield prefix + name, ""
