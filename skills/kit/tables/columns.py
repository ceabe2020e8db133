# mypy: disable-error-code="import-not-found,import-untyped"
"""Giving each column its type: numbers, dates, true and false, or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from skills.kit.tables import dates
from skills.kit.tables.layout import Layout
from skills.kit.tables.records import UNCALCULATED, Cell, Grid, Level, Options, Percent, Remark, quoted
from skills.kit.tables.spelling import Number, is_date, is_gap, number

COMPARED_LABELS = 5000
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
# Leading zeros, more digits than a float holds, a telephone number or an IP address.
_CODE = re.compile(r"0\d+|\d{16,}|\+\d{9,}|((1?\d?\d|2[0-5]\d)(\.|$)){4}")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass
class Column:
    name: str
    cells: pd.Series
    """By the number of their row."""
    remarks: list[Remark] = field(default_factory=list)

    @cached_property
    def distinct(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(self.cells.tolist()) if cell != ""]

    @cached_property
    def values(self) -> list[Cell]:
        return [cell for cell in self.distinct if not is_gap(cell)]

    @cached_property
    def numbers(self) -> dict[Cell, Number]:
        return {cell: found for cell in self.values if (found := number(cell))}

    @cached_property
    def fractions(self) -> list[str]:
        return [cell for cell in self.distinct if isinstance(cell, str) and "." in cell]

    @cached_property
    def is_plain(self) -> bool:
        """All are numbers as a program writes them, and can mean only one thing. This saves most of the work."""
        plain = (_PLAIN.fullmatch(str(cell)) and not isinstance(cell, Percent) for cell in self.distinct)
        return (
            bool(self.distinct) and all(plain) and not (self.fractions and all(map(_GROUPED.fullmatch, self.fractions)))
        )

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some number needs."""
        if self.is_plain:
            return {"."} if self.fractions else set()
        sure = (found for found in self.numbers.values() if found.with_point is None or found.with_comma is None)
        return {"," if found.with_point is None else "." for found in sure} if self.is_mostly(self.numbers) else set()

    def is_mostly(self, some: Collection[Cell]) -> bool:
        if len(some) in (0, len(self.values)):
            return bool(some)
        return bool(self.cells.isin(list(some)).sum() * 2 >= self.cells.isin(self.values).sum())

    def place(self, cell: Cell) -> str:
        return f"{quoted(cell)} in row {(self.cells == cell).idxmax()}"

    def say(self, level: Level, text: str, remedy: str = "") -> None:
        self.remarks.append(Remark(level, f"`{self.name}` {text}", remedy))

    def typed(self, kind: str) -> str:
        return f"types={{{self.name!r}: {kind!r}}}"


def typed_frame(layout: Layout, grid: Grid, options: Options, remarks: list[Remark]) -> pd.DataFrame:
    """Its index is the rows' numbers."""
    index = pd.Index([row.number for row in layout.body])
    columns = []
    for at, name in enumerate(layout.names):
        cells = pd.Series([row.cells[at] for row in layout.body], index, dtype=object)
        if name or (cells != "").any():
            columns.append(Column(name or f"Column {at + 1}", cells, remarks))
    # Spreadsheets are consistent, so one column's decimal mark speaks for another's.
    marks = set().union(*(column.marks for column in columns if options.types.get(column.name) != "text"))
    return pd.DataFrame({column.name: _typed(column, marks, grid, options) for column in columns}, index)


def _typed(column: Column, marks: set[str], grid: Grid, options: Options) -> pd.Series:
    kind = options.types.get(column.name)
    if UNCALCULATED in column.distinct and not kind:
        row = (column.cells == UNCALCULATED).idxmax()
        remedy = f"Have the file saved from a spreadsheet, or pass {column.typed('number')} and compute them yourself."
        column.say(
            "doubt", f"holds formulas that were never calculated, first in row {row}, so they are missing", remedy
        )
    if kind == "text":
        return _text(column)
    if column.is_plain and not kind and not (options.decimal == "," and column.fractions):
        return _unless_dates(column, pd.to_numeric(column.cells.mask(column.cells == "")))
    if not column.values and set(column.distinct) <= {UNCALCULATED}:
        return pd.Series(float("nan"), column.cells.index)
    if not kind and column.values and all(str(cell).lower() in ("true", "false") for cell in column.values):
        return _mapped(column, {cell: str(cell).lower() == "true" for cell in column.values}, "boolean")
    if kind == "number" or (not kind and column.is_mostly(column.numbers)):
        return _numbers(column, marks, grid, options)
    if kind == "date" or (
        column.is_mostly(list(filter(is_date, column.values))) and not dates.are_seasons(column.values)
    ):
        found = dates.read_dates(column.name, column.values, options.dayfirst, column.remarks)
        if kind:
            found |= dates.read_serials(column.values)
        return _mapped(column, found, "datetime64[us]") if _is_whole(column, found, "date", kind) else _text(column)
    _compare_labels(column)
    return _text(column)


def _text(column: Column) -> pd.Series:
    return column.cells.map(lambda cell: None if cell in ("", UNCALCULATED) else str(cell)).astype("str")


def _mapped(column: Column, found: Mapping[Cell, object], dtype: str | None = None) -> pd.Series:
    if gaps := [cell for cell in column.distinct if cell not in found and cell != UNCALCULATED]:
        count = column.cells.isin(gaps).sum()
        column.say("note", f"holds {column.place(gaps[0])}, which I read as missing ({count} such in all)")
    return pd.Series([found.get(cell) for cell in column.cells.tolist()], column.cells.index, dtype=dtype)


def _is_whole(column: Column, found: Collection[Cell], kind: str, stated: str | None) -> bool:
    odd = next((cell for cell in column.values if cell not in found), None)
    if odd is None or stated:
        return True
    remedy = f"Pass {column.typed(kind)} to take such cells as missing, or {column.typed('text')}."
    column.say(
        "doubt", f"holds {column.place(odd)}, which is not a {kind} like the rest, so I read it all as text", remedy
    )
    return False


def _numbers(column: Column, marks: set[str], grid: Grid, options: Options) -> pd.Series:
    stated = options.types.get(column.name)
    if not stated and (code := next((cell for cell in column.values if _is_code(cell)), None)):
        column.say(
            "note",
            f"holds codes such as {quoted(code)}, so I kept it as text",
            f"If not, pass {column.typed('number')}.",
        )
        return _text(column)
    units = {found.unit: cell for cell, found in column.numbers.items()}
    # A currency is often written in the first row only. Beside 12%, though, 0.5 could mean two things.
    if not stated and (len(units.keys() - {""}) > 1 or ("" in units and len(units) > 1 and not _is_money(max(units)))):
        first, second = map(column.place, list(units.values())[:2])
        remedy = (
            f"Pass {column.typed('text')} and convert them yourself, or {column.typed('number')} to drop the units."
        )
        wordy = all(len(unit) > 3 for unit in units)
        column.say(
            "note" if wordy else "doubt", f"mixes units, as in {first} and {second}, so I read it as text", remedy
        )
        return _text(column)
    mark = options.decimal or _decimal_mark(column, marks, grid)
    found = {cell: value for cell, each in column.numbers.items() if (value := each.value(mark)) is not None}
    if not _is_whole(column, found, "number", stated):
        return _text(column)
    if written := [cell for cell, value in found.items() if isinstance(cell, str) and not _is_plain(cell, value)]:
        example = max(written, key=len)
        how = "have a decimal comma" if mark == "," and "," in example else "are written as text"
        text = f"the numbers in `{column.name}` {how}: I read {quoted(example)} as {found[example]:.12g}"
        column.remarks.append(Remark("detail", text))
    if (unit := max(units, default="")) and not _is_money(unit) and found:
        column.say("note", f"is in {unit}" + (", so 50 means 50%" if unit == "%" else ""))
    values = _mapped(column, found)
    values = values if values.dtype == "int64" else values.astype(float)
    return values if stated else _unless_dates(column, values)


def _unless_dates(column: Column, values: pd.Series) -> pd.Series:
    if dates.may_be_serials(column.name, values):
        remedy = f"Pass {column.typed('date')} or {column.typed('number')}."
        column.say(
            "doubt", f"holds {column.place(column.values[0])}, which may be a spreadsheet's number for a date", remedy
        )
    return values


def _is_code(cell: Cell) -> bool:
    return not isinstance(cell, float) and bool(_CODE.fullmatch(str(cell)))


def _is_money(unit: str) -> bool:
    return len(unit) <= 3 and any(unicodedata.category(sign) == "Sc" for sign in unit[-1:])


def _is_plain(text: str, value: float) -> bool:
    return bool(_PLAIN.fullmatch(text)) and float(text) == value


def _decimal_mark(column: Column, marks: set[str], grid: Grid) -> str:
    if column.marks:
        sure = Counter(found.with_point is None for found in column.numbers.values() if None in found[:2])
        return "," if sure[True] > sure[False] else "."
    open_cells = [str(cell) for cell, found in column.numbers.items() if found.with_point != found.with_comma]
    if not open_cells:
        return "."
    example = open_cells[0]
    sign, name = (".", "point") if "." in example else (",", "comma")
    # 1.200 beside 7 has neither a fixed number of decimals nor the fewest that would do.
    uneven = len(open_cells) < len(column.numbers) and any(re.search(r"\.\d\d0", cell) for cell in open_cells)
    if len(marks) == 1:
        mark, sure_of = min(marks), True
    elif grid.separator == "," or grid.records:
        mark, sure_of = ".", not uneven
    else:
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        mark, sure_of = "," if grid.separator == ";" else ".", False
    taken, other = ("be decimal", "mark thousands")[:: 1 if sign == mark else -1]
    text, remedy = f"holds {quoted(example)}, whose {name} I took to {taken}", 'decimal="." or decimal=",".'
    if not sure_of:
        column.say("doubt", f"{text}, though it may {other}", f"Pass {remedy}")
    elif mark == "," or (sign == "," and not marks) or uneven:
        column.say("note", text, f"To settle it, pass {remedy}")
    return mark


def _compare_labels(column: Column) -> None:
    """North and north would be two groups."""
    seen: dict[str, Cell] = {}
    for cell in column.distinct if len(column.distinct) <= COMPARED_LABELS else ():
        key = " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().rstrip(".").split())
        if (twin := seen.setdefault(key, cell)) != cell:
            column.say("note", f"holds both {column.place(twin)} and {column.place(cell)}, which count as different")
            return
