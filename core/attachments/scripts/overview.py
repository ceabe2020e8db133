# mypy: disable-error-code="import-not-found,import-untyped"
"""A table at a glance: what a plain read would get wrong, its first lines as they are, and its columns."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from .columns import describe_columns
from .report import Excerpt, Report, counted
from .tables import Table, read_csv, read_workbook
from .text import encoding_of

CSV_ROWS = 200_000
SHEET_ROWS = 20_000
SHEETS = 10
COLUMNS = 30
FIRST_LINES = 5
"""From the header on."""
LINE_CHARACTERS = 240


def read(path: Path) -> Report:
    encoding, remark = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        lines = [line.rstrip("\n") for line in islice(file, 30)]
    try:
        table = read_csv(path, CSV_ROWS, encoding)
    except (ValueError, csv.Error, pd.errors.ParserWarning) as error:
        fault = f"It does not read as one table: {str(error).strip()[:200]}"
        return Report(f"A table.{remark}", [Excerpt("At a glance", "\n".join([fault, *_first(lines[:10])]))])
    return Report(f"A table.{remark}", [Excerpt("At a glance", _overview(table, lines, CSV_ROWS))])


def workbook(path: Path, engine: str) -> tuple[int, int | None, list[Excerpt]]:
    """The number of sheets, the number of cells if all were read, and the sheets at a glance."""
    tables = read_workbook(path, SHEET_ROWS, engine)
    excerpts = []
    for number, table in enumerate(tables[:SHEETS], 1):
        lines = [" | ".join(row) for row in table.top]
        glance = _overview(table, lines, SHEET_ROWS) if lines else "It is empty."
        excerpts.append(Excerpt(f"Sheet {number} at a glance", f"Name: {_sheet(table, path)}\n{glance}"))
    if rest := tables[SHEETS:]:
        excerpts.append(Excerpt("The other sheets", ", ".join(_sheet(table, path) for table in rest[:100])))
    whole = not any(_is_cut(table, SHEET_ROWS) for table in tables)
    return len(tables), sum(table.frame.size for table in tables) if whole else None, excerpts


def _sheet(table: Table, path: Path) -> str:
    return table.name.removeprefix(f"{path.name}, sheet ")


def _is_cut(table: Table, limit: int) -> bool:
    return table.rows_read >= limit


def _overview(table: Table, lines: list[str], limit: int) -> str:
    rows, columns = table.frame.shape
    if _is_cut(table, limit):
        size = f"{counted(columns, 'column')}. Only the first {limit:,} rows were looked at: check how it ends."
    else:
        size = f"{counted(rows, 'row')} of data, {counted(columns, 'column')}."
    parts = [size, *(f"Take care: {quirk}." for quirk in islice(_quirks(table), 12))]
    parts += _first(lines[: table.above + FIRST_LINES])
    if rows >= FIRST_LINES:
        last = " | ".join("" if pd.isna(cell) else str(cell) for cell in table.raw.iloc[-1])
        parts.append(f"The last row counted: {_cut(last)}")
    if rows:
        parts += ["Columns, once cleaned:", *map(_cut, describe_columns(table.frame.iloc[:, :COLUMNS]))]
    if columns > COLUMNS:
        parts.append(f"- and {columns - COLUMNS:,} more")
    return "\n".join(parts)


def _quirks(table: Table) -> Iterator[str]:
    if table.delimiter not in ("", ","):
        yield f"the separator is {table.delimiter!r}"
    if not table.delimiter and len(table.frame) and any(_is_named_but_empty(*each) for each in table.frame.items()):
        yield "a column that looks empty may hold formulas that were never calculated"
    yield from (_cut(f"for this profile, {note}") for note in table.notes)
    for (name, before), (_, after) in zip(table.raw.items(), table.frame.items(), strict=True):
        if pd.api.types.is_numeric_dtype(after) and pd.api.types.infer_dtype(before) == "string":
            if pd.to_numeric(before, errors="coerce").astype(float).equals(after.astype(float)):
                continue
            texts = before.dropna()
            example = texts.loc[texts.str.len().idxmax()]
            value = after.loc[texts.str.len().idxmax()]
            comma = (texts.str.contains(r",\d+\D*$") & (after.dropna() % 1 != 0)).any()
            how = "have a decimal comma" if comma else "are written as text"
            yield _cut(f"the numbers in `{name}` {how}: I read `{example}` as {value:.12g}")


def _is_named_but_empty(name: str, column: pd.Series) -> bool:
    return not name.startswith("Unnamed") and column.isna().all()


def _first(lines: list[str]) -> list[str]:
    return ["First lines:", *map(_cut, lines)]


def _cut(line: str) -> str:
    return line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…"
