"""Tables and answers that are too large for a chat."""

import codecs

import pytest

from adapters.markdown import syntax
from tests.adapters.markdown.chats import DISCORD, SLACK, answered, csv_rows, holds, table

PARAGRAPH = "This is one of many sentences. " * 20


def numbers(count):
    return [["n", "square"], *([str(n), str(n * n)] for n in range(count))]


def read(chat, markdown):
    texts, files = answered(chat, markdown)
    return "\n".join(message.text for message in chat.native(texts)), files


def test_a_table_of_50_rows_stays_in_the_chat(chat):
    text, files = read(chat, table(numbers(50)))
    assert not files
    assert text.endswith("2401")


def test_a_longer_table_becomes_its_first_rows_and_a_file(chat):
    text, files = read(chat, f"Before.\n\n{table(numbers(51))}\n\nAfter.")
    assert text.startswith("Before.")
    assert " ".join(text.split()).endswith("81 Showing 10 of 51 rows. The whole table is in table.csv. After.")
    assert list(files) == ["table.csv"]
    assert csv_rows(files["table.csv"]) == numbers(51)


def test_a_table_of_thousands_of_rows_reaches_its_file_whole():
    text, files = read(DISCORD, table(numbers(3000)) + "\n\n**After.**")
    assert csv_rows(files["table.csv"]) == numbers(3000)
    assert text.endswith("Showing 10 of 3,000 rows. The whole table is in table.csv.\n\nAfter.")


def test_a_table_too_long_to_parse_gets_no_partial_file(monkeypatch):
    monkeypatch.setattr(syntax, "MOST_SIGNS", 30)
    markdown = table(numbers(200))
    assert answered(DISCORD, markdown)[1] == {"answer.md": markdown.encode()}


def test_a_table_of_many_columns_shows_its_first(chat):
    rows = [[f"c{n}" for n in range(30)], [str(n) for n in range(30)]]
    text, files = read(chat, table(rows))
    assert f"Showing 1 of 1 row and {18 if chat is DISCORD else 20} of 30 columns." in text
    assert csv_rows(files["table.csv"]) == rows


def test_a_table_that_would_wrap_as_monospace_is_a_file_only_where_it_cannot_be_native(chat):
    rows = [["a", "b", "c"], ["東京 " * 10 + "end"] * 3]
    text, files = read(chat, table(rows))
    if chat is DISCORD:
        assert csv_rows(files["table.csv"]) == rows
        assert "with long cells shortened" in text
        assert max(len(line) + 2 * line.count("東京") for line in text.splitlines()) <= 100
    else:
        assert (files, text.count("end")) == ({}, 3)


def test_each_huge_table_has_its_own_file(chat):
    text, files = read(chat, f"{table(numbers(60))}\n\n{table(numbers(2))}\n\n{table(numbers(70))}")
    assert {name: len(csv_rows(content)) for name, content in files.items()} == {"table-1.csv": 61, "table-2.csv": 71}
    assert holds(text, "60 rows table-1.csv 70 rows table-2.csv")


def test_many_huge_tables_are_one_file():
    assert list(answered(SLACK, f"{table(numbers(60))}\n\n" * 6)[1]) == ["answer.md"]


def in_a_file(cell):
    content = answered(SLACK, table([[cell, "b"]] * 60))[1]["table.csv"]
    assert content.startswith(codecs.BOM_UTF8)
    assert content.count(b"\r\n") == 60
    [stored] = {row[0] for row in csv_rows(content)}
    return stored


@pytest.mark.parametrize("cell", ["-5", "+3.2%", "-1,200.50", "-$5", "-1e-3", "-", 'Zürich, "old"', "a=b; c", "a@b.c"])
def test_a_harmless_cell_is_stored_as_it_is(cell):
    assert in_a_file(cell) == cell


@pytest.mark.parametrize(
    ("cell", "stored"),
    [
        ("=1+1", "'=1+1"),
        ("+SUM(A1)", "'+SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("＝1", "'＝1"),
        ("&#9;=1", "'=1"),
        ("`=`1", "'=1"),
        ("a;=1+1", "a;'=1+1"),
    ],
)
def test_no_cell_can_run_as_a_formula(cell, stored):
    assert in_a_file(cell) == stored


@pytest.mark.parametrize("markdown", ["a<b & c_d _ 🙂> " * 600, "x" * 16_000], ids=["9,000", "16,000"])
def test_a_long_answer_is_shown_whole(chat, markdown):
    text, files = read(chat, markdown)
    assert not files
    assert holds(text, markdown)


def test_a_huge_answer_becomes_its_opening_an_outline_and_a_file(chat):
    sections = (f"## Part {n}\n\n{PARAGRAPH}\n\n### Detail {n}\n\n{PARAGRAPH * 4}\r\n\r\n" for n in range(6))
    markdown = "# Report\n\n" + "".join(sections)
    [part], files = answered(chat, markdown)
    opening, outline = part.plain.split("\n\nOutline\n")
    assert opening == f"Report\n\nPart 0\n\n{PARAGRAPH.strip()}"
    assert outline.startswith("• Part 0\n    • Detail 0\n• Part 1\n")
    assert outline.endswith("• Detail 5\n\nThis is only the opening. The whole answer is in answer.md.")
    assert files == {"answer.md": markdown.encode()}


def test_a_long_outline_keeps_its_top_level_and_counts_the_rest():
    [part], _ = answered(SLACK, "".join(f"# Part {n}\n## Detail\n{PARAGRAPH}\n" for n in range(40)))
    assert "• Part 13\n• Part 14\n• … and 25 more\n" in part.plain


def test_a_huge_answer_without_headings_has_no_outline(chat):
    [part], files = answered(chat, PARAGRAPH * 30 + "\ud83d")
    assert part.plain.endswith("sentences.\n\nThis is only the opening. The whole answer is in answer.md.")
    assert files["answer.md"].startswith((PARAGRAPH * 30).encode())


def test_a_huge_answer_has_the_files_that_its_opening_names():
    huge = table(numbers(60))
    text, files = read(SLACK, f"{huge}\n\n{PARAGRAPH * 30}\n\n{huge}")
    assert list(files) == ["table-1.csv", "answer.md"]
    assert holds(text, "table-1.csv answer.md")


def test_an_opening_full_of_long_addresses_is_still_short():
    texts, files = answered(SLACK, "[a] " * 500 + "\n\n[a]: https://example.com/" + "x" * 1000)
    assert (len(texts), list(files)) == (1, ["answer.md"])
