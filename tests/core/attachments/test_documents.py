import io
import zipfile

import pytest

from core.attachments import preparing, sandboxed
from sandbox.folders import UPLOADS, WORKSPACE
from tests.core.attachments.desk import entry, sample


def zipped(name, size):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(name, bytes(size))
    return buffer.getvalue()


@pytest.mark.parametrize("desk", ["bubblewrap", "docker"], indirect=True)
async def test_a_document_gets_a_copy_that_replaces_no_upload(desk):
    name = "it's $(date).docx"
    received = await desk.send({name: sample("report.docx"), f"{name}.md": b"Mine"})

    assert not received.problems
    assert desk.upload(f"{name}.md") == b"Mine"
    assert "| North | 12 | 1200.50 |" in desk.upload(f"{name}-2.md").decode()
    assert f"is {UPLOADS}/{name}-2.md\n" in entry(received, name)
    assert "\n  > # Quarterly report\n" in entry(received, name)
    assert not [path for path, _ in desk.bench.folders.listing(WORKSPACE) if ".reading" in path]


async def test_a_file_is_read_as_what_it_is_whatever_its_name(desk):
    received = await desk.send(
        {"plan.pdf": sample("plan.pptx"), "old.csv": sample("sales.xls"), "page.pdf": b"<html>Sign in</html>"}
    )

    assert "Despite its name, it holds an Office file. A PowerPoint" in entry(received, "plan.pdf")
    assert b"# Launch plan\nShip in March" in desk.upload("plan.pdf.md")
    assert "'amount': float64, from 99.25 to 1200.5" in entry(received, "old.csv")
    assert "Despite its name, it holds text." in entry(received, "page.pdf")


async def test_each_unreadable_document_is_kept_and_named_with_its_reason(desk, monkeypatch):
    monkeypatch.setattr(preparing, "DOCUMENT_BYTES", 1_000_000)
    cases = {
        "locked.pdf": (sample("locked.pdf"), "protected by a password"),
        "locked.docx": (sample("locked.docx"), "protected by a password"),
        "report.doc": (sample("report.doc"), "old .doc format"),
        "scan.pdf": (sample("scan.pdf"), "no text, only pictures"),
        "cut.pdf": (sample("report.pdf")[:9000], "damaged"),
        "cut.docx": (sample("report.docx")[:3000], "damaged"),
        "bomb.docx": (zipped("word/document.xml", 201 * 2**20), "unpacks to more than 200 MB"),
        "archive.xlsx": (zipped("notes.txt", 10), "not a .docx, .xlsx or .pptx file inside"),
        "large.pdf": (sample("report.pdf") + bytes(1_000_000), "larger than the 977 KB that I can convert"),
        "empty.pdf": (b"", "it is empty"),
    }
    received = await desk.send({name: content for name, (content, _) in cases.items()}, sees=False)

    for problem, (name, (content, reason)) in zip(received.problems, cases.items(), strict=True):
        assert f"“{name}”" in problem
        assert reason in problem
        assert problem in entry(received, name)
        assert desk.upload(name) == content


async def test_a_model_that_sees_is_pointed_to_a_scans_pages(desk):
    received = await desk.send({"scan.pdf": sample("scan.pdf")})

    assert not received.problems
    assert "Use view_image, with a page number" in received.listing


async def test_a_long_pdf_is_copied_whole_and_its_scanned_pages_are_named(desk):
    desk.bench.folders.write("text.pdf", sample("report.pdf"))
    desk.bench.folders.write("scan.pdf", sample("scan.pdf"))
    await desk.python(
        "from pypdfium2 import PdfDocument as D\nlong = D.new()\n"
        "long.import_pages(D('text.pdf'), [0] * 49); long.import_pages(D('scan.pdf')); long.save('long.pdf')"
    )
    with desk.bench.folders.open("long.pdf") as file:
        received = await desk.send({"long.pdf": file.read()})

    assert "50 pages. These pages have no text, and may be scans: 50." in received.listing
    assert received.listing.count("Quarterly") < desk.upload("long.pdf.md").count(b"Quarterly") == 49


async def test_a_conversion_that_takes_too_long_is_ended(desk, monkeypatch):
    monkeypatch.setattr(sandboxed, "SECONDS", 0.05)
    received = await desk.send({"report.docx": sample("report.docx")})

    assert received.problems == ("I cannot read “report.docx”: reading it passed the time limit of 0.05 s.",)


async def test_with_no_sandbox_a_document_is_kept_and_a_table_is_still_shown(bare_desk):
    received = await bare_desk.send({"report.pdf": sample("report.pdf"), "sales.csv": b"a;b\n1,5;2\n"})

    assert received.problems == ("I cannot read “report.pdf”: that needs a sandbox, and this installation has none.",)
    assert bare_desk.upload("report.pdf") == sample("report.pdf")
    assert entry(received, "sales.csv").endswith("\n  > a;b\n  > 1,5;2")
