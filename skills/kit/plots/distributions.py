# mypy: disable-error-code="import-not-found,import-untyped"
"""Charts of every row."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from skills.kit.charts import INK, PALETTE, ChartError
from skills.kit.plots import dressing
from skills.kit.plots.comparisons import MARKERS, MOST_CATEGORIES
from skills.kit.plots.data import Data, colours, columns_of, in_order, names, show
from skills.kit.plots.dressing import heading

MOST_BINS = 30


def scatter(
    data: Data,
    x: str,
    y: str,
    *,
    title: str,
    path: str | Path,
    by: str | None = None,
    xlabel: str = "",
    ylabel: str = "",
) -> Path:
    frame = _complete(columns_of(data, [by], [x, y]))
    groups = _groups(frame, by) if by else {"": frame}
    palette, axes = colours(len(groups)), dressing.new_axes(5)
    look = {"s": 36, "alpha": 0.9} if len(frame) < 200 else {"s": 14, "alpha": 0.55}
    for rows, colour, marker in zip(groups.values(), palette, MARKERS, strict=False):
        axes.scatter(rows[x], rows[y], color=colour, marker=marker, linewidths=0, **look)
    dressing.number_ticks(axes.xaxis)
    dressing.number_ticks(axes.yaxis)
    dressing.legend(axes, axes.collections, list(groups), by)
    show(frame[[x, y]].describe().T)
    if frame[x].nunique() > 1 and frame[y].nunique() > 1:
        print(f"Pearson's r: {frame[x].corr(frame[y]):.4f}")
    return dressing.finish(axes, path, title, xlabel or heading(x), ylabel or heading(y))


def histogram(
    data: Data,
    x: str,
    *,
    title: str,
    path: str | Path,
    bins: int | None = None,
    xlabel: str = "",
    ylabel: str = "Count",
) -> Path:
    values = _complete(columns_of(data, [], [x]))[x]
    axes = dressing.new_axes()
    counts, edges, _ = axes.hist(values, bins or _round_edges(values), color=PALETTE[0])
    axes.xaxis.grid(visible=False)
    dressing.number_ticks(axes.xaxis)
    dressing.number_ticks(axes.yaxis)
    axes.yaxis.get_major_locator().set_params(integer=True)
    show(values.describe().to_frame().T)
    show(pd.DataFrame({"count": counts}, [f"{low:.6g} to {high:.6g}" for low, high in pairwise(edges)]))
    return dressing.finish(axes, path, title, xlabel or heading(x), ylabel)


def box(data: Data, x: str, y: str, *, title: str, path: str | Path, xlabel: str = "", ylabel: str = "") -> Path:
    """`x` is the category and `y` the amount, also when long or many names turn the boxes sideways."""
    groups = {name: rows[y] for name, rows in _groups(_complete(columns_of(data, [x], [y])), x).items()}
    if len(groups) > MOST_CATEGORIES:
        raise ChartError(f"{x!r} has {len(groups)} values, and {MOST_CATEGORIES} is the most that can be read.")
    labels = list(groups)
    upright = dressing.fit_across(labels)
    axes = dressing.new_axes() if upright else dressing.new_axes(dressing.height_for(labels, 0.35))
    axes.boxplot(
        list(groups.values()),
        positions=range(len(groups)),
        orientation="vertical" if upright else "horizontal",
        widths=0.6,
        patch_artist=True,
        boxprops={"facecolor": PALETTE[4]},
        medianprops={"color": INK, "linewidth": 2},
        flierprops={"markersize": 3, "alpha": 0.6},
    )
    across, along = xlabel or heading(x), ylabel or heading(y)
    (axes.xaxis if upright else axes.yaxis).grid(visible=False)
    dressing.number_ticks(axes.yaxis if upright else axes.xaxis)
    if upright:
        dressing.label_across(axes, labels)
    else:
        dressing.label_down(axes, labels)
        axes.invert_yaxis()
        across, along = along, across
    show(pd.DataFrame({name: values.describe() for name, values in groups.items()}).T)
    return dressing.finish(axes, path, title, across, along)


def _complete(frame: pd.DataFrame) -> pd.DataFrame:
    complete = frame.dropna()
    if complete.empty:
        raise ChartError("The chart has no data: no row has all of its values.")
    if lost := len(frame) - len(complete):
        print(f"Note: {lost} rows lack a value, and are left out.")
    return complete


def _groups(frame: pd.DataFrame, by: str) -> dict[str, pd.DataFrame]:
    keys, groups = in_order(frame[by]), frame.groupby(by, observed=True)
    return {name: groups.get_group(key) for name, key in zip(names(keys), keys, strict=True)}


def _round_edges(values: pd.Series) -> Sequence[float]:
    low, high = values.min(), values.max()
    whole = (values % 1 == 0).all()
    if low == high or (whole and high - low < MOST_BINS):
        return list(np.arange(low - 0.5, high + 1))
    wanted = int(np.clip(len(values) ** 0.5, 5, MOST_BINS))
    return list(MaxNLocator(wanted, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
