# mypy: disable-error-code="import-not-found,import-untyped"
"""A line on each of a table's columns. The starter model's scripts link to this file."""

import pandas as pd

FEW_VALUES = 8


def describe_columns(frame: pd.DataFrame) -> list[str]:
    return [f"- {name!r}: {_describe(column)}" for name, column in frame.items()]


def _describe(column: pd.Series) -> str:
    values = column.dropna()
    if values.empty:
        return "empty"
    if pd.api.types.is_datetime64_any_dtype(values):
        text = f"datetime64, from {values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
    elif pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        text = f"{values.dtype}, from {values.min():.10g} to {values.max():.10g}"
    elif len(distinct := values.drop_duplicates().tolist()) <= FEW_VALUES:
        text = "one of " + ", ".join(repr(value)[:60] for value in distinct)
    else:
        text = f"text, {len(distinct)} different values such as " + ", ".join(repr(v)[:60] for v in distinct[:3])
    missing = len(column) - len(values)
    return f"{text}; {missing} missing" if missing else text
