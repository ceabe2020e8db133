# mypy: disable-error-code="import-not-found,import-untyped"
"""Charts of one figure for each category or time. `agg`, such as "sum", joins the rows that share one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import FuncFormatter, MaxNLocator

from skills.kit.charts import ChartError
from skills.kit.fonts import width
from skills.kit.plots import dressing
from skills.kit.plots.data import Data, colours, names, series_of, show
from skills.kit.plots.dressing import heading, short

MOST_CATEGORIES = 60
MARKERS = "os^Dv<>P"


def line(
    data: Data,
    x: str,
    y: str | Sequence[str],
    *,
    title: str,
    path: str | Path,
    by: str | None = None,
    agg: str | None = None,
    xlabel: str = "",
    ylabel: str = "",
) -> Path:
    table = series_of(data, x, y, by, agg)
    palette, axes = colours(table.shape[1]), dressing.new_axes()
    index = table.index
    if isinstance(index, pd.PeriodIndex) and len(index) > 12:
        index = index.to_timestamp()
    elif isinstance(index, pd.PeriodIndex):
        table = table.reindex(index := pd.period_range(index[0], index[-1]))
    numeric = pd.api.types.is_numeric_dtype(index)
    scaled = numeric or (isinstance(index, pd.DatetimeIndex) and not _are_few_even_days(index))
    places = index if scaled else np.arange(len(index))
    for (_, column), colour, marker in zip(table.items(), palette, MARKERS, strict=False):
        # Series that were measured at different times are each still one line.
        known = column.notna().to_numpy() if by else slice(None)
        sparse = column.count() <= 30
        look = {"color": colour, "marker": marker if sparse else "", "markersize": 5}
        axes.plot(places[known], column.to_numpy()[known], linewidth=2 if column.count() < 200 else 0.9, **look)
    if numeric:
        dressing.number_ticks(axes.xaxis)
        if (index % 1 == 0).all():
            axes.xaxis.set_major_locator(MaxNLocator(12 if index.max() < 100 else 8, integer=True, steps=[1, 2, 5, 10]))
    elif not scaled:
        dressing.label_across(axes, names(index), _room(table))
    dressing.number_ticks(axes.yaxis)
    dressing.legend(axes, axes.lines, _series(table), by)
    show(table)
    return dressing.finish(axes, path, title, xlabel or heading(x), ylabel or _measure(y, agg))


def bar(
    data: Data,
    x: str,
    y: str | Sequence[str],
    *,
    title: str,
    path: str | Path,
    by: str | None = None,
    agg: str | None = None,
    stacked: bool = False,
    xlabel: str = "",
    ylabel: str = "",
) -> Path:
    """`x` is the category and `y` the amount, also when long or many names turn the bars sideways."""
    table = _few(series_of(data, x, y, by, agg))
    labels, count = names(table.index), table.shape[1]
    palette, beside = colours(count), 1 if stacked else count
    ordered = table.index.dtype not in ("str", "object", "category")
    upright = ordered or dressing.fit_across(labels, _room(table))
    axes = dressing.new_axes() if upright else dressing.new_axes(dressing.height_for(labels, 0.1 + 0.18 * beside))
    draw, thickness = axes.bar if upright else axes.barh, 0.75 / beside
    largest = table.abs().max(axis=None)
    above, below = np.zeros(len(table)), np.zeros(len(table))
    for at, ((_, column), colour) in enumerate(zip(table.items(), palette, strict=True)):
        values = column.fillna(0).to_numpy(float)
        places = np.arange(len(table)) + (0 if stacked else (at - (count - 1) / 2) * thickness)
        base = np.where(values < 0, below, above) if stacked else 0
        bars = draw(places, values, thickness, base, color=colour, linewidth=0.5)
        above, below = above + values.clip(min=0), below + values.clip(max=0)
        texts = ["" if pd.isna(value) else short(value, largest, 3) for value in column]
        room = _room(table) * thickness / len(table) * (1.3 if beside == 1 else 1.1)
        if (not stacked or count == 1) and (not upright or len(short(largest, largest, 3)) + 1 <= room):
            axes.bar_label(bars, texts, padding=2, fontsize=9)
        if stacked and at:
            # Or the axis would end exactly where a later bar starts.
            for patch in bars:
                patch.sticky_edges.x.clear()
                patch.sticky_edges.y.clear()
    across, along = xlabel or heading(x), ylabel or _measure(y, agg)
    (axes.xaxis if upright else axes.yaxis).grid(visible=False)
    if upright:
        dressing.label_across(axes, labels, _room(table))
        axes.margins(y=0.1)
    else:
        dressing.label_down(axes, labels)
        axes.margins(x=0.18)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        across, along = along, across
    dressing.number_ticks(axes.yaxis if upright else axes.xaxis)
    order = -1 if stacked and upright else 1
    dressing.legend(axes, axes.containers[::order], _series(table)[::order], by)
    show(table.assign(**{"(sum)": table.sum(axis=1)}) if stacked else table)
    return dressing.finish(axes, path, title, across, along)


def heatmap(
    data: Data,
    x: str,
    y: str,
    value: str,
    *,
    title: str,
    path: str | Path,
    agg: str | None = None,
    xlabel: str = "",
    ylabel: str = "",
    label: str = "",
) -> Path:
    """`label` names the colour scale."""
    table = _few(series_of(data, y, value, x, agg)).astype(float)
    rows, columns = names(table.index), names(_few(table.T).index)
    room = 66 - min(32, max(map(width, rows)))
    turned = not dressing.fit_across(columns, room)
    axes = dressing.new_axes(dressing.height_for(rows, 0.45 if len(rows) < 9 else 0.28) + 1.8 * turned)
    if turned:
        axes.figure.set_figwidth(max(8, 4 + 0.22 * len(columns)))
    low, high = table.min(axis=None), table.max(axis=None)
    largest = max(-low, high)
    texts = table.map(lambda cell: short(cell, largest, 3), na_action="ignore").fillna("")
    fit = (texts.map(len).max(axis=None) + 0.5) * len(columns) <= room * 1.25
    scale = {"cmap": "RdBu_r", "vmin": -largest, "vmax": largest} if low < 0 < high else {"cmap": "Blues"}
    key = {"label": dressing.wrapped(label or _measure(value, agg), 28)}
    key["format"] = FuncFormatter(lambda tick, _: short(tick, largest))
    notes = {"annot": texts.to_numpy() if fit else False, "fmt": "", "annot_kws": {"fontsize": 8}}
    sns.heatmap(table.to_numpy(), ax=axes, linewidths=0.5, cbar_kws=key, **notes, **scale)
    axes.grid(visible=False)
    dressing.label_down(axes, rows, 0.5)
    if turned:
        axes.set_xticks(np.arange(len(columns)) + 0.5, [dressing.wrapped(name, 24, 1) for name in columns])
    else:
        dressing.label_across(axes, columns, room, 0.5)
    axes.tick_params("x", rotation=90 * turned)
    axes.tick_params("y", rotation=0)
    show(table)
    return dressing.finish(axes, path, title, xlabel or heading(x), ylabel or heading(y))


def _are_few_even_days(index: pd.DatetimeIndex) -> bool:
    """Their own names then serve better than a calendar's ticks, which would fall between them."""
    gaps = index.to_series().diff().dropna()
    return bool(len(index) <= 12 and (index == index.normalize()).all() and (gaps <= gaps.min() * 1.2).all())


def _few(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) > MOST_CATEGORIES:
        raise ChartError(
            f"{table.index.name!r} has {len(table)} values, and {MOST_CATEGORIES} is the most that can be read. "
            "Keep the largest with nlargest, group them, or draw a line."
        )
    return table


def _room(table: pd.DataFrame) -> int:
    """What the legend leaves."""
    if table.shape[1] == 1 and not table.columns.name:
        return dressing.ACROSS
    return dressing.ACROSS - 7 - min(22, max(map(width, names(table.columns))))


def _series(table: pd.DataFrame) -> list[str]:
    return names(table.columns) if table.columns.name else list(map(heading, table.columns))


def _measure(y: str | Sequence[str], agg: str | None) -> str:
    name = heading(y) if isinstance(y, str) else ", ".join(map(heading, y))
    return "Count" if agg == "count" else f"{name} ({agg})" if agg else name
