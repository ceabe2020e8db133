import secrets

import pytest

from sandbox.folders import OUTPUTS
from tests.core.attachments.desk import sample
from tests.core.knowledge.readers.conftest import zipped

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture
def made(sandboxes):
    """The file that a script writes to `path`, with the toolbox's libraries."""

    async def make(script):
        path = f"{OUTPUTS}/{secrets.token_hex(4)}"
        sandboxes.folders("maker").write("make.py", f"path = {path!r}\n{script}".encode())
        result = await sandboxes.run("maker", "python make.py")
        assert not result.exit_code, result.output
        with sandboxes.folders("maker").open(path) as file:
            return file.read()

    return make


PDF = """
import typst
source = b'''#set document(title: "Handbook", author: ("Ana Ruiz", "Ben Ode"), date: datetime(year: 2024, month: 3, day: 9))
#set heading(numbering: "1.")
= Leave
Ask first.
== Days
You have 22.
#pagebreak()
They do not carry over.
#pagebreak()
#pagebreak()
= Pay
Monthly.'''
typst.compile(source, output=path, format="pdf")
"""  # noqa: E501
DOCX = """
import docx
document = docx.Document()
document.core_properties.author, document.core_properties.keywords = "Ana", "hr; leave"
document.add_heading("Handbook", 0)
document.add_heading("Days", 2)
document.add_paragraph("Set days_left * 2.")
table = document.add_table(0, 2)
for row in [("Country", "Days"), *((f"Country {n}", "22") for n in range(100))]:
    for cell, text in zip(table.add_row().cells, row):
        cell.text = text
document.save(path)
"""
LOOKS = """
import docx
document = docx.Document()
for text, style in [("Drain", "List Number"), ("Wait.", None), ("Delete", "List Number")]:
    document.add_paragraph(text, style)
paragraph = document.add_paragraph("10")
paragraph.add_run("6").font.superscript = True
paragraph.add_run(" in ")
paragraph.add_run("30").font.strike = True
paragraph.add_run("60 days")
table = document.add_table(2, 2)
table.cell(0, 0).merge(table.cell(1, 0)).text = "Ops"
table.cell(0, 1).text, table.cell(1, 1).text = "Ana", "Ben"
document.save(path)
"""
SHEET = """
import openpyxl
book = openpyxl.Workbook()
for row in [("item", "count"), ("bolt", 7), (), ("city", "rent"), *((f"Town {n}", n) for n in range(200))]:
    book.active.append(row)
book.save(path)
"""
PPTX = """
import pptx
from pptx.chart.data import CategoryChartData
deck = pptx.Presentation()
deck.slides.add_slide(deck.slide_layouts[6])
slide = deck.slides.add_slide(deck.slide_layouts[5])
slide.shapes.title.text = "Costs"
slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
data = CategoryChartData()
data.categories = ["May"]
data.add_series("Rent", [1200.5])
slide.shapes.add_chart(51, 0, 99, 9, 9, data)
slide.notes_slide.notes_text_frame.text = "Pause here"
deck.save(path)
"""


async def test_a_pdf_keeps_its_pages_and_outline(boxed, made):
    read = await boxed.file("scan0001.pdf", await made(PDF))

    assert [(chunk.page, chunk.heading, chunk.text.splitlines()[-1]) for chunk in read.chunks] == [
        (1, "1. Leave", "Ask first."),
        (1, "1. Leave > 1.1. Days", "You have 22."),
        (2, "1. Leave > 1.1. Days", "They do not carry over."),
        (4, "2. Pay", "Monthly."),
    ]
    assert (read.title, read.chunks[0].authors, read.chunks[0].date) == ("Handbook", ("Ana Ruiz", "Ben Ode"), "2024")
    assert read.remarks == ("1 page was left out as blank or scanned: 3.",)


async def test_a_word_document_keeps_its_headings_and_the_header_of_its_table(boxed, made):
    read = await boxed.file("a.docx", await made(DOCX))
    first, second = read.chunks

    assert first.text.startswith("Handbook\n\nDays\n\nSet days_left * 2.\n\nCountry | Days\nCountry 0 | 22\n")
    assert second.text.startswith("Country | Days\n")
    assert (read.title, second.heading) == ("Handbook", "Handbook > Days")
    assert (second.authors, second.tags) == (("Ana",), ("hr", "leave"))


async def test_a_word_document_keeps_what_its_looks_say(boxed, made):
    read = await boxed.file("a.docx", await made(LOOKS))

    assert read.text == "- Drain\nWait.\n\n- Delete\n10^6 in ~~30~~60 days\n\nOps | Ana\nOps | Ben"


async def test_a_second_table_on_a_sheet_has_its_own_header(boxed, made):
    read = await boxed.file("a.xlsx", await made(SHEET))

    assert {chunk.text.partition("\n")[0] for chunk in read.chunks[1:]} == {"city | rent"}


async def test_a_slide_is_a_page_with_its_notes(boxed, made):
    read = await boxed.file("a.pptx", await made(PPTX))
    (chunk,) = read.chunks

    assert (chunk.page, chunk.heading) == (2, "Costs")
    assert chunk.text == "Costs\n\nIn a group\n\nSeries | May\nRent | 1200.5\nNotes: Pause here"
    assert read.remarks == ("1 slide was left out as having no text: 1.",)


@pytest.mark.parametrize("name", ["sales.xlsx", "sales.xls"])
async def test_a_sheet_is_a_heading_whatever_the_file_is_called(name, boxed):
    read = await boxed.file("export.csv", sample(name))

    assert [chunk.heading for chunk in read.chunks] == ["Sales", "Targets"]
    assert "day | region | amount\n2024-01-13 | north | 1200.5\n" in read.text


async def test_each_unreadable_document_is_refused_with_its_reason(boxed):
    cases = {
        "locked.pdf": (sample("locked.pdf"), "protected by a password"),
        "locked.docx": (sample("locked.docx"), "protected by a password"),
        "report.doc": (sample("report.doc"), "old .doc format"),
        "scan.pdf": (sample("scan.pdf"), "as a scan does"),
        "cut.pdf": (sample("report.pdf")[:9000], "damaged"),
        "cut.docx": (sample("report.docx")[:3000], "damaged"),
        "broken.docx": (zipped({"word/document.xml": "<"}), "damaged"),
        "photo.txt": (sample("photo.jpg"), "not supported"),
        "noise.txt": (bytes(range(8)) * 99, "not text"),
        "empty.md": (b"", "it is empty"),
        "blank.md": (b" \n", "no text"),
    }
    for name, (content, reason) in cases.items():
        assert reason in await boxed.refusal(name, content), name


async def test_without_a_sandbox_documents_and_archives_are_refused(bare):
    for name, content in {
        "a.txt": sample("report.pdf"),
        "a.docx": sample("report.docx"),
        "a.zip": zipped({"a": "b"}),
    }.items():
        assert "needs a sandbox, and this installation has none" in await bare.refusal(name, content)
