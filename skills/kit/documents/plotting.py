# mypy: disable-error-code="import-not-found,import-untyped"
"""A table that asks to be a chart, drawn. The values stay under it as text, where they can be read and checked."""

import re
from io import BytesIO
from textwrap import fill

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing

from skills.kit import charts
from skills.kit.documents.pictures import picture_of
from skills.kit.documents.tree import DocumentError, Figure, Picture, Span, Table, Text, plain

MOST_ROWS, MOST_SERIES, MOST_BARS = 24, 4, 36
_NUMBER = re.compile(r"([-+]?)([$€£¥]?)((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+) ?(%?)")
_CITED = re.compile(r" ?\[@?S\d[^\]]*\]")
_NOTHING = ("", "-", "–", "—", "n/a")


def chart(table: Table) -> Figure:
    kind = {"bar": "bar", "column": "bar", "horizontal bar": "bar", "grouped bar": "bar", "line": "line"}.get(
        table.chart
    )
    if not kind:
        raise DocumentError(f"there is no {table.chart} chart. Write `Bar chart:` or `Line chart:`.", table.line)
    header, *rows = table.rows
    names = [_label(cell) for cell in header]
    columns = [at for at in range(1, len(header)) if names[at].lower() not in ("source", "sources")]
    if not (1 <= len(rows) <= MOST_ROWS and 1 <= len(columns) <= MOST_SERIES and all(names)):
        shape = f"a column of labels, 1 to {MOST_SERIES} of numbers, a header on each and 1 to {MOST_ROWS} rows"
        raise DocumentError(f"a chart's table needs {shape}.", table.line)
    if kind == "bar" and len(rows) * len(columns) > MOST_BARS:
        raise DocumentError(f"more than {MOST_BARS} bars cannot be read on a page. Split this chart.", table.line)
    series = [(names[at], [_value(row[at]) for row in rows], [_label(row[at]) for row in rows]) for at in columns]
    if not all(any(value == value and value for value in values) for _, values, _ in series):
        raise DocumentError("a column of this chart has no numbers but zero.", table.line)
    charts.style()
    labels = [_label(row[0]) for row in rows]
    drawing, axes = plt.subplots(figsize=(7, 3.4))
    measure = names[columns[0]] if len(columns) == 1 else _common_unit([names[at] for at in columns])
    (_bars if kind == "bar" else _lines)(axes, labels, series, fill(names[0], 30), measure)
    if len(series) > 1:
        handles = axes.containers or axes.lines
        drawing.legend(handles, [fill(name, 35) for name, _, _ in series], loc="outside upper center", ncols=2)
    return Figure(picture(drawing), table.caption or [Span(f"{measure} by {names[0]}")], _data(table))


def picture(drawing: Drawing) -> Picture:
    saved = BytesIO()
    drawing.savefig(saved, format="png", bbox_inches="tight", pad_inches=0.05)
    plt.close(drawing)
    return picture_of(saved.getvalue())


Series = list[tuple[str, list[float], list[str]]]
"""Each one's name, its values, and those values as they were written."""


def _bars(axes: Axes, labels: list[str], series: Series, category: str, measure: str) -> None:
    """They lie on their side, where labels of any length have room."""
    wrapped = [fill(label, 28, max_lines=3, placeholder="…") for label in labels]
    each = max(0.2 * len(series) + 0.16, 0.19 * max(label.count("\n") + 1 for label in wrapped) + 0.08)
    axes.figure.set_figheight(max(2.0, 0.9 + each * len(labels) + 0.3 * (len(series) // 2)))
    thickness = 0.72 / len(series)
    for at, (_, values, written) in enumerate(series):
        places = [row + (at - (len(series) - 1) / 2) * thickness for row in range(len(labels))]
        axes.bar_label(axes.barh(places, values, thickness), written, padding=3, fontsize=9)
    axes.set_yticks(range(len(labels)), wrapped)
    axes.invert_yaxis()
    axes.margins(x=0.18, y=0.15 / len(labels))
    axes.yaxis.grid(False)
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel=fill(measure, 55), ylabel=category)


def _lines(axes: Axes, labels: list[str], series: Series, category: str, measure: str) -> None:
    # Years that are unevenly spaced must be drawn so.
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", label) for label in labels)
    places = [float(label) if numeric else at for at, label in enumerate(labels)]
    for (_, values, _), marker in zip(series, "os^D", strict=False):
        axes.plot(*zip(*sorted(zip(places, values, strict=True)), strict=True), marker=marker)
    if numeric:
        axes.locator_params(axis="x", integer=all(place == int(place) for place in places))
    else:
        crowded = max(map(len, labels)) * len(labels) > 60
        turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(places, [fill(label, 30, max_lines=1, placeholder="…") for label in labels], **turned)
    axes.set(xlabel=category, ylabel=fill(measure, 32))


def _label(cell: Text) -> str:
    return _CITED.sub("", plain(cell)).strip()


def _value(cell: Text) -> float:
    if (written := _label(cell).replace("−", "-")).lower() in _NOTHING:
        return float("nan")
    if not (number := _NUMBER.fullmatch(written)):
        raise DocumentError(f"{written[:30]!r} is not a number such as 1200.5. Put units in the header.", cell[0].line)
    return float(number[1] + number[3].replace(",", ""))


def _common_unit(names: list[str]) -> str:
    units = {unit[1] if (unit := re.search(r"\((.+)\)$", name)) else "Value" for name in names}
    return units.pop() if len(units) == 1 else "Value"


def _data(table: Table) -> Text:
    header, *rows = table.rows
    note = [Span("Data. " if len(header) == 2 else f"Data, as {' / '.join(map(_label, header[1:]))}. ")]
    for row in rows:
        note += [*row[0], Span(": ")]
        for cell in row[1:]:
            note += [*(cell or [Span("n/a")]), Span(" / ")]
        note[-1] = Span("; ")
    return [*note[:-1], Span(".")]
