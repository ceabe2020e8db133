import io
import json
import re
import zipfile

import pytest
from markdown_it import MarkdownIt

from core.sources.ledger import SOURCES_FILE
from sandbox.folders import OUTPUTS, UPLOADS

SKILL = "/mnt/skills/slide-deck"
SALES = "quarter;vendor;units\nQ1;Café Été;30\nQ1;東京電機;10\nQ4;Café Été;25\nQ4;東京電機;60\nQ4;東京電機;15\n"
SOURCES = [{"id": "S1", "type": "webpage", "title": "A made-up <b>report</b>", "URL": "https://example.org/report"}]
SENTENCE = "Approval abroad takes longer than planned, so the launch in the larger markets moves to spring"


def chart(rows, kind="bar"):
    return f"```chart\ntype: {kind}\n" + "".join(f"| {row} |\n" for row in rows) + "```\n"


GOOD = {
    "long": "## Points\n"
    + "".join(f"{at}. {SENTENCE} {at}\n" for at in range(1, 16))
    + "## Rows\n| Name | Comment |\n|--|--|\n"
    + "".join(f"| Row {at} | {SENTENCE} |\n" for at in range(20)),
    "formulas": "## <b>2*3*4</b> & {{ x }}\n"
    + chart(["Name | =A1", "=1+1 | 3", "{=2+2} | 4", "http://example.org | 5"]),
    "sloppy": "---\n# Slide 2: Growth\n• One\n• Two\n**Speaker notes:** Pause here.\n"
    '```json\n{"type": "Line chart", "labels": ["A", "B"], "values": [1, 2],'
    '"xlabel": "Part", "y_label": "Size"}\n```\n'
    "# Quiz\n1. Which is larger?\n   a) One\n   b) Two\n   **Answer:** Two\n"
    "# Sources\n- Something half remembered [S1]",
    "uneven": "## Years\n" + chart(["Year | Sales", "2000 | $1M", "2020 | $2M", "2021 | $4M"], "line"),
}
BAD = {
    "## Sales\n```chart\ndata: sales.csv\nx: month\n```": "Slide \"Sales\" (line 2): there is no column 'month'",
    "## A\n```chart\ndata: sales.csv\nx: vendor\ny: units\n```": "Several rows have the same vendor",
    "## A\n```chart\ndata: absent.csv\n```": "absent.csv does not exist. There are: sales.csv",
    "## A\n```chart\ncolour: red\n```": "'colour' is not a setting",
    "## A\n```chart\ntype: bar\n## B\n- Lost": "block on line 3 is never closed",
    "## A\n" + chart(["Name | N", "a | 0", "b | 0"]): "the chart would be empty",
    "## A\n" + chart(["Name | N", "a | many", "b | few"]): "must hold numbers",
    "## A\n" + chart(["Name | N", f"{SENTENCE * 2} | 1", "b | 2"]): "labels do not fit",
    "## A\n" + chart(["Name | N", "a | 98", "b | 1", "c | 1"], "pie"): "thin slices would overlap",
    "## A\n- Claim [@S9]": "S9 is not a source that was read",
    "## A\n![x](absent.png)\n## B\n```quiz\nQ: Why?\n```": 'Slide "B" (line 4): question 1 of the quiz has no',
    "## A\n```quiz\nQ: Which?\nA) x\nB) y\nAnswer: D\n```": "must be one of A, B",
    "## A\n```simulation\nn: 10000\ntrials: 100000\n```": "keep n times trials within",
    "## A\n| a | b |\n|-|-|\n| 1 | 2 | 3 |": "more cells than the header",
    f"## A\n- {SENTENCE * 30}": "is too long for a slide",
    f"## {SENTENCE * 3}\n- x": "the title is too long",
    "## A\n- x\n" * 101: "100 is the most",
}

# One process builds and reads them all, since importing the libraries takes longer than any deck.
BUILD_ALL = """
import contextlib, io, json, pathlib
from pptx import Presentation
from PIL import Image
from skills.kit.slides import DeckError
from skills.kit.slides.building import build

def seen(slide):
    shapes = list(slide.shapes)
    charts = [shape.chart for shape in shapes if getattr(shape, "has_chart", False)]
    tables = [shape.table for shape in shapes if getattr(shape, "has_table", False)]
    return {
        "title": slide.shapes.title.text,
        "layout": slide.slide_layout.name,
        "lines": [p.text for shape in shapes[1:] if shape.has_text_frame for p in shape.text_frame.paragraphs],
        "notes": slide.notes_slide.notes_text_frame.text if slide.has_notes_slide else "",
        "series": {each.name: each.values for chart in charts for plot in chart.plots for each in plot.series},
        "labels": [text for chart in charts for text in chart._chartSpace.xpath("//c:title//a:t/text()")],
        "kinds": [chart.chart_type.name for chart in charts],
        "rows": [[cell.text for cell in row.cells] for table in tables for row in table.rows],
        "boxes": [[s.left, s.top, s.left + s.width, s.top + s.height] for s in shapes],
        "placeholders": all(shape.is_placeholder for shape in shapes),
    }

Image.linear_gradient("L").resize((200, 400)).save("photo.png")
results = {}
for source in pathlib.Path().glob("*.md"):
    target, printed = source.with_suffix(".pptx"), io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            build(source, target)
        results[source.stem] = {"printed": printed.getvalue(), "slides": list(map(seen, Presentation(target).slides))}
    except DeckError as error:
        results[source.stem] = {"error": str(error), "written": target.exists()}
pathlib.Path("results.json").write_text(json.dumps(results))
"""


def example(sandbox, page, language):
    return next(
        token.content for token in MarkdownIt().parse(sandbox.output(f"cat {SKILL}/{page}")) if token.info == language
    )


@pytest.fixture(scope="module")
def decks(sandbox):
    sandbox.write(f"{UPLOADS}/sales.csv", SALES)
    sandbox.write(SOURCES_FILE, json.dumps(SOURCES))
    for name, page in {"deck": "SKILL.md", "lesson": "references/lesson.md", "all": "references/slides.md"}.items():
        sandbox.write(f"{name}.md", example(sandbox, page, "markdown"))
    for name, outline in [*GOOD.items(), *enumerate(BAD)]:
        sandbox.write(f"{name}.md", f"# Title\n{outline}")
    sandbox.python(BUILD_ALL)
    return json.loads(sandbox.read("results.json"))


def titled(deck, start):
    assert "slides" in deck, deck
    return [slide for slide in deck["slides"] if slide["title"].startswith(start)]


def test_the_example_makes_its_goals_file_with_the_same_bytes_each_time(sandbox, decks):
    goal = json.loads(example(sandbox, "SKILL.md", "json"))
    assert f"Charts: {goal['min_charts']}." in sandbox.output(example(sandbox, "SKILL.md", "bash"))
    assert sandbox.read(f"{OUTPUTS}/{goal['files'][0]}") == sandbox.read("deck.pptx")


def test_shares_are_computed_printed_and_drawn_with_labels(decks):
    [slide] = titled(decks["deck"], "Share by quarter")
    assert slide["series"] == {"Café Été": [75, 25], "東京電機": [25, 75]}
    assert slide["labels"] == ["Share of units sold, by vendor", "Quarter", "Share of units (%)"]
    assert re.search(r"Q4 +25 +75", decks["deck"]["printed"])
    assert slide["lines"] == ["Market share review", "2"]


def test_each_kind_of_slide_has_its_layout(decks):
    slides = titled(decks["all"], "")
    assert [slide["layout"] for slide in slides[:4]] == [
        "Title Slide",
        "Section Header",
        "Key Figures",
        "Content with Caption",
    ]
    assert titled(decks["all"], "Two columns")[0]["lines"][:4] == [
        "Strengths",
        "Loyal customers",
        "Risks",
        "One supplier",
    ]
    assert titled(decks["all"], "A table from")[0]["rows"][:2] == [["Vendor", "Units"], ["Café Été", "25"]]
    left, top, right, bottom = titled(decks["all"], "A picture")[0]["boxes"][1]
    assert bottom - top == 2 * (right - left)


def test_typed_chart_values_are_in_the_notes_and_not_printed_as_if_computed(decks):
    assert "North: 1.9" in titled(decks["all"], "A chart of typed")[0]["notes"]
    assert "1.9" not in decks["all"]["printed"]


def test_cited_sources_are_listed_in_place_of_a_typed_list(decks):
    for name in ("all", "sloppy"):
        last = titled(decks[name], "")[-1]
        assert last["title"] == "References"
        assert re.search("A made-up <b>report</b>.*https://example.org/report", last["lines"][0])
    assert "half remembered" not in str(decks["sloppy"]["slides"])


def test_shapes_are_placeholders_that_stay_on_the_slide_and_apart(decks):
    for name in ("deck", "lesson", "all", *GOOD):
        for slide in titled(decks[name], ""):
            assert slide["placeholders"]
            for at, (left, top, right, bottom) in enumerate(slide["boxes"]):
                assert 0 < left < right < 12_192_000
                assert 0 < top < bottom < 6_858_000
                assert not any(left < r and x < right and top < b and y < bottom for x, y, r, b in slide["boxes"][:at])


def test_the_simulation_agrees_with_theory_and_prints_every_figure(decks):
    for size, mean, spread, _, _ in titled(decks["lesson"], "Simulation: results")[0]["rows"][1:]:
        assert float(mean) == pytest.approx(1, abs=0.05)
        assert float(spread) == pytest.approx(int(size) ** -0.5, rel=0.05)
    slides = titled(decks["lesson"], "Simulation (n")
    assert [sum(slide["series"]["Simulated"]) for slide in slides] == [5000] * 3
    assert all(line in decks["lesson"]["printed"] for slide in slides for line in slide["lines"][:-2])


def test_answers_come_after_all_the_questions(decks):
    *questions, answers = titled(decks["lesson"], "Quiz")
    assert len(questions) == 2
    assert "B) It halves" in answers["lines"]
    assert "√4" not in str(questions)


def test_long_text_and_tables_go_on_with_nothing_lost(decks):
    points, rows = titled(decks["long"], "Points"), titled(decks["long"], "Rows")
    assert points[-1]["title"] == "Points (continued)"
    assert [line for slide in points for line in slide["lines"][:-2]] == [f"{SENTENCE} {at}" for at in range(1, 16)]
    assert [slide["rows"][0] for slide in rows[:2]] == [["Name", "Comment"]] * 2
    assert [row[0] for slide in rows for row in slide["rows"][1:]] == [f"Row {at}" for at in range(20)]


def test_text_stays_text_on_slides_and_in_workbooks(sandbox, decks):
    assert decks["formulas"]["slides"][1]["title"] == "<b>2*3*4</b> & {{ x }}"
    deck = zipfile.ZipFile(io.BytesIO(sandbox.read("formulas.pptx")))
    workbook = zipfile.ZipFile(io.BytesIO(deck.read(next(name for name in deck.namelist() if name.endswith(".xlsx")))))
    assert not re.search(b"<f[ >]|hyperlink", workbook.read("xl/worksheets/sheet1.xml"))
    assert all(f">{text}<" in workbook.read("xl/sharedStrings.xml").decode() for text in ("=A1", "=1+1", "{=2+2}"))


def test_the_usual_slips_are_forgiven(decks):
    [slide] = titled(decks["sloppy"], "Growth")
    assert (slide["lines"][:2], slide["series"]) == (["One", "Two"], {"Size": [1, 2]})
    assert slide["notes"].startswith("Pause here.")
    assert "B) Two" in titled(decks["sloppy"], "Quiz: answers")[0]["lines"]


def test_uneven_years_are_drawn_to_scale_with_their_unit(decks):
    [slide] = titled(decks["uneven"], "Years")
    assert (slide["kinds"], slide["labels"][-1]) == (["XY_SCATTER_LINES"], "Sales ($M)")


@pytest.mark.parametrize(("number", "message"), list(enumerate(BAD.values())))
def test_a_fault_is_named_and_nothing_is_written(decks, number, message):
    assert message in decks[str(number)]["error"]
    assert not decks[str(number)]["written"]
