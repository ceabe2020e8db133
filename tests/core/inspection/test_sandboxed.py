"""Files that real libraries made, inspected in a real sandbox."""

import base64
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import pytest_asyncio

from core.inspection.covers import covers
from core.inspection.inspector import inspect
from core.inspection.report import Chart, Section
from sandbox.folders import OUTPUTS, WORKSPACE
from sandbox.pool import Sandboxes
from tests.core.inspection.files import deliverables
from tests.core.workbench import sandboxed_workbench
from tests.needs import missing

pytestmark = pytest.mark.asyncio(loop_scope="module")
NO_DATA = "it shows no data"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def bench(tmp_path_factory):
    async with sandboxed_workbench(tmp_path_factory.mktemp("inspection")) as bench:
        yield bench


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def samples(bench):
    bench.folders.write("samples.py", Path(__file__).with_name("samples.py").read_bytes())
    result = await bench.sandboxes.run(bench.thread_id, f"cd {OUTPUTS} && python {WORKSPACE}/samples.py")
    assert not result.exit_code, result.output
    made = {path.name: path.read_bytes() for path in (bench.folders.root / "outputs").iterdir()}
    return made | {
        "text.pdf": "# A report",
        "text.docx": "# A report",
        "text.pptx": "# A deck",
        "deck.docx": made["deck.pptx"],
        "vast.docx": made["vast.zip"],
        "jpeg.png": made["points.jpg"],
        "page.md": "![](bars.png) ![](charts/zero-bars.png)",
        "page.html": f'<img alt="Pie" src="data:image/png;base64,{base64.b64encode(made["pie.png"]).decode()}">',
    }


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def found(bench, samples):
    return dict(zip(samples, await inspect(bench, deliverables(bench, samples)), strict=True))


@pytest.mark.parametrize("name", ["tagged.pdf", "bare.pdf"])
async def test_a_pdf_is_put_together_again_from_its_lines(found, name):
    findings, data, references = found[name].sections
    assert [(each.heading, each.level) for each in found[name].sections] == [
        ("Findings", 1),
        ("Data", 2),
        ("References", 1),
    ]
    assert findings.text.startswith("Output rose by 13.5 in 2020")
    assert "The end." in findings.text
    captions = ["Figure 1: Drawn", "Figure 2: Embedded", "Figure 3: Nothing", "Figure 4: Again"]
    assert data.text.splitlines() == [*captions, "Study | N | Gain", "A trial with a name that wraps | 249 | 13"]
    links = [
        f"https://example.org/papers/working-from-home/long-address-of-the-paper-{y}.html" for y in range(2010, 2019)
    ]
    assert references.text.splitlines() == [
        f"Example Institute. ({year}). Internationalization of telecommuting characteristics in organizations. {link}"
        for year, link in enumerate(links, 2010)
    ]
    assert found[name].links == tuple(links)
    assert [chart.problem for chart in found[name].charts] == ["", "", NO_DATA]


async def test_a_footnote_s_mark_does_not_join_a_number(found):
    assert "2020 1" in found["tagged.pdf"].text


async def test_pages_of_plots_are_charts_and_their_labels_are_not_text(found):
    assert found["plots.pdf"].charts == (Chart("page 1"), Chart("page 2", NO_DATA))
    assert found["plots.pdf"].text == ""


@pytest.mark.parametrize(
    "name", ["line.svg", "bars.png", "pale-bars.png", "points.jpg", "pie.png", "heat.png", "dashes.png", "timeline.png"]
)
async def test_a_chart_with_data_counts(found, name):
    assert (found[name].kind, found[name].charts) == ("image", (Chart(""),))


@pytest.mark.parametrize("name", ["legend-only.png", "dark-axes.png", "zero-bars.png", "axes.svg", "blank.png"])
async def test_an_empty_chart_is_caught(found, name):
    assert found[name].charts == (Chart("", "it is blank" if name == "blank.png" else NO_DATA),)


@pytest.mark.parametrize("name", ["photo.png", "emblem.png"])
async def test_other_pictures_are_no_charts(found, name):
    assert (found[name].problem, found[name].charts) == ("", ())


async def test_a_page_s_charts_are_those_that_it_holds_or_that_are_delivered_with_it(found):
    assert [chart.problem for chart in found["page.md"].charts] == ["", NO_DATA]
    assert found["page.md"].charts[0].digest == found["bars.png"].charts[0].digest
    assert found["page.html"].charts == (Chart("the picture Pie"),)


async def test_a_word_document(found):
    assert found["styled.docx"].sections == (
        Section("Findings", 1, "Café output rose."),
        Section("Data", 2, "249 | 13", pictures=3),
        Section("References", 1, "1. First source.\n2. Second source."),
    )
    assert found["styled.docx"].charts == (Chart("picture 1"), Chart("picture 3", NO_DATA))
    assert found["styled.docx"].links == ("https://example.org/a",)
    assert found["bold.docx"].sections == (Section("Summary", 2, "All is well."),)


async def test_a_deck_has_its_titles_notes_and_native_charts(found):
    assert found["deck.pptx"].text == "Share\nSay what Share means.\nOutlook\nSay what Outlook means."
    assert found["deck.pptx"].charts == (Chart("slide 1"), Chart("slide 2", NO_DATA))


async def test_a_workbook_s_charts_are_judged_by_the_cells_that_they_name(found):
    assert found["sales.xlsx"].text == "Q1 sales\nNorth | 1.5 | =B1*2"
    assert found["sales.xlsx"].charts == (Chart("chart 1"), Chart("chart 2", NO_DATA))


async def test_an_archive_has_a_section_for_each_member(found):
    assert found["app.zip"].text == "app/main.py\ndef main():\n    pass\nblank.png"
    assert found["app.tar.gz"].text == "notes.txt\nhello"


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("text.pdf", "it is not a PDF"),
        ("cut.pdf", "cut short"),
        ("blank.pdf", "its pages are blank"),
        ("text.docx", "it is not a Word document"),
        ("deck.docx", "another kind of file"),
        ("blank.docx", "nothing in it"),
        ("vast.docx", "unpacks to over 200 MB"),
        ("cut.zip", "cut short"),
        ("cut.png", "cut short"),
        ("jpeg.png", "a picture of the type JPEG"),
    ],
)
async def test_what_does_not_open_as_its_type_says_why(found, name, problem):
    assert problem in found[name].problem


async def test_only_what_is_too_long_is_cut(found):
    assert {name for name, each in found.items() if each.cut} == {"long.pdf", "vast.zip"}
    assert found["long.pdf"].about == "PDF, 1,000 pages"


async def test_the_stored_bytes_are_read_whatever_the_thread_s_folder_holds_now(bench, samples):
    files = deliverables(bench, {"app.zip": samples["cut.zip"]})
    [found] = await inspect(bench, files)
    assert "cut short" in found.problem


async def test_text_needs_no_sandbox_and_a_failed_sandbox_spoils_only_the_rest(bench, samples, tmp_path):
    broken = replace(bench, sandboxes=Sandboxes(bench.sandboxes.settings, tmp_path, name="bubblewrap"))
    files = deliverables(bench, {"a.md": "Words", "a.pdf": samples["tagged.pdf"]})
    assert (await inspect(broken, files[:1]))[0].text == "Words"
    assert await covers(broken, files[:1]) == []
    assert not (tmp_path / "threads").exists()

    text, pdf = await inspect(broken, files)
    assert (text.text, pdf.problem) == ("Words", "the sandbox failed while opening it. Hartline's log has the cause")
    assert await covers(broken, files) == []
    await broken.sandboxes.close()


async def test_a_file_that_kills_its_reader_spoils_no_other(bench, samples):
    settings = bench.sandboxes.settings
    bench.sandboxes.settings = settings.model_copy(update={"sandbox_memory_mb": 200})
    try:
        names = ["app.zip", "huge.png", "app.tar.gz"]
        huge = await bench.sandboxes.run(
            bench.thread_id, """python -c "from PIL import Image; Image.new('1', (8900, 8900)).save('huge.png')" """
        )
        assert not huge.exit_code
        contents = samples | {"huge.png": (bench.folders.root / "workspace/huge.png").read_bytes()}
        first, second, third = await inspect(bench, deliverables(bench, {name: contents[name] for name in names}))
    finally:
        bench.sandboxes.settings = settings
    assert (first.problem, third.problem) == ("", "")
    assert "more memory than the sandbox has" in second.problem


async def test_a_pdf_gets_a_cover_and_neither_a_bad_one_nor_the_same_deck_does(bench, samples):
    contents = {"bad.pdf": "words", "talk.pptx": samples["deck.pptx"], "talk.pdf": samples["plots.pdf"]}
    [cover] = await covers(bench, deliverables(bench, contents))
    assert cover.path == f"{OUTPUTS}/talk-page-1.png"
    [found] = await inspect(bench, [cover])
    assert (found.about, found.charts) == ("PNG picture, 1400 by 934 pixels", (Chart(""),))


async def test_a_deck_gets_a_cover_from_libreoffice(bench, samples):
    if not shutil.which("soffice"):
        missing("LibreOffice: apt-get install --no-install-recommends libreoffice-impress")
    [cover] = await covers(bench, deliverables(bench, {name: samples[name] for name in ("text.pptx", "deck.pptx")}))
    assert cover.path == f"{OUTPUTS}/deck-page-1.png"
    [found] = await inspect(bench, [cover])
    assert found.charts == (Chart(""),)
