# mypy: disable-error-code="import-not-found,import-untyped"
"""What the steps of reading a table hand each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

import pandas as pd

Cell = str | float | datetime
"""An empty one is an empty string."""
Kind = Literal["text", "number", "date"]
Level = Literal["detail", "note", "doubt"]
UNCALCULATED = "#UNCALCULATED"
"""Stands for a formula whose result the workbook does not hold."""


class Unreadable(ValueError):
    """The message names the cause, and what to do."""


class Percent(float):
    """A workbook's number, as its cell shows it: 12.5 for 12.5%."""


class Row(NamedTuple):
    number: int
    """As a spreadsheet counts, from 1."""
    cells: list[Cell]

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell != ""]


@dataclass(frozen=True)
class Remark:
    level: Level
    """A detail is about spelling. A note could change a result. A doubt means that the reading is a guess."""
    text: str
    """A clause, which a person can follow."""
    remedy: str = ""
    """For whoever writes the code: a sentence on the arguments that settle it."""

    def __str__(self) -> str:
        return f"{self.text}. {self.remedy}".strip()


@dataclass(frozen=True)
class Options:
    sheet: str | int | None = None
    """A name, or a position from 1."""
    header: int | tuple[int, int] | None = None
    """The row of the column names, or the first and last of several. 0 if there is none."""
    last_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    types: Mapping[str, Kind] = field(default_factory=dict)
    """In a column that is said to hold numbers or dates, whatever else it holds is missing."""
    totals: Literal["drop", "keep"] | None = None

    def __post_init__(self) -> None:
        choices: list[tuple[str, object, tuple[str, ...]]] = [
            ("decimal", self.decimal, (".", ",")),
            ("totals", self.totals, ("drop", "keep")),
            *(("a type", kind, ("text", "number", "date")) for kind in self.types.values()),
        ]
        for name, value, allowed in choices:
            if value is not None and value not in allowed:
                raise Unreadable(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}.")
        if self.separator is not None and len(self.separator) != 1:
            raise Unreadable(f"separator must be one character, not {self.separator!r}.")


@dataclass(frozen=True)
class Grid:
    """A text file, a sheet or a list of records, before anything is known of its layout."""

    rows: list[Row]
    """Those that are not empty."""
    sheet: str = ""
    separator: str = ""
    records: bool = False
    """The first row is the header, and all the rest are data."""
    cut: bool = False
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class Table:
    name: str
    sheet: str
    frame: pd.DataFrame
    remarks: list[Remark]
    top: list[Row]
    """The first rows, as they are."""
    header: int
    last: Row | None
    """The last row of data."""
    cut: bool
    """There are more rows than were asked for."""


def quoted(cell: object) -> str:
    text = " ".join(str(cell).split())
    return f"`{text[:40]}…`" if len(text) > 40 else f"`{text}`"
