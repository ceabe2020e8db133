"""The attached tables. The made-up ones are drawn as clean rows, from which the right answers are computed, and are
then written out as untidily as people save them.
"""

import csv
import io
import random
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "bots" / "samples"
WEATHER, POWER = SAMPLES / "seattle-weather.csv", SAMPLES / "iowa-electricity.csv"


def totals(pairs):
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return sums


def shares(pairs):
    sums = totals(pairs)
    return Counter({key: 100 * amount / sums.total() for key, amount in sums.items()})


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def _csv(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def market():
    """(quarter, vendor, region, revenue)"""
    draw = random.Random(1).random
    trends = {"Quillon": (170, 24), "Brastow": (410, -9), "Nerrivo": (260, 3), "Ostrelle": (140, -4)}
    return [
        (f"2025-Q{quarter}", vendor, region, round((start + step * quarter) * size * (900 + 200 * draw())))
        for quarter in range(1, 5)
        for vendor, (start, step) in trends.items()
        for region, size in (("Americas", 3), ("Europe", 2), ("Asia", 1))
    ]


def market_file():
    return _csv([("quarter", "vendor", "region", "revenue_usd"), *market()])


def orders():
    """(day, branch, euros)"""
    draw = random.Random(2).random
    branches = {"Köln": 1500, "München": 2100, "Düsseldorf": 1700, "Lübeck": 900}
    days = [date(2025, 1, 2) + timedelta(days=3 * step) for step in range(60)]
    return [(day, branch, round(200 + top * draw(), 2)) for day in days for branch, top in branches.items()]


def orders_file():
    """As German Excel saves it: Windows-1252, semicolons, decimal commas, the day first, a title and a total."""

    def german(amount):
        return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))

    rows = [(f"{day:%d.%m.%Y}", branch, german(euros)) for day, branch, euros in orders()]
    head = [("Umsätze 1. Halbjahr 2025 (made-up data)", "", ""), ("", "", ""), ("Datum", "Filiale", "Umsatz €")]
    return _csv([*head, *rows, ("Summe", "", german(sum(row[2] for row in orders())))], "cp1252", delimiter=";")


def expenses():
    """(receipt, category, dollars). A refund is negative."""
    draw = random.Random(3).random
    tops = [("Travel", 1900), ("Software", 1100), ("Meals", 240), ("Office supplies", 420)] * 30
    return [
        (f"R-{1001 + index}", category, round((15 + top * draw()) * (-1 if index % 11 == 4 else 1), 2))
        for index, (category, top) in enumerate(tops)
    ]


def expenses_file():
    """As several people typed it: uneven labels, dollar signs, refunds in brackets, and some receipts twice."""
    spellings = (str, str.lower, str.upper, "{} ".format, str)
    rows = [
        (receipt, spellings[index % 5](category), f"${dollars:,.2f}" if dollars > 0 else f"(${-dollars:,.2f})")
        for index, (receipt, category, dollars) in enumerate(expenses())
    ]
    return _csv([("Receipt", "Category", "Amount"), *rows[:70], ("", "", ""), *rows[70:], *rows[8:60:9]], "utf-8-sig")


def shipments():
    """(warehouse, product, units in each of four quarters)"""
    draw = random.Random(4).random
    return [
        (warehouse, product, [round(100 + top * draw()) for _ in range(4)])
        for warehouse, top in (("Northgate", 700), ("Riverside", 1300), ("Hillcrest", 900))
        for product in ("Brackets", "Hinges", "Handles", "Latches", "Runners")
    ]


def shipments_sheets():
    """As a workbook is laid out for reading: a cover, a title, each warehouse named once, and subtotals."""
    rows = [["Units shipped in 2025"], [], ["Warehouse", "Product", "Q1", "Q2", "Q3", "Q4"]]
    for warehouse in dict.fromkeys(row[0] for row in shipments()):
        own = [row for row in shipments() if row[0] == warehouse]
        rows += [[None if index else warehouse, product, *units] for index, (_, product, units) in enumerate(own)]
        rows.append([None, "Subtotal", *map(sum, zip(*(row[2] for row in own), strict=True))])
    rows.append(["Total", None, *map(sum, zip(*(row[2] for row in shipments()), strict=True))])
    return {"About": [["The figures in this workbook are made up."]], "Shipments": rows}
