# mypy: disable-error-code="import-not-found,import-untyped"
"""Shaping what a chart shows, and printing it, so that the same figures can be quoted."""

from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd

from skills.kit.charts import PALETTE, ChartError

Data: TypeAlias = pd.DataFrame | pd.Series
AGGREGATES = ("sum", "mean", "median", "min", "max", "count", "nunique")
BLANK = "(blank)"
PRINTED_ROWS = 40
PRINTED_COLUMNS = 12


def columns_of(data: Data, labels: Sequence[str | None], amounts: Sequence[str]) -> pd.DataFrame:
    """The columns that are asked for. They may be in the index, as after a groupby."""
    frame = pd.DataFrame(data)
    frame = frame.reset_index(drop=all(name is None or name in frame for name in frame.index.names))
    names = list(dict.fromkeys(name for name in (*labels, *amounts) if name is not None))
    for name in names:
        if name not in frame:
            raise ChartError(f"There is no column {name!r}. The columns are {list(frame)}.")
    frame = frame[names].replace([float("inf"), float("-inf")], float("nan"))
    if frame[list(amounts) or names].isna().all(axis=None):
        raise ChartError("The chart has no data. Check the filter.")
    for name in amounts:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            example = frame[name].dropna().iloc[0]
            raise ChartError(f"{name!r} must hold numbers, but holds {example!r}. Are the columns the wrong way round?")
        frame[name] = frame[name].astype(float)
    for name in frame.columns.difference(amounts, sort=False):
        if pd.api.types.is_string_dtype(frame[name].dropna()) and frame[name].dtype != "category":
            frame[name] = frame[name].fillna(BLANK)
    return frame


def series_of(data: Data, x: str, y: str | Sequence[str], by: str | None, agg: str | None) -> pd.DataFrame:
    """A row for each x, and a column for each series. Text keeps its order, and anything else is sorted."""
    ys = [y] if isinstance(y, str) else list(y)
    if by and len(ys) > 1:
        raise ChartError("Pass either several columns as y, or one with by=, but not both.")
    if agg is not None and agg not in AGGREGATES:
        raise ChartError(f"agg must be one of {', '.join(AGGREGATES)}, not {agg!r}.")
    counting = agg in ("count", "nunique")
    frame = columns_of(data, [x, by, *ys], [] if counting else ys)
    keys = [x, by] if by else [x]
    if lost := frame[keys].isna().any(axis=1).sum():
        print(f"Note: {lost} rows have no {' or '.join(keys)}, and are left out.")
    if agg is None and frame.dropna(subset=keys).duplicated(keys).any():
        raise ChartError(
            f'Several rows have the same {" and ".join(keys)}. Pass agg="sum", "mean" or "count", '
            "or by=COLUMN for a series each."
        )
    groups = frame.groupby([frame[key] for key in keys], sort=False, observed=True)[ys]
    table = groups.sum(min_count=1) if agg in (None, "sum") else groups.agg(agg)
    if by:
        table = table[ys[0]].unstack(by).reindex(index=in_order(frame[x]), columns=in_order(frame[by]))
    return table.reindex(in_order(frame[x])).rename_axis(index=x, columns=by)


def in_order(labels: pd.Series) -> pd.Index:
    distinct = pd.Index(labels.dropna().unique())
    return distinct if distinct.dtype in ("str", "object") else distinct.sort_values()


def colours(count: int) -> Sequence[str]:
    if count > len(PALETTE):
        raise ChartError(
            f"{count} series are too many to tell apart, and {len(PALETTE)} is the most. "
            "Keep the largest, join the rest as Other, or draw a heat map."
        )
    return PALETTE[:count]


def names(labels: pd.Index) -> list[str]:
    if isinstance(labels, pd.DatetimeIndex) and (labels == labels.normalize()).all():
        monthly = len(labels) > 1 and ((labels.day == 1).all() or labels.is_month_end.all())
        return list(
            labels.strftime(
                "%Y-%m-%d"
                if not monthly
                else "%Y"
                if labels.year.is_unique and labels.month.nunique() == 1
                else "%b %Y"
            )
        )
    return [f"{label:.12g}" if isinstance(label, float) else str(label) for label in labels]


def show(table: pd.DataFrame) -> None:
    """All of a small table, and the ends and extremes of a long one."""
    table = table.set_axis(names(table.index)).set_axis(names(table.columns), axis=1)
    if len(table) <= PRINTED_ROWS:
        print(table.to_string(float_format=_exact, na_rep="-", max_cols=PRINTED_COLUMNS))
        return
    for name, column in table.iloc[:, :PRINTED_COLUMNS].items():
        if len(values := column.dropna()):
            places = {"first": 0, "last": -1, "lowest": values.argmin(), "highest": values.argmax()}
            facts = (f"{word} {_exact(values.iloc[at])} ({values.index[at]})" for word, at in places.items())
            print(f"{name}: {len(values)} points; {', '.join(facts)}")


def _exact(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.4g}"
