"""The research-report skill, and with it the engine of all the document skills. Every source here is made up."""

from dataclasses import replace

import pytest

from core.goals.goal import Goal
from core.sources.ledger import Reading
from tests.skills.builtin.documents import (
    build_each,
    faults,
    follow,
    inspected,
    output,
    pages,
    shown,
    squeezed,
    word_part,
)

LONG_ADDRESS = "https://example.org/" + "pathwithnobreak" * 12 + "?a=1&b=2"
MARKUP = "#panic() $x$ @label <w:b/> \\ & ]]>"
TRIAL = Reading("https://example.org/trial", "Does hybrid work pay?", "article-journal")
SOURCES = [
    replace(
        TRIAL,
        authors=("Müller, Anna-Lena", "van der Probe, B."),
        published="2020-03",
        container="Journal of Made-up Work",
        volume="3",
        issue="2",
        pages="10-20",
        doi="10.5555/trial_1",
    ),
    Reading(LONG_ADDRESS, "Working at home: a made-up guide", container="Example Site"),
    Reading("https://example.org/z", "Zones of work", "report", ("Example Lab",), "2020"),
    Reading("https://example.org/a", "Attendance survey", "webpage", ("Example Lab",), "2020-05-01"),
    Reading("/mnt/user-data/uploads/sales.xlsx", "sales.xlsx", "document"),
    Reading(
        "https://example.org/p",
        f"在宅勤務 {MARKUP}\x00",
        "article",
        ("Échantillon, c", "王, 小明", "Muster, D"),
        "2021",
    ),
    Reading("https://example.org/unused", "Never cited"),
]
CITING = """
## Findings

@S3 disagrees with @S1. Others do too [@S4; @S3], as do [S2] and ([@S6, p. 4]). [S5] has the sales.

![Figure 9: Output [@S1]](plot.svg)

## References

1. Invented, A. (1999). Nothing.

## Appendix

Write to someone@S1.example.
"""
APA = [
    f"Échantillon, C., 王, 小明, & Muster, D. (2021). 在宅勤務 {MARKUP} [Preprint]. https://example.org/p",
    "Example Lab. (2020a, May 1). Attendance survey. https://example.org/a",
    "Example Lab. (2020b). Zones of work. https://example.org/z",
    "Müller, A.-L., & van der Probe, B. (2020). Does hybrid work pay? Journal of Made-up Work, 3(2), 10–20. "
    "https://doi.org/10.5555/trial_1",
    "sales.xlsx [Attached file]. (n.d.).",
    f"Working at home: a made-up guide. (n.d.). Example Site. {LONG_ADDRESS}",
]
LAYOUT = f"""# A title about télétravail and 远程办公 {"that goes on and on " * 6}

## Text

Kept: {MARKUP} and\x07&#12; more. {LONG_ADDRESS} {"w" * 150} 📊

```
{"y" * 150}
```

Table: Long

| Row name | Remark |
|---|---|
| first | {"z" * 150} |
| tall | {"A cell that is taller than a page. " * 200} |
{"| row | A remark. |{0}" * 20}
## Wide

|{" Measurement |" * 10}
|{"---|" * 10}
|{" 12,345.67 |" * 10}
Table 7: Wide
""".replace("{0}", "\n")
CHARTS = """# Charts

Line chart: Days at home

| Year | North (%) | South (%) |
|---|---|---|
| 2019 | 5.5 | n/a |
| 2023 | 28.5 [@S1] | 31.5% |

**Chart 2:** Cost

| Team | $ per $ |
|---|---|
| $\\frac$ 東京 | $1,200 |
"""
SLIPS = {
    "fenced": "```markdown\n---\ntitle: T\n---\n## Summary\nText.\n```",
    "unfenced": "Title: T\n\n### Summary\nText.",
    "unclosed": "---\ntitle: 'T'\n\n## Summary\nText.",
    "repeated": '---\ntitle: "T"\n---\n# T\n# Summary\nText.',
    "windows": "\ufeff---\r\ntitle: T\r\n---\r\n## Summary\r\n    Text.\r\n",
    "echoed": "# T\\n\\n## Summary\\n\\nText.",
    "bold": "# T\n\n**Summary**\n\nText.",
}
MISTAKES = {
    "unknown": ("# T\n\nOne.\nTwo [@S1; @S9].", "line 4: S9 is not a source that was read. The sources are: S1 (Does"),
    "key": ("# T\n\nIt is so [@smith2020].", "line 3: [@smith2020] is not a source's id"),
    "typed": ("# T\n\nIt is so [2].", "line 3: [2] is not a source's id"),
    "picture": ("# T\n\nSee:\n![A](gone.png)", "line 4: the picture gone.png does not exist. There are: plot.svg"),
    "remote": ("# T\n\n![A](https://example.org/a.png)", "line 3: the picture https://example.org/a.png is not a file"),
    "broken": ("# T\n\n![A](builds.json)", "line 3: builds.json cannot be read as a picture"),
    "front": ("---\ntitle: T\nSome text\n---\nText.", "line 3: 'Some text' is not `key: value`"),
    "style": ("---\ntitle: T\nstyle: mla\n---\nText.", "line 3: style must be apa or numbered, not 'mla'"),
    "untitled": ("## Summary\n\nText.", "line 1: there is no title"),
    "empty": ("# T\n\n## Summary", "there is no text under the title"),
    "cells": ("# T\n\n| a | b |\n|--|--|\n| 1 | 2 | 3 |", "line 5: this row has more cells than the header"),
    "dashes": ("# T\n\n| a | b |\n|---|\n| 1 | 2 |", "line 3: this table's header and its row of dashes"),
    "comma": ("# T\n\nBar chart: A\n\n| a | b |\n|--|--|\n| x | 1,5 |", "line 7: '1,5' is not a number"),
    "zeros": ("# T\n\nBar chart: A\n\n| a | b |\n|--|--|\n| x | 0 |", "line 5: a column of this chart has no numbers"),
    "latin": ("# T\n\nCafé".encode("latin-1"), "line 3: this is not Markdown in UTF-8"),
    "huge": ("# T\n\n" + "word " * 200_001, "over the limit of 1,000,000 bytes"),
    "absent": (None, "there is no such file"),
    "thai": ("# T\n\nสวัสดี", "line 3: the PDF's fonts lack"),
    "suffix": ("# T\n\nText.", "must end in .pdf, .docx or .md"),
}
FORMATS = ("pdf", "docx", "md")
PLOT = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 300 100">
<path d="M20 40h60v60H20zM120 10h60v90h-60zM220 70h60v30h-60z" fill="teal"/></svg>"""


@pytest.fixture(scope="module")
def built(sandbox):
    sandbox.portal.call(sandbox.bench.ledger.record, *SOURCES)
    sandbox.write("plot.svg", PLOT)
    sources = {style: f"---\ntitle: Work\nstyle: {style}\n---\n{CITING}" for style in ("apa", "numbered")}
    sources |= {"layout": LAYOUT, "charts": CHARTS, **SLIPS, **{name: each[0] for name, each in MISTAKES.items()}}
    sources["twin"] = shown("research-report", "markdown")
    formats = dict.fromkeys(("apa", "numbered", "layout", "charts"), " ".join(FORMATS))
    return build_each(
        sandbox, "research-report", sources, formats | {"twin": "pdf", "thai": "md pdf", "suffix": "md html"}
    )


@pytest.fixture(scope="module")
def example(sandbox, built):
    return follow(sandbox, "research-report")[0]


@pytest.fixture(scope="module")
def read(sandbox, example):
    names = [f"{name}.{suffix}" for name in ("apa", "numbered", "layout", "charts") for suffix in FORMATS]
    return inspected(sandbox, "report.pdf", *names)


def lines_under(piece, heading):
    return next(each.text for each in piece.found.sections if each.heading == heading).splitlines()


def test_the_example_meets_its_own_goal(sandbox, example, read):
    assert faults(sandbox, example, read["report.pdf"], told="4% and -2%") == []


@pytest.mark.parametrize("suffix", FORMATS)
def test_apa_citations_and_references_are_the_same_in_every_format(read, suffix):
    piece = read[f"apa.{suffix}"]
    assert squeezed(lines_under(piece, "Findings")[0]) == squeezed(
        "Example Lab (2020b) disagrees with Müller and van der Probe (2020). Others do too (Example Lab, 2020a, 2020b),"
        " as do (Working at home, n.d.) and (Échantillon et al., 2021, p. 4). sales.xlsx (n.d.) has the sales."
    )
    assert list(map(squeezed, lines_under(piece, "References"))) == list(map(squeezed, APA))
    assert [each.heading for each in piece.found.sections][-3:] == ["Findings", "References", "Appendix"]
    assert "Figure 1. Output (Müller & van der Probe, 2020)" in piece.found.text
    assert "someone@S1.example" in piece.found.text


@pytest.mark.parametrize("suffix", FORMATS)
def test_numbers_follow_the_order_of_first_citation(read, suffix):
    piece = read[f"numbered.{suffix}"]
    assert squeezed(lines_under(piece, "Findings")[0]) == squeezed(
        "Example Lab [1] disagrees with Müller and van der Probe [2]. Others do too [1], [3], as do [4] and [5, p. 4]."
        " sales.xlsx [6] has the sales."
    )
    titles = ["Zones of", "Does hybrid", "Attendance", "Working at", "在宅勤務", "sales.xlsx"]
    assert all(title in entry for title, entry in zip(titles, lines_under(piece, "References"), strict=True))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("style", ["apa", "numbered"])
def test_the_goal_check_accepts_every_kind_of_source(sandbox, read, style, suffix):
    assert faults(sandbox, Goal("", min_sources=6, citation_style=style), read[f"{style}.{suffix}"]) == []


def test_the_writer_is_told_what_was_left_out(built):
    assert "Your own reference list was left out" in built["apa"]
    assert "Read but not cited: S7." in built["apa"]
    assert "Left out of the PDF, whose fonts lack them: 📊" in built["layout"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_markup_accents_and_cjk_stay_text(read, suffix):
    text = squeezed(read[f"layout.{suffix}"].found.text)
    assert squeezed(f"Kept: {MARKUP} and more. {LONG_ADDRESS}") in text
    assert "télétravailand远程办公" in text


def test_nothing_runs_off_a_page_and_a_wide_table_turns_its_page(sandbox, built):
    *upright, last = every = pages(sandbox, "layout.pdf")
    assert min(page["margin"] for page in every) > 68
    assert all(page["text"].endswith(f"Page {at} of {len(every)}") for at, page in enumerate(every, 1))
    assert [page["landscape"] for page in every] == [False] * len(upright) + [True]
    assert last["text"].startswith("Wide\nTable 2. Wide\n" + "Measurement " * 9)
    assert len(upright) > 1
    assert all("Remark\n" in page["text"] for page in upright)


def test_word_gets_real_styles_captions_and_page_numbers(sandbox, built):
    body = word_part(sandbox, "layout.docx")
    for mark in ('"Title"', '"Heading1"', '"Caption"', "SEQ Table", "<w:tblHeader/>", '"landscape"'):
        assert mark in body
    assert ">PAGE<" in word_part(sandbox, "layout.docx", "footer1")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_chart_is_drawn_and_its_values_stay_open_to_the_check(sandbox, read, suffix):
    goal, piece = Goal("", min_charts=2), read[f"charts.{suffix}"]
    assert faults(sandbox, goal, piece, told="5.5% 28.5% 31.5% $1,200") == []
    [fault] = faults(sandbox, goal, piece, told="5.5% 28.5% $1,200")
    assert "31.5" in fault


def test_building_again_gives_the_same_bytes(sandbox, example):
    names = " ".join(f"again.{suffix}" for suffix in FORMATS)
    sandbox.output(f"TZ=Asia/Tokyo python /mnt/skills/research-report/scripts/build.py apa.md {names}")
    assert all(output(sandbox, f"again.{suffix}") == output(sandbox, f"apa.{suffix}") for suffix in FORMATS)
    assert output(sandbox, "twin.pdf") == output(sandbox, "report.pdf")


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_of_form_is_forgiven(sandbox, built, name):
    assert output(sandbox, f"{name}.md") == b"# T\n\n## Summary\n\nText.\n"


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_nothing_is_written(sandbox, built, name):
    assert built[name].startswith(f"Not built. {name}.md: ")
    assert MISTAKES[name][1] in built[name]
    assert not any(f"/{name}." in f"/{path}" for path, _ in sandbox.bench.folders.listing("/mnt/user-data/outputs"))


def test_the_source_is_never_overwritten(sandbox):
    sandbox.write("/mnt/user-data/outputs/mine.md", "# T\n\nText [@S1].")
    result = sandbox.run("python /mnt/skills/research-report/scripts/build.py mine.md mine.md")
    assert (result.exit_code, output(sandbox, "mine.md")) == (1, b"# T\n\nText [@S1].")
    assert "it would be overwritten" in result.output
