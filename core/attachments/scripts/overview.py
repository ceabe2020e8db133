"""A table at a glance: what a plain read would get wrong, its first lines as they are, and its columns."""

from itertools import islice
from pathlib import Path

from skills.kit.tables import Options, Table, Unreadable, read_tables
from skills.kit.tables.describing import describe_columns, row_text

from .report import Excerpt, Refused, Report, counted
from .text import encoding_of

CSV_ROWS = 200_000
SHEET_ROWS = 20_000
SHEETS = 10
COLUMNS = 30
REMARKS = 12
FIRST_LINES = 5
"""From the header on."""
LINE_CHARACTERS = 240


def read(path: Path) -> Report:
    encoding, remark = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        lines = [line.rstrip("\n") for line in islice(file, 30)]
    try:
        table = read_tables(path, Options(encoding=encoding), CSV_ROWS)[0]
    except Unreadable as error:
        glance = "\n".join([_cut(f"It does not read as one table. {error}"), *_first(lines[:10])])
    else:
        glance = _overview(table, lines[: table.header + FIRST_LINES - 1])
    return Report(f"A table.{remark}", [Excerpt("At a glance", glance)])


def workbook(path: Path) -> tuple[int, int | None, list[Excerpt]]:
    """The number of sheets, the number of cells if all were read, and the sheets at a glance."""
    try:
        tables = read_tables(path, limit=SHEET_ROWS)
    except Unreadable:
        raise Refused("it seems to be damaged") from None
    excerpts = []
    for number, table in enumerate(tables[:SHEETS], 1):
        lines = [row_text(row) for row in table.top if row.number < table.header + FIRST_LINES]
        glance = _overview(table, lines) if lines else "It is empty."
        excerpts.append(Excerpt(f"Sheet {number} at a glance", f"Name: {table.sheet}\n{glance}"))
    if rest := tables[SHEETS:]:
        excerpts.append(Excerpt("The other sheets", ", ".join(table.sheet for table in rest[:100])))
    whole = not any(table.cut for table in tables)
    return len(tables), sum(table.frame.size for table in tables) if whole else None, excerpts


def _overview(table: Table, lines: list[str]) -> str:
    rows, columns = table.frame.shape
    if table.cut:
        size = f"{counted(columns, 'column')}. Only the first {rows:,} rows were looked at: check how it ends."
    else:
        size = f"{counted(rows, 'row')} of data, {counted(columns, 'column')}."
    parts = [size]
    for remark in sorted(table.remarks, key=lambda remark: remark.level != "doubt")[:REMARKS]:
        parts.append(_cut(f"Take care: {'' if remark.level == 'detail' else 'for this profile, '}{remark.text}."))
    parts += _first(lines)
    if rows >= FIRST_LINES and table.last:
        parts.append(f"The last row counted: {_cut(row_text(table.last))}")
    if rows:
        parts += ["Columns, once cleaned:", *map(_cut, describe_columns(table.frame.iloc[:, :COLUMNS]))]
    if columns > COLUMNS:
        parts.append(f"- and {columns - COLUMNS:,} more")
    return "\n".join(parts)


def _first(lines: list[str]) -> list[str]:
    return ["First lines:", *map(_cut, lines)]


def _cut(line: str) -> str:
    return line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…"
