# mypy: disable-error-code="import-not-found,import-untyped"
"""Rows that add up other rows, and would be counted twice."""

import functools
import math
import re

import pandas as pd

from skills.kit.tables.records import Options, Remark, Row, quoted
from skills.kit.tables.spelling import number

_WORD = (
    r"(?:grand |sub-? ?|sous-)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|totaal|totale|totalt|total général"
    r"|итого|всего|合計|合计|総計|总计|總計|小計|小计|합계"
)
_LABEL = re.compile(rf"(?i)(?:{_WORD}) ?:?")
_IN_LABEL = re.compile(rf"(?i)^(?:{_WORD})\b| (?:{_WORD}):?$")
_SUMMARY = re.compile(r"(?i)(average|mean|median|min|max|count):?")
_KEEP = 'To keep such rows, pass totals="keep".'
_EITHER = 'Pass totals="drop" or totals="keep".'


def total_label(row: Row) -> str:
    """A short cell that starts or ends with a word for a total."""
    for cell in row.cells:
        if isinstance(cell, str) and 1 < len(cell) < 50 and not cell[-1].isdigit() and _may_be_label(cell):
            return cell
    return ""


@functools.lru_cache(2**14)
def _may_be_label(text: str) -> bool:
    return bool(_IN_LABEL.search(text))


def without_totals(body: list[Row], options: Options, remarks: list[Remark]) -> list[Row]:
    """A label is enough at the foot. Elsewhere the sums must agree, since Total is also a company and a category."""
    if options.totals == "keep" or len(body) < 2:
        return body
    labels = {row.number: label for row in body if (label := total_label(row))}
    foot = _foot(body, labels)
    labels = {row.number: str(row.filled[0]) for row in body[foot:]} | labels
    if len(labels) in (0, len(body)):
        return body
    sums = _sums(body, labels) if any(row.number in labels for row in body[:foot]) else set()
    exact = {at for at, label in labels.items() if _LABEL.fullmatch(label)}
    dropped = sums | {row.number for row in body[foot:]} | (set(labels) if options.totals == "drop" else set())
    if dropped == {body[-1].number}:
        remarks.append(Remark("note", f"I left out the last row, {quoted(labels[body[-1].number])}", _KEEP))
    elif dropped:
        first = min(dropped)
        text = f"I left out the rows of totals ({len(dropped)}), such as {quoted(labels[first])} in row {first}"
        remarks.append(Remark("note", text, _KEEP))
    if kept := sorted(exact - dropped) or sorted(labels.keys() - dropped):
        text = f"I kept row {kept[0]}, {quoted(labels[kept[0]])}, though it may be a total of other rows"
        remarks.append(Remark("doubt" if exact - dropped else "note", text, _EITHER))
    return [row for row in body if row.number not in dropped]


def _foot(body: list[Row], labels: dict[int, str]) -> int:
    """Where the last rows begin that are named for a total or a statistic."""
    start = len(body)
    while start > 1 and (
        _LABEL.fullmatch(labels.get(body[start - 1].number, "")) or _SUMMARY.fullmatch(str(body[start - 1].filled[0]))
    ):
        start -= 1
    # Alone, these are as likely to be names.
    return len(body) if [row.filled[0] for row in body[start:]] in (["Max"], ["Min"]) else start


def _sums(body: list[Row], labels: dict[int, str]) -> set[int]:
    """The labelled rows in which a number is the sum of the rows since the last such row, or of all the others."""
    found: set[int] = set()
    for column in range(len(body[0].cells)):
        numbers = [number(row.cells[column]) for row in body]
        for mark in ".,":
            values = [(row.number, (each and each.value(mark)) or 0) for row, each in zip(body, numbers, strict=True)]
            whole = sum(value for at, value in values if at not in labels)
            part: list[float] = []
            for at, value in values:
                if at not in labels:
                    part.append(value)
                    continue
                # One row above proves little: two rows often share a year or a quantity.
                enough = len(part) > 1 or _LABEL.fullmatch(labels[at]) or found
                if value and ((enough and _agree(value, sum(part))) or _agree(value, whole)):
                    found.add(at)
                part = []
    return found


def _agree(stated: float, computed: float) -> bool:
    return math.isclose(stated, computed, rel_tol=1e-4)


def without_unnamed_total(frame: pd.DataFrame, options: Options, remarks: list[Remark]) -> pd.DataFrame:
    """A last row that sums the others, under any label or none. The frame's index is the rows' numbers."""
    if options.totals == "keep" or len(frame) < 3:
        return frame
    amounts = frame.select_dtypes("number")
    # In a column that counts 1, 2, 3, it is a coincidence.
    amounts = amounts.loc[:, (amounts.head(3).diff().iloc[1:] != 1).any() | (len(frame) > 3)]
    stated, computed = amounts.iloc[-1].dropna(), amounts.iloc[:-1].sum()
    agreeing = sum(bool(value) and _agree(value, computed[name]) for name, value in stated.items())
    labels = frame.drop(columns=amounts.columns).iloc[-1]
    unlabelled = (len(labels) and labels.isna().all()) or len(stated) < amounts.iloc[:-1].notna().all().sum()
    if not agreeing or agreeing < len(stated) / 2 or (len(frame) < 5 and not unlabelled and agreeing < 2):
        return frame
    text = f"row {frame.index[-1]}, the last, is the sum of the others"
    if unlabelled or options.totals == "drop":
        remarks.append(Remark("note", f"{text}, so I left it out", _KEEP))
        return frame.iloc[:-1]
    remarks.append(Remark("doubt", f"{text}, and I kept it, though it may be a total", _EITHER))
    return frame
