# mypy: disable-error-code="import-not-found,import-untyped"
"""A column's dates. Day and month are in one order throughout, which only some value may give away."""

import re
from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from skills.kit.tables.records import Cell, Remark, quoted
from skills.kit.tables.spelling import YEAR_LAST, is_date, number

SERIALS = (20_000, 60_000)
"""A spreadsheet's numbers for the days from 1954 to 2064."""
_ZONE = re.compile(r"(Z|UTC|[-+]\d\d:?\d\d)$")
_DATE_NAME = re.compile(r"(?i)(.*[\W_])?(date|datum|fecha|日付|日期)([\W_].*)?|day|week|month|year|period|time(stamp)?")


def may_be_serials(name: str, values: pd.Series) -> bool:
    return bool(_DATE_NAME.fullmatch(name) and values.dropna().between(*SERIALS).all())


def are_seasons(cells: Sequence[Cell]) -> bool:
    """2010-11 and 2011-12 are no months."""
    spans = (re.fullmatch(r"(\d{4})[-/](\d\d)", str(cell)) for cell in cells)
    return all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def read_dates(name: str, cells: Sequence[Cell], dayfirst: bool | None, remarks: list[Remark]) -> dict[Cell, datetime]:
    """Those of the distinct cells that are dates."""
    dates: dict[Cell, datetime] = {cell: cell for cell in cells if isinstance(cell, datetime)}
    texts = [cell for cell in cells if isinstance(cell, str) and is_date(cell)]
    unordered = [text for text in texts if YEAR_LAST.fullmatch(text)]
    if dates and unordered:
        text = f"`{name}` mixes dates with text such as {quoted(unordered[0])}"
        remarks.append(Remark("note", f"{text}, so the spreadsheet may have swapped the others' days and months"))
    zones = {zone[0] for text in texts if ":" in text and (zone := _ZONE.search(text[-6:]))}
    if len(zones) > 1:
        remarks.append(Remark("note", f"`{name}` has times in several zones, which I turned into UTC"))
    elif zones:
        remarks.append(Remark("detail", f"the times in `{name}` are in the zone {min(zones)}"))
    only_zone = min(zones) if len(zones) == 1 else ""
    if unordered:
        dates |= _in_one_order(name, unordered, only_zone, dayfirst, remarks)
    ordered = [text for text in texts if not YEAR_LAST.fullmatch(text)] if unordered else texts
    spelled = [text.removesuffix(only_zone).replace("年", "-").replace("月", "-").rstrip("日 ") for text in ordered]
    return dates | _parsed(ordered, spelled)


def read_serials(cells: Sequence[Cell]) -> dict[Cell, datetime]:
    days = {cell: found.with_point or found.with_comma or 0 for cell in cells if (found := number(cell))}
    epoch = pd.Timestamp("1899-12-30")
    dates = {cell: (epoch + pd.Timedelta(days=day)).round("s") for cell, day in days.items() if 3000 < day < 80_000}
    digits = [cell for cell in days if re.fullmatch(r"(19|20)\d\d(\d{4})?", str(cell))]
    return dates | _parsed(digits, list(map(str, digits)))


def _in_one_order(
    name: str, texts: list[str], zone: str, dayfirst: bool | None, remarks: list[Remark]
) -> dict[Cell, datetime]:
    parts = [re.split(r"[-/.]|,?[ T]", text.removesuffix(zone).strip(), maxsplit=3) for text in texts]

    def read(day: int) -> dict[Cell, datetime]:
        years = (each[2] if len(each[2]) == 4 else datetime.strptime(each[2], "%y").year for each in parts)
        days = (f"{year}-{each[1 - day]:0>2}-{each[day]:0>2}" for year, each in zip(years, parts, strict=True))
        spelled = [" ".join([date, *each[3:]]) for date, each in zip(days, parts, strict=True)]
        # The parser would take a 13th month for a day.
        return _parsed(texts, [text if text[5:7] <= "12" else "" for text in spelled])

    if any(len(each[2]) == 2 for each in parts):
        remarks.append(
            Remark("note", f"`{name}` has dates such as {quoted(texts[0])}, whose end I took as a year in 1969-2068")
        )
    if dayfirst is not None:
        return read(0 if dayfirst else 1)
    day_first, month_first = read(0), read(1)
    if len(day_first) != len(month_first):
        return max(day_first, month_first, key=len)
    # Those who write points put the day first.
    if all("." in text[:3] for text in texts):
        return day_first
    if example := next((text for text in texts if day_first.get(text) != month_first.get(text)), None):
        text = (
            f"`{name}` has dates such as {quoted(example)}, which I read as month first, though they may be day first"
        )
        remarks.append(Remark("doubt", text, "Pass dayfirst=True or dayfirst=False."))
    return month_first


def _parsed(cells: Sequence[Cell], spelled: list[str]) -> dict[Cell, datetime]:
    texts = pd.Series(spelled, dtype=object)
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The slower parser knows names of months and AM and PM. It would also rescue 2024-13-01, by swapping.
    if rest := [at for at, text in texts[moments.isna()].items() if re.search("[A-Za-z]{2}", text)]:
        moments[rest] = pd.to_datetime(texts[rest], format="mixed", errors="coerce", utc=True).dt.as_unit("us")
    return {
        cell: moment
        for cell, moment in zip(cells, moments.dt.tz_localize(None).to_numpy().tolist(), strict=True)
        if moment
    }
