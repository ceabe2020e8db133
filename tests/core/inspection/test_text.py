"""Files of text, which need no sandbox."""

import pytest

from core.inspection.covers import covers
from core.inspection.inspector import inspect
from core.inspection.readers.contents import TEXT_CHARACTERS
from core.inspection.report import Chart, Section
from tests.core.inspection.files import deliverables
from tests.core.workbench import workbench


@pytest.fixture
def look(tmp_path):
    async def look(name, content):
        bench = workbench(tmp_path)
        [found] = await inspect(bench, deliverables(bench, {name: content}))
        return found

    return look


async def test_markdown_gives_a_line_for_each_paragraph_row_and_reference_and_leaves_out_code(look):
    found = await look(
        "report.md",
        "# Work\n\nOutput rose\nby [13%](https://example.org/a).\n\n```\n# limit = 98765\n```\n\n"
        "| N | Gain |\n|---|---|\n| 249 | 13 |\n\n"
        "## References\n\nExample Lab. (2020). One.\nSample Bureau. (2021). Two.\n\n[1] Three\n[2] Four\n\n3. Five\n",
    )
    assert found.sections == (
        Section("Work", 1, "Output rose by 13%.\nN | Gain\n249 | 13"),
        Section(
            "References", 2, "Example Lab. (2020). One.\nSample Bureau. (2021). Two.\n[1] Three\n[2] Four\n3. Five"
        ),
    )
    assert (found.kind, found.links) == ("document", ("https://example.org/a",))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<title>T</title><style>p {width: 77px}</style><h2>Summary</h2><p>Caf&eacute; is<br> "),
        ("a.md", "\ufeff**Summary:**\r\n\r\nCafé is\r\n"),
        ("a.txt", "SUMMARY\nCafe\u0301 is\n"),
        ("a.TXT", "Summary\n-------\n\nCafé is"),
    ],
)
async def test_a_heading_is_found_however_it_is_marked(look, name, content):
    content = content.replace(" is", " is open.")
    [section] = (await look(name, content)).sections
    assert (section.heading.lower(), section.text) == ("summary", "Café is open.")


@pytest.mark.parametrize("content", ['n,note\n249,"a, b"\n', "n;note\r\n249;a, b\r\n"])
async def test_cells_stay_apart(look, content):
    found = await look("a.csv", content)
    assert (found.kind, found.text) == ("sheet", "n | note\n249 | a, b")


async def test_code_is_kept_as_it_is(look):
    found = await look("app.py", "def main():\n    pass\n")
    assert (found.kind, found.text) == ("other", "def main():\n    pass")


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.json", '{"a": 1,}', "it is not valid JSON"),
        ("a.json", '{"a": NaN}', "NaN is not a JSON value"),
        ("a.json", "[" * 100_000, "does not open as JSON"),
        ("a.md", "", "it is empty"),
        ("a.md", " \n", "nothing in it"),
        ("a.md", b"\x89PNG\0\0", "does not hold UTF-8 text"),
        ("a.html", "# Title", "no HTML in it"),
        ("a.doc", "Title", "it is not such a file"),
        ("a.pdf", "%PDF-1.7", "cannot be opened without a sandbox"),
    ],
    ids=lambda value: repr(value)[:20],
)
async def test_what_does_not_open_says_why(look, name, content, problem):
    assert problem in (await look(name, content)).problem


async def test_a_picture_that_is_not_delivered_is_a_fault_unless_it_is_a_logo(look):
    found = await look("a.md", "![](logo.png) ![Sales](sales.png) ![Again](sales.png)")
    assert found.charts == (Chart("the picture sales.png", "it is not among the delivered files"),)


async def test_a_very_long_text_is_cut(look):
    found = await look("a.log", "words\n" * TEXT_CHARACTERS)
    assert found.cut
    assert 0 < len(found.text) <= TEXT_CHARACTERS


async def test_tags_that_never_end_do_not_hold_up_the_host(look):
    assert (await look("a.html", "<p>Words</p>" + "<a " * 100_000)).text == "Words"


async def test_without_a_sandbox_there_are_no_covers(tmp_path):
    bench = workbench(tmp_path)
    assert await covers(bench, deliverables(bench, {"a.pdf": "%PDF-1.7"})) == []
