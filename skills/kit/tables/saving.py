# mypy: disable-error-code="import-not-found,import-untyped"
"""Results as .xlsx or .csv, in which text stays text, however much it looks like a formula."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import xlsxwriter

from skills.kit.fonts import width
from skills.kit.outputs import output_path

Data: TypeAlias = pd.DataFrame | pd.Series
SHEET_ROWS = 1_048_575
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
PRINTED_ROWS = 20
# Where lists are separated by semicolons, Excel starts a new cell after each one, whatever the file meant.
_FORMULA = re.compile(r'(?:^|(?<=[;\r\n]))(?=[\s"]*[=+\-@＝＋－＠])')


def save_table(data: Data | Mapping[str, Data], path: str | Path) -> Path:
    """A mapping gives a sheet for each name. A relative path is in the outputs folder."""
    path = output_path(path)
    sheets = {name: _flat(each) for name, each in (data if isinstance(data, Mapping) else {"Results": data}).items()}
    if not sheets or all(frame.empty for frame in sheets.values()):
        raise ValueError(f"{path.name} was not saved: the table has no rows. Check the filter.")
    path.parent.mkdir(parents=True, exist_ok=True)
    match path.suffix.lower(), list(sheets.values()):
        case ".xlsx", _:
            _write_workbook(sheets, path)
        case ".csv", [frame]:
            # Without the byte order mark, Excel would read it in a local code page.
            _inert_frame(frame).to_csv(path, index=False, encoding="utf-8-sig", float_format="%.15g")
        case _:
            raise ValueError(f"{path.name} was not saved: name a .csv file for one table, or .xlsx for any number.")
    for name, frame in sheets.items():
        print(f"{name}: {len(frame)} rows")
        print(frame.to_string(index=False, max_rows=PRINTED_ROWS, max_cols=12, float_format="{:.12g}".format))
    print(f"Saved {path}")
    return path


def _flat(data: Data) -> pd.DataFrame:
    """An index that means something becomes columns, and tiers of names are joined."""
    frame = pd.DataFrame(data)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    counter = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    return frame.set_axis(names, axis=1).reset_index(drop=counter, allow_duplicates=True)


def _inert_frame(frame: pd.DataFrame) -> pd.DataFrame:
    def inert(value: Any) -> Any:
        harmless = pd.api.types.is_number(value) or isinstance(value, date) or value is None or value is pd.NA
        return value if harmless else _FORMULA.sub("'", str(value))

    return frame.apply(lambda column: column if column.dtype.kind in "biufM" else column.map(inert)).rename(
        columns=inert
    )


def _write_workbook(sheets: dict[str, pd.DataFrame], path: Path) -> None:
    for name, frame in sheets.items():
        if len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
            raise ValueError(f"{path.name} was not saved: {name!r} is larger than a sheet can be. Save it as .csv.")
    book = xlsxwriter.Workbook(path)
    # The same results then give the same bytes.
    book.set_properties({"created": datetime(2000, 1, 1)})
    header = book.add_format({"bold": True, "font_color": "white", "bg_color": "#0072B2"})
    for position, (name, frame) in enumerate(sheets.items(), 1):
        title = re.sub(r"[][:*?/\\']", " ", str(name))[:31].strip() or "Sheet"
        taken = any(each.name.lower() == title.lower() for each in book.worksheets())
        sheet = book.add_worksheet(f"{title[:26]} {position}" if taken else title)
        for at, (label, column) in enumerate(frame.items()):
            layout = book.add_format({"num_format": _layout(column), "text_wrap": True, "valign": "top"})
            sheet.set_column(at, at, _width(label, column))
            sheet.write_string(0, at, label, header)
            for row, value in enumerate(column, 1):
                _write_cell(sheet, (row, at), value, layout)
        sheet.fit_to_pages(1, 0)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(frame), max(frame.shape[1] - 1, 0))
    book.close()


def _width(label: str, column: pd.Series) -> int:
    texts = [label, *(f"{value:,.2f}" if isinstance(value, float) else str(value) for value in column.head(500))]
    return min(60, 4 + max(width(text.removesuffix(" 00:00:00")) for text in texts))


def _layout(column: pd.Series) -> str:
    values = column.dropna()
    if column.dtype.kind == "M":
        return "yyyy-mm-dd" if (values == values.dt.normalize()).all() else "yyyy-mm-dd hh:mm:ss"
    if column.dtype.kind == "f" and (values % 1 != 0).any():
        return "#,##0.00" if values.abs().max() >= 1 else "0.0000" if values.abs().max() >= 0.01 else "General"
    # Years and ids look wrong with a separator.
    return "0" if column.dtype.kind in "iuf" else "General"


def _write_cell(sheet: Any, place: tuple[int, int], value: Any, layout: Any) -> None:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return
    if pd.api.types.is_bool(value):
        sheet.write_boolean(*place, bool(value))
    elif pd.api.types.is_number(value) and abs(value) < (1e15 if pd.api.types.is_integer(value) else float("inf")):
        sheet.write_number(*place, value, layout)
    elif isinstance(value, datetime) and layout.num_format != "General" and value.year >= 1900:
        sheet.write_datetime(*place, value.replace(tzinfo=None), layout)
    elif len(text := str(value)) > CELL_CHARACTERS:
        raise ValueError(f"Row {place[0]} has a text of {len(text)} characters, more than a cell holds. Save as .csv.")
    else:
        sheet.write_string(*place, text, layout)
