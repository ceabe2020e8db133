from tests.core.attachments.desk import entry

GERMAN = "Umsatz, Q1;;\n;;\nOrt;Stück;Betrag\nZürich;1.200;1.234,50\nKöln;8;7,25\nTotal;1.208;1.241,75\n"


async def test_the_model_is_shown_all_that_a_plain_read_would_get_wrong(desk):
    told = (await desk.send({"umsatz.csv": GERMAN.encode("cp1252")})).listing

    assert "".join(f"\n  > {line}" for line in GERMAN.splitlines()) in told
    for fact in (
        "encoding seems to be cp1252",
        "the separator is ';'",
        "I took row 3 as the header",
        "I left out the last row, `Total`",
        "`Betrag` have a decimal comma: I read `1.234,50` as 1234.5",
        "`1.200`, whose point I took to mark thousands",
        "'Stück': int64, from 8 to 1200",
        "2 rows of data, 3 columns",
    ):
        assert fact in told


async def test_doubts_are_stated_and_a_plain_table_raises_none(desk):
    received = await desk.send(
        {
            "plain.csv": b"day,amount\n2024-01-13,1.200\n2024-02-01,7.000\n",
            "dates.tsv": "day\tamount\n01/02/2024\t1 200,50\n03/04/2024\t7\n".encode("utf-16"),
            "ragged.xls": b"a,b\n1,2\n1,2,3\n",
            "notes.txt": "Grüße aus Köln".encode("utf-16"),
        }
    )

    assert not received.problems
    assert "Take care" not in entry(received, "plain.csv")
    assert "'amount': float64, from 1.2 to 7" in entry(received, "plain.csv")
    assert "read as month first, though they may be day first" in entry(received, "dates.tsv")
    assert "'amount': float64, from 7 to 1200.5" in entry(received, "dates.tsv")
    assert "row 3 has 3 fields" in entry(received, "ragged.xls")
    assert "> Grüße aus Köln" in entry(received, "notes.txt")


async def test_a_profile_of_part_of_a_table_says_so(desk):
    told = (await desk.send({"long.csv": b"a,b\n" + b"1,2\n" * 200_001})).listing

    assert "Only the first 200,000 rows were looked at" in told
    assert "rows of data" not in told


async def test_a_sheet_may_start_anywhere_and_hold_errors_and_uncalculated_formulas(desk):
    rows = [["Title"], ["amount", "region", "double"], [5, "north", "=B4*2"], ["#DIV/0!", "west"], [5, "Total"]]
    await desk.python(
        f"import openpyxl; book = openpyxl.Workbook(); book.active.append([])\n"
        f"for row in {rows}: book.active.append([None, *row])\nbook.save('book.xlsx')"
    )
    with desk.bench.folders.open("book.xlsx") as file:
        told = (await desk.send({"book.xlsx": file.read()})).listing

    for fact in ("row 3 as the header", "last row, `Total`", "#DIV/0! | west", "5 to 5; 1 missing", "never calculated"):
        assert fact in told
