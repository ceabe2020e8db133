"""The table loader, on files as people save them. One interpreter reads them all, as importing pandas is slow."""

import json
from dataclasses import dataclass, field

import pytest

from tests.core.attachments.desk import sample

CLEAN = {"day": ["2024-01-13", "2024-02-01"], "city": ["Zürich", "Köln"], "amount": [1234.5, -7]}
PLAIN = "day,city,amount\n2024-01-13,Zürich,1234.5\n2024-02-01,Köln,-7\n"
HEADER, FIRST, SECOND = PLAIN.splitlines(keepends=True)
GERMAN = "day;city;amount\r\n13.01.2024;Zürich;1.234,50 €\r\n01.02.2024;Köln;7,00- €\r\n"
RECORDS = [dict(zip(CLEAN, row, strict=True)) for row in zip(*CLEAN.values(), strict=True)]

READER = """
import contextlib, io, json, openpyxl, xlsxwriter
from skills.kit.tables import Unreadable, load

def workbook(path, sheets, merged=(), formats={}, zeros=False):
    if zeros:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            return [sheet.write_row(at, 0, row) for at, row in enumerate(sheets["Data"])]
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        [sheet.append(row) for row in rows]
    [sheet.merge_cells(area) for area in merged]
    for cell, layout in formats.items():
        sheet[cell].number_format = layout
    book.save(path)

def read(path, options):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            frame = load(path, **options)
        except Unreadable as error:
            return None, str(error)
    for name in frame.select_dtypes("datetime"):
        frame[name] = frame[name].dt.strftime("%Y-%m-%d %H:%M").str.removesuffix(" 00:00")
    return frame.astype(object).where(frame.notna(), None).to_dict("list"), said.getvalue()

results = []
for path, book, options in json.load(open("cases.json")):
    if book:
        workbook(path, **book)
    results.append([read(path, {}), options and read(path, options)])
json.dump(results, open("results.json", "w"))
"""


@dataclass
class Case:
    content: str | bytes | dict
    table: dict | None = None
    """None if the file is refused."""
    says: str = ""
    settled_by: dict = field(default_factory=dict)
    """With these, the file is refused at first, and gives the table once they are passed."""


def column(*cells, mark=","):
    return "".join(f'{key}{mark}"{cell}"\n' for key, cell in zip("kabcdef", ["v", *cells], strict=False))


def values(*cells):
    return {"k": list("abcdef"[: len(cells)]), "v": list(cells)}


def sheet(*rows, **more):
    return {"sheets": {"Data": rows}, **more}


CASES = {
    "plain": Case(PLAIN, CLEAN),
    "byte order mark": Case(PLAIN.encode("utf-8-sig"), CLEAN),
    "unicode text": Case(PLAIN.replace(",", "\t").encode("utf-16"), CLEAN),
    "windows in german": Case(GERMAN.encode("cp1252"), CLEAN, "cp1252, which gives `Zürich`"),
    "old mac": Case(PLAIN.replace("\n", "\r").replace("ü", "u\u0308"), CLEAN),
    "sep line": Case("sep=|\n" + PLAIN.replace(",", "|"), CLEAN),
    "american": Case('day, city, amount\n1/13/2024, Zürich, "$1,234.50"\n2/1/2024, Köln, ($7)\n', CLEAN),
    "month names": Case('day,city,amount\n13 Jan 2024,Zürich,1\'234.5\n"Feb 1, 2024",Köln,−7\n', CLEAN),
    "blank rows and columns": Case(f"{HEADER}\n{FIRST},,\n{SECOND}".replace("\n", ",\n"), CLEAN),
    "title": Case(f"Sales\nExported:,2024-03-01\nBy,Accounts\n\n{PLAIN}", CLEAN, "row 5 as the header"),
    "total and footnote": Case(f"{PLAIN}Total,,1227.5\nMade up\n", CLEAN, "the last row, `Total`"),
    "unnamed total": Case(f"{PLAIN},,1227.5\n", CLEAN, "is the sum of the others"),
    "units": Case(f"{HEADER},,EUR\n{FIRST}{SECOND}", CLEAN, "holds units: `EUR`"),
    "repeated header": Case(HEADER + FIRST + HEADER + SECOND, CLEAN, "repeated, first in row 3"),
    "json": Case(json.dumps({"count": 2, "items": RECORDS}), CLEAN),
    "json lines": Case("\n".join(map(json.dumps, RECORDS)), CLEAN),
    "nested json": Case('[{"a": {"b": 1}}, {"c": [2]}]', {"a.b": [1, None], "c": [None, "[2]"]}),
    "subtotals": Case("k,v\na,1\nb,2\nEast total,3\nc,4\nWest total,4\nGrand Total,7\n", values(1, 2, 4), "totals (3)"),
    "a company named Total": Case(
        "k,v\nBP,5\nTotal,3\nEni,4\n", {"k": ["BP", "Total", "Eni"], "v": [5, 3, 4]}, "row 3", {"totals": "keep"}
    ),
    "a total by another name": Case(column(1, 2, 4, 8, 15), values(1, 2, 4, 8), "row 6", {"totals": "drop"}),
    "two tiers": Case(
        "k,2023,,2024,\n,Q1,Q2,Q1,Q2\na,1,2,3,4\n",
        {"k": ["a"], "2023 Q1": [1], "2023 Q2": [2], "2024 Q1": [3], "2024 Q2": [4]},
        "joined rows 1 and 2",
    ),
    "years as names": Case("k,2023,2024\na,1,2\n", {"k": ["a"], "2023": [1], "2024": [2]}),
    "same name twice": Case(",v,v\na,1,2\n", {"Column 1": ["a"], "v": [1], "v (2)": [2]}),
    "only words": Case("k,v\na,\nb,x\n", values(None, "x")),
    "one column": Case("v\n1\n\n2\n", {"v": [1, 2]}),
    "no header": Case("a,1\nb,2\n", {"Column 1": ["a", "b"], "Column 2": [1, 2]}, "looks like data", {"header": 0}),
    "two tables": Case(column(1, 2) + "\nCosts\nitem,cost\nx,9\n", values(1, 2), "in row 6", {"last_row": 3}),
    "leading zeros": Case(column("02134", "10001"), values("02134", "10001"), "kept it as text"),
    "long ids": Case(column("9" * 17, ""), values("9" * 17, None), "kept it as text"),
    "Namibia": Case(column("NA", "None", "DE"), values("NA", "None", "DE")),
    "gaps": Case(column("NA", "#DIV/0!", 3), values(None, None, 3), "missing (2 such"),
    "zeros kept from Excel": Case('k,v\na,="007"\n', values("007"), "kept it as text"),
    "addresses": Case(column("192.168.100.200"), values("192.168.100.200"), "kept it as text"),
    "accounting zero": Case(column(" $-   ", "$5"), values(0, 5)),
    "Max is a name": Case(
        "k,v\nMin,\nMax,\nAl,1\nMax,\n", {"k": ["Min", "Max", "Al", "Max"], "v": [None, None, 1, None]}
    ),
    "one and two make three": Case("a,b\n1,1\n2,2\n3,3\n", {"a": [1, 2, 3], "b": [1, 2, 3]}),
    "statistics": Case(column(1, 3) + "Average,2\nMax,3\n", values(1, 3), "`Average` in row 4"),
    "seats": Case(column("12A", "14A"), values("12A", "14A")),
    "seasons": Case(column("2010-11", "2011-12"), values("2010-11", "2011-12")),
    "percent": Case(column("12.5%", "-3 %"), values(12.5, -3), "50 means 50%"),
    "lakhs": Case(column("₹1,23,456", "1.5e3"), values(123456, 1500)),
    "true and false": Case(column("TRUE", "", "false"), values(True, None, False)),
    "two spellings": Case(column("North", "north"), values("North", "north"), "count as different"),
    "two currencies": Case(column("$5", "€6"), values("$5", "€6"), "mixes units", {"types": {"v": "text"}}),
    "a stray word": Case(column(1, "ca. 2", 3), values(1, None, 3), "`ca. 2` in row 3", {"types": {"v": "number"}}),
    "two decimal marks": Case(column("1,5", "2.5", "3.5"), None, "`1,5` in row 2"),
    "thousands or decimals": Case(column("1.234", 8, mark=";"), values(1234, 8), "`1.234`", {"decimal": ","}),
    "uneven decimals": Case(column("1.200", 8), values(1200, 8), "`1.200`", {"decimal": ","}),
    "another column settles it": Case("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}, "mark thousands"),
    "day or month": Case(column("01/02/2024"), values("2024-02-01"), "`01/02/2024`", {"dayfirst": True}),
    "both orders": Case(column("13/02/2024", "02/14/2024", "15/02/2024"), None, "`02/14/2024` in row 3"),
    "no such day": Case(column("2024-01-31", "2024-13-01"), None, "`2024-13-01` in row 3"),
    "clock": Case(column("1/13/24 1:05 PM", "2/1/24 9:00 AM"), values("2024-01-13 13:05", "2024-02-01 09:00"), "year"),
    "one zone": Case(
        column("2024-01-13T00:30:00+01:00", "14/01/2024 00:30 +01:00"), values("2024-01-13 00:30", "2024-01-14 00:30")
    ),
    "two zones": Case(
        column("2024-01-13T09:00+01:00", "2024-07-13T09:00+02:00"),
        values("2024-01-13 08:00", "2024-07-13 07:00"),
        "UTC",
    ),
    "serial dates": Case("date\n45304\n", {"date": ["2024-01-13"]}, "`45304`", {"types": {"date": "date"}}),
    "unquoted comma": Case("k,v\na,1\nb,1,200\n", None, "row 3 has 3 fields"),
    "unclosed quote": Case('k,v\n"a,1\nb,2\n', None, "quotation mark"),
    "cut short": Case("k,v\na,1\nb", values(1, None), "row 3 has too few fields"),
    "web page": Case("<html><table><tr><td>1,2", None, "not CSV"),
    "broken json": Case('[{"a": 1},', None, "JSON is broken"),
    "broken workbook": Case(sample("sales.xlsx")[:2000], None, "damaged"),
    "locked workbook": Case(sample("locked.docx"), None, "password"),
    "old workbook": Case(
        sample("sales.xls"),
        {
            "day": ["2024-01-13", "2024-02-01", "2024-03-20"],
            "region": ["north", "south", "west"],
            "amount": [1200.5, 800.25, 99.25],
        },
        "several sheets",
        {"sheet": "Sales"},
    ),
    "read-me sheet": Case(
        {"sheets": {"About": [["Made up"], ["for a test"]], "Data": [["k", "v"], ["a", 1]]}}, values(1), "read 'Data'"
    ),
    "merged cells": Case(
        sheet(
            ["k", "Sales", None],
            [None, "Q1", "Q2"],
            ["a", 1, 2],
            [None, 3, None],
            merged=["A1:A2", "B1:C1", "A3:A4", "C3:C4"],
        ),
        {"k": ["a", "a"], "Sales Q1": [1, 3], "Sales Q2": [2, None]},
        "joined rows 1 and 2",
    ),
    "cell formats": Case(
        sheet(["zip", "share"], [2134, 0.07], formats={"A2": "00000", "B2": "0.0%"}),
        {"zip": ["02134"], "share": [7]},
        "50 means 50%",
    ),
    "formulas without results": Case(
        sheet(["k", "v"], ["a", 1], ["b", "=B2*2"]), values(1, None), "never calculated", {"types": {"v": "number"}}
    ),
    "formulas stored as zero": Case(sheet(["k", "v"], ["a", 1], ["b", "=B2*2"], zeros=True), None, "never calculated"),
}


@pytest.fixture(scope="module")
def results(sandbox):
    jobs = []
    for name, case in CASES.items():
        book = case.content if isinstance(case.content, dict) else None
        if not book:
            sandbox.write(name, case.content)
        jobs.append([name, book, case.settled_by])
    sandbox.write("cases.json", json.dumps(jobs))
    assert sandbox.python(READER) == ""
    return dict(zip(CASES, json.loads(sandbox.read("results.json")), strict=True))


def test_a_file_gives_the_right_table_or_a_message_that_names_the_cause(results, subtests):
    for name, case in CASES.items():
        with subtests.test(name):
            (table, said), settled = results[name]
            assert case.says in said if case.says else not said
            if case.settled_by:
                assert table is None
                assert all(f"{argument}=" in said for argument in case.settled_by)
                table, said = settled
            assert table == case.table, said


def test_arguments_are_obeyed_and_wrong_ones_are_explained(sandbox):
    sandbox.write("japan.csv", "都市,人口\n東京,14\n".encode("cp932"))
    sandbox.write("sales.xlsx", sample("sales.xlsx"))
    said = sandbox.python(
        """
from skills.kit.tables import Unreadable, load
print(load("japan.csv", encoding="cp932").to_dict("list"))
open("huge.csv", "w").truncate(101 * 2**20)
for path, options in [
    ("japan.csv", {"encoding": "utf-8"}), ("japan.csv", {"sep": ";"}), ("japan.csv", {"types": {"a": "int"}}),
    ("sales.xlsx", {"sheet": "Costs"}), ("sales.xlsx", {"sheet": 2, "types": {"a": "text"}}), ("huge.csv", {}),
]:
    try:
        load(path, **options)
    except Unreadable as error:
        print(error)
"""
    )
    expected = ["{'都市': ['東京'], '人口': [14]}", "encoding='utf-8'", "no argument sep", "not 'int'"]
    expected += ["['Sales', 'Targets', 'Blank']", "It has: ['region', 'target']", "larger than 100 MB"]
    for line, words in zip(said.splitlines(), expected, strict=True):
        assert words in line
