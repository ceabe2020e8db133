# mypy: disable-error-code="import-not-found,import-untyped"
"""Charts and tables from a data file, or from typed rows. What is read from a file is printed, to be quoted."""

import csv
import re
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skills.kit.plots.data import columns_of, names, series_of, show
from skills.kit.slides import DeckError
from skills.kit.slides.content import Chart, ChartKind, Series, Table, table
from skills.kit.slides.settings import Settings
from skills.kit.tables import load

MOST_SERIES, MOST_POINTS, MOST_ROWS = 8, 2000, 200
_READING = ("sheet", "header", "separator", "encoding", "decimal", "dayfirst", "totals")
TABLE_KEYS = ("data", "columns", "where", "source", *_READING)
CHART_KEYS = (
    *("type", "title", "data", "x", "y", "by", "agg", "share", "where", "top", "x label", "y label"),
    *("labels", "values", "source", *_READING),
)
_AREAS = [Path("/mnt/user-data", name) for name in ("workspace", "uploads", "outputs", "")]
_KINDS: dict[ChartKind, str] = {
    "stacked": "stack",
    "horizontal": "horiz|barh",
    "histogram": "hist",
    "scatter": "scatter",
    "pie": "pie|do(ugh)?nut",
    "line": "line",
    "bar": "bar|column",
}
_AGGREGATES = {"sum": "sum", "total": "sum", "mean": "mean", "average": "mean", "median": "median", "count": "count"}


def chart_of(given: Settings, slide_title: str, folder: Path) -> Chart:
    asked = given.get("type", "bar")
    kind = next((kind for kind, words in _KINDS.items() if re.search(words, asked, re.IGNORECASE)), None)
    if not kind:
        raise DeckError(f"there is no chart of type {asked!r}. Use {', '.join(reversed(_KINDS))}")
    frame = _frame(given, folder, text_labels=kind not in ("scatter", "histogram"))
    title = given.get("title", slide_title)
    x = _column(frame, given.get("x") or (kind == "histogram" and given.get("y")) or frame.columns[0])
    x_label = given.get("x label", _label(x))
    if given.get("data"):
        print(f"Chart: {title}")
    if kind == "histogram":
        values = columns_of(frame, [], [x])[x].dropna().to_numpy()
        print(f"{len(values):,} values: mean {values.mean():.6g}, median {np.median(values):.6g}", end=", ")
        print(f"standard deviation {pd.Series(values).std():.6g}, from {values.min():.6g} to {values.max():.6g}")
        centres, counts = binned(values)
        return Chart(kind, title, x_label, "Count", bin_labels(centres), (Series("Count", tuple(counts.tolist())),))
    by = _column(frame, given.get("by")) if given.get("by") else None
    if by == x:
        raise DeckError("`by:` and `x:` are the same column. Leave out `by:`")
    others = [x] if given.get("agg") == "count" else [name for name in frame if name not in (x, by)]
    ys = _columns(frame, given, "y") or others
    if not ys or (not given.get("y") and given.get("data") and len(ys) > 1):
        raise DeckError(f"say which columns to draw, with `x:` and `y:`. The columns are {', '.join(frame)}")
    y_label = given.get("y label", _y_label(ys, given))
    if kind == "scatter":
        chart = Chart(kind, title, x_label, y_label, (), _scattered(frame, x, ys, by))
    else:
        shaped = _shaped(frame, x, ys, by, given)
        if given.get("data"):
            show(shaped)
        series = tuple(
            Series(name, tuple(None if pd.isna(value) else float(value) for value in column))
            for name, (_, column) in zip(names(shaped.columns), shaped.items(), strict=True)
        )
        chart = Chart(kind, title, x_label, y_label, tuple(names(shaped.index)), series)
    _check(chart)
    return chart


def table_of(given: Settings, folder: Path) -> Table:
    if not given.get("data"):
        raise DeckError("a table block needs `data: FILE`. To type a table, write it in Markdown with no fence")
    frame = _frame(given, folder)
    frame = frame[_columns(frame, given, "columns") or list(frame)]
    if len(frame) > MOST_ROWS:
        raise DeckError(f"the table has {len(frame):,} rows, and {MOST_ROWS} is the most. Summarise it first")
    rows = [list(map(_label, frame)), *map(list, zip(*(_cells(column) for _, column in frame.items()), strict=True))]
    print("\n".join(" | ".join(row) for row in rows))
    return table(rows)


def binned(values: Any, bins: int = 24) -> tuple[Any, Any]:
    """Centres and counts. Values on a lattice, such as means of dice, get whole steps of it, so no bar is favoured."""
    distinct = np.unique(np.round(values, 12))
    span = float(distinct[-1] - distinct[0]) or 1.0
    step = float(np.diff(distinct).min(initial=span))
    places = (distinct - distinct[0]) / step
    if span / step < 1000 and np.allclose(places, np.round(places), atol=1e-3):
        width, start = step * np.ceil(span / step / bins - 1e-6), distinct[0] - step / 2
    else:
        unit = 10 ** np.floor(np.log10(span / bins))
        width = next(unit * each for each in (1, 2, 5, 10) if unit * each >= span / bins / 1.3)
        start = np.floor(distinct[0] / width) * width
    counts = np.bincount(((np.round(values, 12) - start) / width).astype(int))
    return start + width * (np.arange(len(counts)) + 0.5), counts


def bin_labels(centres: Any) -> tuple[str, ...]:
    finest = max(0, 1 - int(np.floor(np.log10(np.diff(centres).min(initial=1) * 1.001))))
    places = next((each for each in range(finest) if np.allclose(centres.round(each), centres, rtol=1e-9)), finest)
    return tuple(f"{centre:z.{places}f}" for centre in centres)


def _frame(given: Settings, folder: Path, *, text_labels: bool = False) -> pd.DataFrame:
    if name := given.get("data"):
        path = next((area / name for area in (folder, *_AREAS) if (area / name).is_file()), None)
        if not path:
            there = sorted(each.name for area in _AREAS for each in area.glob("*.[cxt][sl][vs]*"))[:20]
            raise DeckError(f"the data file {name} does not exist. There are: {', '.join(there) or 'none'}")
        options: dict[str, Any] = {key: given.get(key) for key in _READING if given.get(key)}
        options |= {"dayfirst": given.flag("dayfirst")} if "dayfirst" in options else {}
        options |= {"header": given.whole("header", 1, 0, 1000)} if "header" in options else {}
        frame = load(path, **options)
    else:
        frame = _typed(given, text_labels)
    if condition := given.get("where"):
        name, _, wanted = (part.strip("\"' =") for part in condition.partition("="))
        labels = pd.Series(names(pd.Index(frame[_column(frame, name)])), frame.index)
        frame = frame[labels.str.casefold() == wanted.casefold()]
        if frame.empty:
            raise DeckError(f"no row has {name} = {wanted}. It holds {', '.join(map(str, labels.unique()[:12]))}")
    return frame


def _typed(given: Settings, text_labels: bool) -> pd.DataFrame:
    rows = given.rows
    if not rows:
        labels, values = given.several("labels"), given.several("values")
        header = [given.get("x") or given.get("x label"), given.get("y") or given.get("y label")]
        if not labels or len(labels) != len(values) or not all(header):
            raise DeckError("the chart needs `data: FILE`, or a table such as `| Year | Sales |` and `| 2025 | 12 |`")
        rows = [header, *map(list, zip(labels, values, strict=True))]
    if len(rows) < 2 or not all(rows[0]) or any(len(row) != len(rows[0]) for row in rows):
        raise DeckError("the chart's table needs a name on every column, and rows with a cell for each")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "the chart's table.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        decimal = given.get("decimal", ".")
        types = {rows[0][0]: "text"} if text_labels else {}
        return load(path, header=1, separator=",", encoding="utf-8", totals="keep", types=types, decimal=decimal)


def _column(frame: pd.DataFrame, name: str) -> str:
    alike = [each for each in frame if _label(each).casefold() == _label(name).casefold()]
    if name not in frame and len(alike) != 1:
        raise DeckError(f"there is no column {name!r}. The columns are {', '.join(frame)}")
    return name if name in frame else str(alike[0])


def _columns(frame: pd.DataFrame, given: Settings, key: str) -> list[str]:
    return [given.get(key)] if given.get(key) in frame else [_column(frame, each) for each in given.several(key)]


def _label(column: str) -> str:
    words = column.replace("_", " ")
    return words.capitalize() if words.islower() else words


def _y_label(ys: list[str], given: Settings) -> str:
    if given.get("agg") == "count":
        return "Share (%)" if given.flag("share") else "Count"
    if given.flag("share"):
        return f"Share of {_label(ys[0]).lower()} (%)" if len(ys) == 1 else "Share (%)"
    units = {unit[1] if (unit := re.search(r"\((.+)\)$", name)) else "Value" for name in ys}
    label = _label(ys[0]) if len(ys) == 1 else units.pop() if len(units) == 1 else "Value"
    # Typed cells such as $1.2M are drawn as 1.2, so their unit moves to the axis.
    marks = {re.sub(r"[-+−\d.,\s]", "", cell) for row in given.rows[1:] for cell in row[1:] if cell}
    mark = marks.pop() if len(marks) == 1 else ""
    return label if mark in label else f"{label} ({mark})"


def _shaped(frame: pd.DataFrame, x: str, ys: list[str], by: str | None, given: Settings) -> pd.DataFrame:
    agg = given.get("agg").lower()
    if agg and agg not in _AGGREGATES:
        raise DeckError(f"agg must be sum, mean, median or count, not {agg!r}")
    shaped = series_of(frame, x, ys, by, _AGGREGATES.get(agg)).astype(float)
    quarters = [re.fullmatch(r"(?=.*(\d{4}))(?=.*Q([1-4])).{6,8}", label) for label in names(shaped.index)]
    if all(quarters):
        shaped = shaped.iloc[np.argsort([f"{each[1]}{each[2]}" for each in quarters if each], kind="stable")]
    if given.flag("share"):
        if (shaped < 0).any(axis=None):
            raise DeckError("shares cannot be taken of negative numbers")
        totals = shaped.sum(axis=1) if by or len(ys) > 1 else shaped.iloc[:, 0].sum()
        shaped = (shaped.div(totals, axis=0) * 100).round(1)
    if given.get("top"):
        largest = shaped.sum(axis=1).nlargest(given.whole("top", 10, 1, MOST_POINTS))
        shaped = shaped.loc[largest.index]
    return shaped


def _scattered(frame: pd.DataFrame, x: str, ys: list[str], by: str | None) -> tuple[Series, ...]:
    if len(ys) > 1:
        raise DeckError("a scatter chart has one column as `y:`. Use `by:` for several series")
    points = columns_of(frame, [by], [x, *ys]).dropna()
    groups = points.groupby(by, sort=False) if by else [(ys[0], points)]
    return tuple(Series(str(name), tuple(each[ys[0]].tolist()), tuple(each[x].tolist())) for name, each in groups)


def _cells(column: pd.Series) -> list[str]:
    is_amount = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    if is_amount and not re.search(r"(?i)(\b|_)(id|code|zip|no|number)$", str(column.name)):
        column = column.astype(float)
        values = column.dropna()
        places = next((each for each in range(4) if values.round(each).equals(values)), None)
        shape = f",.{places}f" if places is not None else ",.2f" if values.abs().max() >= 1 else ".4g"
        written = [
            format(value, shape if places or values.abs().max() >= 10_000 else shape.strip(",")) for value in column
        ]
    else:
        written = names(pd.Index(column))
    return ["" if absent else " ".join(text.split()) for text, absent in zip(written, column.isna(), strict=True)]


def _check(chart: Chart) -> None:
    values = [value for series in chart.series for value in series.values if value is not None]
    if not any(values):
        raise DeckError("the chart would be empty: all its values are zero or missing")
    if len(chart.series) > MOST_SERIES or len(values) > MOST_POINTS:
        raise DeckError(
            f"a chart has at most {MOST_SERIES} series and {MOST_POINTS:,} values. Summarise the data first"
        )
    if chart.kind == "pie" and (len(chart.series) > 1 or len(values) > MOST_SERIES or min(values) < 0):
        raise DeckError(f"a pie has one series of up to {MOST_SERIES} values, none negative. Use `type: bar`")
    if chart.kind == "pie" and any(max(pair) < sum(values) * 0.03 for pair in pairwise([*values, values[0]])):
        raise DeckError("the labels of the pie's thin slices would overlap. Join them as Other, or use `type: bar`")
