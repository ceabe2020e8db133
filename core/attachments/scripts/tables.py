# mypy: disable-error-code="import-not-found,import-untyped"
"""Reading CSV files and workbooks as people save them, with numbers as numbers and dates as dates.

The starter model's scripts link to this file.
"""

import csv
import re
import warnings
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

DELIMITERS = ",;\t|"
# (what every value looks like, thousands mark, decimal mark)
DECIMAL_POINT = (r"([-+]?[$€£]?|[$€£]-)(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", ",", ".")
DECIMAL_COMMA = (r"[-+]?(\d+|\d{1,3}([. ]\d{3})+)(,\d+)?( ?€)?", ".", ",")
GROUPED = r"[-+]?[1-9]\d{0,2}(\.\d{3})+"
NEGATIVE = r"^\((.+)\)$|^(.+)-$"
NUMBER = r"[-+(]?[$€£]?\d[\d., ]*"
TOTAL = r"(grand )?(totals?|sum):?"
TOP_ROWS = 20
YEAR_FIRST = r"\d{4}[-/]\d\d?([-/]\d\d?([ T].+)?)?"
YEAR_LAST_FORMATS = [
    day + time
    for day in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y")
    for time in ("", " %H:%M", " %H:%M:%S")
]


class Unreadable(Exception):
    """The message names the file and the cause."""


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame
    notes: list[str]
    """How it was read, where that could change a result."""
    raw: pd.DataFrame
    """The same rows, before any text was turned into numbers and dates."""
    top: list[list[str]]
    """The file's first rows, as they are."""
    above: int
    """How many of those come before the header."""
    delimiter: str
    rows_read: int
    """Below the header, empty ones and a total included."""


def read_tables(paths: list[str]) -> list[Table]:
    """One table for each CSV file, and one for each sheet that has rows."""
    return [table for path in paths for table in _read(Path(path))]


def _read(path: Path) -> list[Table]:
    try:
        tables = read_workbook(path) if path.suffix.lower() == ".xlsx" else [read_csv(path)]
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text. Save it as “CSV UTF-8” and send it again"
    except BadZipFile:
        cause = "it is damaged, protected by a password, or not an Excel workbook"
    except pd.errors.EmptyDataError:
        cause = "it is empty"
    except pd.errors.ParserWarning:
        cause = "its rows have more fields than its header"
    except OSError as error:
        cause = error.strerror or str(error)
    except (ValueError, KeyError, csv.Error) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
    else:
        if filled := [table for table in tables if not table.frame.empty]:
            return filled
        cause = "it has no rows of data"
    raise Unreadable(f"I could not read `{path.name}`: {cause}.")


def read_workbook(path: Path, rows: int | None = None, engine: str = "openpyxl") -> list[Table]:
    tables = []
    # Given a path, openpyxl would judge the file by its name.
    with path.open("rb") as file, pd.ExcelFile(file, engine=engine) as book:
        for sheet in book.sheet_names:
            start = book.parse(sheet, header=None, nrows=TOP_ROWS, dtype=str, na_filter=False)
            # Only a cell such as #DIV/0! is still missing.
            top = start.fillna("#ERROR").to_numpy().tolist()
            above = _rows_above_header(top)
            frame = book.parse(sheet, skiprows=above, nrows=rows)
            tables.append(_table(f"{path.name}, sheet {sheet}", frame, top, above))
    return tables


def read_csv(path: Path, rows: int | None = None, encoding: str = "utf-8-sig") -> Table:
    with path.open(encoding=encoding) as file:
        lines = list(islice(file, TOP_ROWS))
    split = {mark: list(csv.reader(lines, delimiter=mark)) for mark in DELIMITERS}
    delimiter = max(DELIMITERS, key=lambda mark: _regularity(split[mark]))
    above = _rows_above_header(top := split[delimiter])
    # pandas would drop surplus fields with no more than a warning.
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        options = {"sep": delimiter, "encoding": encoding, "skiprows": above, "index_col": False, "low_memory": False}
        # Beside decimal commas, 1.200 is no fraction, though pandas would take it for one.
        grouped = _grouped_columns(top[above + 1 :]) if delimiter == ";" else []
        frame = pd.read_csv(path, nrows=rows, dtype=dict.fromkeys(grouped, str), **options)
    return _table(path.name, frame, top, above, delimiter)


def _grouped_columns(rows: list[list[str]]) -> list[int]:
    """Those with a number whose point may mark thousands."""
    return [index for row in rows for index, cell in enumerate(row) if re.fullmatch(GROUPED, cell.strip())]


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """The true separator splits the most rows, the header among them, and then into the most fields."""
    return sum(len(row) > 1 for row in rows), sum(map(len, rows))


def _rows_above_header(rows: list[list[str]]) -> int:
    """A title or a remark starts at the left and fills at most half of the table's width."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    left = min((index for row in rows for index, cell in enumerate(row) if cell.strip()), default=0)
    for index, (row, count) in enumerate(zip(rows, filled, strict=True)):
        if count > max(filled) / 2 or (count and not row[left].strip()):
            return index
    return 0


def _table(name: str, raw: pd.DataFrame, top: list[list[str]], above: int, delimiter: str = "") -> Table:
    rows_read = len(raw)
    raw = raw.dropna(how="all").rename(columns=lambda column: str(column).strip())
    notes = [f"I took row {above + 1} as the header"] if any(map(any, top[:above])) else []
    words = [cell.strip() for cell in raw.iloc[-1] if isinstance(cell, str)] if len(raw) > 1 else []
    if re.fullmatch(
        TOTAL, label := next((word for word in words if not re.fullmatch(NUMBER, word)), ""), re.IGNORECASE
    ):
        raw = raw.iloc[:-1]
        notes.append(f"I left out the last row, `{label}`")
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    frame = raw.apply(_typed_column, comma_first=delimiter == ";")
    for (column, before), (_, after) in zip(raw.items(), frame.items(), strict=True):
        if pd.api.types.is_numeric_dtype(before):
            continue
        if doubt := _doubt(before[after.notna()].astype(str).str.strip(), after.dropna()):
            notes.append(f"`{column}` {doubt}")
    return Table(name, frame, notes, raw, top, above, delimiter, rows_read)


def _doubt(texts: pd.Series, values: pd.Series) -> str | None:
    if texts.empty:
        return None
    if pd.api.types.is_numeric_dtype(values):
        grouped = texts.head(TOP_ROWS).str.fullmatch(GROUPED) & (values.head(TOP_ROWS).abs() >= 1000)
        if grouped.any() and not texts.str.contains(",").any():
            return f"holds `{texts[grouped.idxmax()]}`, whose point I took to mark thousands, though it may be decimal"
    elif pd.api.types.is_datetime64_any_dtype(values):
        if texts.str.match(r"\d\d?/").all() and (values.dt.day <= 12).all():
            return f"has dates such as `{texts.iloc[0]}`, which I read as month first, though they may be day first"
    elif texts.str.fullmatch(rf"{NUMBER} ?\S{{0,3}}").mean() > 0.5:
        odd = next(chain(texts[~texts.str.fullmatch(NUMBER)], texts))
        return f"holds `{odd[:40]}`, so I read it as text, and figures from it may be wrong"
    return None


def _typed_column(column: pd.Series, comma_first: bool) -> pd.Series:
    if pd.api.types.infer_dtype(column) != "string":
        return column.infer_objects()
    column = column.str.strip()
    signed = column.str.normalize("NFKC").str.replace("−", "-").str.replace(NEGATIVE, r"-\1\2", regex=True)
    for pattern, thousands, decimal in (DECIMAL_POINT, DECIMAL_COMMA)[:: -1 if comma_first else 1]:
        if signed.dropna().str.fullmatch(pattern).all():
            return pd.to_numeric(signed.str.replace(f"[{thousands}$€£ ]", "", regex=True).str.replace(decimal, "."))
    for layout in ["ISO8601"] if column.dropna().str.fullmatch(YEAR_FIRST).all() else YEAR_LAST_FORMATS:
        try:
            return pd.to_datetime(column, format=layout)
        except ValueError:
            continue
    return column
