# mypy: disable-error-code="import-not-found,import-untyped"
"""A table in words: a line for a row, or for each column."""

import pandas as pd

from skills.kit.tables.records import Row

FEW_VALUES = 8


def row_text(row: Row) -> str:
    return " | ".join(str(cell).removesuffix(" 00:00:00") for cell in row.cells)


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
