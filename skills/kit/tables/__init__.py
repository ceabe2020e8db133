# mypy: disable-error-code="import-not-found,import-untyped"
"""Reading CSV files, workbooks and JSON records as people save them, with numbers as numbers and dates as dates.

`load` is for analysis: it refuses to guess. `read_tables` is for a first look: it guesses, and says where.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from skills.kit.tables.columns import typed_frame
from skills.kit.tables.grids import read_grids
from skills.kit.tables.layout import TOP_ROWS, find_layout
from skills.kit.tables.records import Grid, Options, Remark, Table, Unreadable
from skills.kit.tables.saving import save_table
from skills.kit.tables.totals import without_totals, without_unnamed_total

__all__ = ["Options", "Remark", "Table", "Unreadable", "filled_tables", "load", "read_tables", "save_table"]


def load(path: str | Path, **options: Any) -> pd.DataFrame:
    """One table. It prints how it was read, where that could change a result. The arguments are those of `Options`."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise Unreadable(f"load has no argument {min(unknown)}. It takes: {', '.join(Options.__annotations__)}.")
    path, settled = Path(path), Options(**options)
    tables = filled_tables(path, settled)
    # A sheet of one column, beside a real table, is a read-me.
    table, *others = [table for table in tables if len(table.frame.columns) > 1] or tables
    if others:
        names = ", ".join(f"{each.sheet!r} ({len(each.frame):,} rows)" for each in tables)
        raise Unreadable(f"`{path.name}` has several sheets: {names}. Pass one, such as sheet={table.sheet!r}.")
    if doubts := [f"- {remark}" for remark in table.remarks if remark.level == "doubt"]:
        raise Unreadable("\n".join([f"`{table.name}` can be read in more than one way:", *doubts]))
    if unknown := settled.types.keys() - set(table.frame):
        raise Unreadable(f"`{table.name}` has no column {min(unknown)!r}. It has: {list(table.frame)}.")
    if len(tables) > 1:
        print(
            f"Note: of the sheets in `{path.name}`, I read {table.sheet!r}. The others have one column.",
            file=sys.stderr,
        )
    for remark in table.remarks:
        if remark.level == "note":
            print(f"Note: in `{table.name}`, {remark}", file=sys.stderr)
    return table.frame


def filled_tables(path: Path, options: Options | None = None) -> list[Table]:
    """Those that have rows, of which there is at least one."""
    if tables := [table for table in read_tables(path, options) if not table.frame.empty]:
        return tables
    raise Unreadable(f"I could not read `{path.name}`: it has no rows of data.")


def read_tables(path: Path, options: Options | None = None, limit: int | None = None) -> list[Table]:
    """One for a text file, and one for each sheet, with at most about `limit` rows. Raises Unreadable."""
    options = options or Options()
    try:
        return [_table(path, grid, options) for grid in _chosen(read_grids(path, options, limit), options.sheet)]
    except OSError as error:
        cause = error.strerror or str(error)
    except Unreadable as error:
        cause = str(error)
    raise Unreadable(f"I could not read `{path.name}`: {cause}.")


def _chosen(grids: list[Grid], sheet: str | int | None) -> list[Grid]:
    if sheet is None or not any(grid.sheet for grid in grids):
        return grids
    named = [grid for grid in grids if grid.sheet.strip().casefold() == str(sheet).strip().casefold()]
    if chosen := named or [grid for position, grid in enumerate(grids, 1) if position == sheet]:
        return chosen
    raise Unreadable(f"it has no sheet {sheet!r}. Its sheets, from 1 on, are {[grid.sheet for grid in grids]}")


def _table(path: Path, grid: Grid, options: Options) -> Table:
    layout = find_layout(grid, options)
    remarks = [*grid.remarks, *layout.remarks]
    layout = replace(layout, body=without_totals(layout.body, options, remarks))
    frame = without_unnamed_total(typed_frame(layout, grid, options, remarks), options, remarks)
    return Table(
        f"{path.name}, sheet {grid.sheet}" if grid.sheet else path.name,
        grid.sheet,
        frame.reset_index(drop=True),
        remarks,
        grid.rows[:TOP_ROWS],
        layout.header,
        layout.body[len(frame) - 1] if len(frame) else None,
        grid.cut,
    )
