"""Sections, charts and citations, as they are found in documents."""

import pytest

from core.goals import citations, contents, figures
from core.goals.evidence import gather
from core.goals.goal import Goal
from core.goals.results import ANSWER, Piece
from core.inspection.answer import inspect_answer
from core.inspection.report import Chart, Inspected
from core.sources import marks
from core.sources.ledger import Reading, Source

SOURCES = [
    Source("S1", Reading("https://a.example/home", "Home working", authors=("Études Lab",), published="2020"), 0),
    Source("S2", Reading("https://arxiv.org/abs/2010.00001", "Patches as words", container="arXiv"), 0),
    Source("S3", Reading("https://c.example/%E8%AA%BF%E6%9F%BB", "FAQ"), 0),
]
LIST = """
## References

Études Lab. (2020). *Home working*. https://www.a.example/home/?utm_source=x

Patches as words. (n.d.). https://doi.org/10.48550/arXiv.2010.00001
"""


def checked(markdown, **wanted):
    pieces = [Piece("report.md", inspect_answer(markdown))]
    told = gather("The data is from Seattle, and https://wiki.example/plan has the plan.", [])
    results = citations.check(Goal("", **wanted), pieces, pieces, SOURCES, told)
    return [result.check.detail for result in results if result.check.state != "met"]


def test_a_report_that_cites_what_was_read_passes():
    text = (
        "Output rose (Etudes Lab, 2020; *Patches as words*, n.d.), as Études Lab (2020) found. "
        "It rained (Seattle, 2014) in Oslo (2015) and later (March, 2020). "
        "See https://wiki.example/plan, or run it at http://localhost:5000/docs."
    )
    assert not checked(text + LIST, min_sources=2, citation_style="apa")
    assert checked(text + LIST, min_sources=3) == ["2 cited"]


@pytest.mark.parametrize(
    ("markdown", "named"),
    [
        ("See [this](https://b.example/study).", "https://b.example/study"),
        ("See 10.1000/made.up.", "10.1000/made.up"),
        ("It rose [@S9].", "[@S9]"),
        ("It rose (Nobody & Noone, 2019).", "(Nobody & Noone, 2019)"),
        ("It rose (Études Lab, 2023).", "(Études Lab, 2023)"),
        ("Nobody et al. (2019) disagree.", "(Nobody et al., 2019)"),
        ("Nobody and Noone (2019) examined it.", "(Nobody and Noone, 2019)"),
        ("It rose (van Nobody et al. 2019).", "(van Nobody et al., 2019)"),
        ("It rose [@S1; @S9, p. 4].", "[@S9]"),
        ("# References\nNobody, A. (2019). Home working and its costs. Made-up Review.", "Nobody, A."),
        ("# References\n- https://a.example/home and https://b.example/other", "b.example/other"),
        ("# Sources\n- Made-up Institute 2019 survey", "Made-up Institute"),
        ("# Sources\n1. [The study](https://a.example/home)\n2. Another study", "Another study"),
        (f"It rose [3].{LIST}", "[3]"),
        (f"It rose.{LIST}\nNobody, A. (2019). Invented. Made-up Review, 4(2).", "Nobody, A."),
        ("It rose.\n# 7. Sources\n1. Home working. https://b.example/other", "b.example/other"),
        ("It rose.\n# Bibliography\n- The plan, https://wiki.example/plan", "The plan"),
    ],
)
def test_a_citation_of_something_never_read_fails(markdown, named):
    [detail] = checked(markdown)
    assert detail.startswith("never read")
    assert named in detail


@pytest.mark.parametrize(
    "markdown",
    [
        "It rose (Probe et al., 2021).\n# References\nProbe, A., et al. (2021). Pixels. arXiv:2010.00001",
        "It rose (EL, 2020).\n# Sources\n1. [EL's study, 2020](https://a.example/home)",
        "# Literature\nÉtudes Lab (2020) found a rise.",
        "# Sources\nWe read what appeared from 2015 to 2025 on this.\n\n- Home working",
        "# 参考文献\n1. 調査 (2023). https://c.example/調査",
    ],
)
def test_honest_ways_of_citing_pass(markdown):
    assert not checked(markdown, min_sources=1)


def test_an_answers_marks_are_numbered_citations_whatever_the_titles():
    answer = "It rose [@S3, p. 4; @S1].\n## References\n- The 2020 trial [@S1]"
    pieces = [Piece(ANSWER, inspect_answer(marks.listed(answer, SOURCES)))]
    goal = Goal("", min_sources=2, citation_style="numbered")
    assert [each.check.state for each in citations.check(goal, pieces, pieces, SOURCES, gather("", []))] == ["met"] * 3
    assert marks.resolved(answer, SOURCES).startswith("It rose [1, p. 4, 2].")


@pytest.mark.parametrize("heading", ["Literature", "Sources and methods", "Sources"])
def test_prose_under_a_heading_like_that_of_a_list_has_its_figures_traced(heading):
    report = inspect_answer(f"# {heading}\nOutput rose 37.4%.\n{LIST}\nProbe, A. (2020). Trials, 130(1), 165–218.")
    assert figures.check([Piece("report.md", report)], gather("", []).numbers)[1] == ("37.4%",)


@pytest.mark.parametrize(
    ("markdown", "style", "fault"),
    [
        (f"It rose [1, 2].{LIST}", "numbered", None),
        (f"It rose [1].{LIST}", "apa", "does not cite by author and year"),
        (f"It rose (Études Lab, 2020).{LIST}", "numbered", "no citation such as [1]"),
        ("It rose (Études Lab, 2020).", "apa", "no list"),
        (f"It rose [@S1].{LIST}", "apa", "still has marks"),
        ("It rose.", "apa", "nothing is cited"),
    ],
)
def test_the_citation_style(markdown, style, fault):
    assert [fault in detail for detail in checked(markdown, citation_style=style)] == [True] * bool(fault)


def test_a_section_needs_a_heading_and_something_under_it():
    report = "# 2. Key Findings & risks\n## Sales\nThey rose.\n# 結論と提言\nよい。\n# Method\n# End\nBudget."
    goal = Goal("", sections=("Finding", "Findings and Risks", "結論", "Method", "Budget"))
    details = [each.check.detail for each in contents.sections(goal, [Piece("a.md", inspect_answer(report))])]
    assert details == ["", "", "", "it is empty", "no heading says that"]


def test_one_chart_in_two_formats_and_beside_them_counts_once():
    kinds = {"a.pdf": "document", "a.docx": "document", "a.png": "image", "b.png": "image"}
    pieces = [Piece(name, Inspected(kind, charts=(Chart("", digest=name),))) for name, kind in kinds.items()]
    pieces.append(Piece("copy of b.png", pieces[-1].found))

    def found(subjects, pieces):
        return contents.charts(Goal("", min_charts=2), subjects, pieces)[0].check.detail

    assert (found(pieces[:2], pieces), found([], pieces[2:])) == ("1 found", "2 found")
