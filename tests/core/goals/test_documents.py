"""Sections, charts and citations, as they are found in documents."""

import pytest

from core.goals import citations, contents
from core.goals.evidence import gather
from core.goals.goal import Goal
from core.goals.results import Piece
from core.inspection.answer import inspect_answer
from core.inspection.report import Chart, Inspected
from core.sources.ledger import Reading, Source

SOURCES = [
    Source("S1", Reading("https://a.example/home", "Home working", authors=("Études Lab",), published="2020"), 0),
    Source("S2", Reading("https://arxiv.org/abs/2010.00001", "Patches as words", container="arXiv"), 0),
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
    pieces = [Piece(name, Inspected(kind, charts=(Chart(""),))) for name, kind in kinds.items()]

    def found(subjects, pieces):
        return contents.charts(Goal("", min_charts=2), subjects, pieces)[0].check.detail

    assert (found(pieces[:2], pieces), found([], pieces[2:])) == ("1 found", "2 found")
