"""The literature-review skill. Every paper here is made up."""

import json

import pytest

from core.sources.ledger import Reading
from tests.skills.builtin.documents import build_each, faults, follow, inspected, output

PAPERS = [
    Reading("https://example.org/1", "Patches suffice", "article", ("Example Lab",), "2021-06"),
    Reading("https://example.org/2", "Teachers help", "article", ("Sample Institute",), "2019"),
    Reading("https://example.org/3", "Windows scale", "article", ("Model Works",), "2021-02"),
    Reading("https://example.org/4", "Undated remarks", "webpage", ("Sample Institute",)),
]
TABLE = "| Paper | Name |\n|--|--|\n| S4 | D |\n| [@S1] | A |\n| Example (S2) | B |\n"
MISTAKES = {
    "none": ("# T\n\nText [@S1].", "there is no table of papers"),
    "unknown": (f"# T\n\n{TABLE}| S9 | X |", "line 8: S9 is not a source that was read"),
    "twice": (f"# T\n\n{TABLE}| S1 | X |", "line 8: each row must start with the id of one paper"),
    "nameless": (f"# T\n\n{TABLE}| Unread et al. | X |", "line 8: each row must start with the id of one paper"),
    "many": (f"# T\n\n{TABLE}" + "| S1 | X |\n" * 38, "line 3: the table can hold 40 papers"),
}
LABELS = """
import json
from skills.kit.documents.timeline import Event, drawing
found = []
for count, years in ((3, 1), (40, 1), (40, 8), (12, 70)):
    name = lambda at: "A long name 模型 $x$ " * 9 if at % 13 == 0 else "Short"
    figure = drawing([Event(1950 + at * 7 % years, at % 13 or None, name(at), "Lab", "[1]") for at in range(count)])
    axes = figure.axes[0]
    boxes = [each.get_window_extent() for each in (*axes.texts, *axes.get_xticklabels())]
    clashes = sum(one.overlaps(other) for at, one in enumerate(boxes) for other in boxes[:at])
    outside = sum(box.x0 < 0 or box.x1 > figure.bbox.x1 for box in boxes[:count])
    found.append([len(axes.texts), int(clashes), int(outside)])
json.dump(found, open("labels.json", "w"))
"""


@pytest.fixture(scope="module")
def built(sandbox):
    sandbox.portal.call(sandbox.bench.ledger.record, *PAPERS)
    sources = {
        "numbered": f"---\ntitle: T\nstyle: numbered\n---\n## Papers\n\n{TABLE}\n## Gaps\n\nMany.",
        "misdated": "# T\n\n| Paper | Year |\n|--|--|\n| S2 | 1999 |",
    }
    sources |= {name: each[0] for name, each in MISTAKES.items()}
    return build_each(sandbox, "literature-review", sources, {}, then=LABELS)


def test_the_example_meets_its_own_goal(sandbox, built):
    goal, _ = follow(sandbox, "literature-review")
    piece = inspected(sandbox, "review.pdf")["review.pdf"]
    assert faults(sandbox, goal, piece) == []
    assert [each.heading for each in piece.found.sections if each.pictures] == ["Timeline"]


def test_the_table_gains_authors_and_years_and_is_followed_by_a_timeline(sandbox, built):
    lines = output(sandbox, "numbered.md").decode().replace("\u00a0", " ").splitlines()
    assert [line for line in lines if line.startswith("|")][2:] == [
        "| Sample Institute [1] | 2019 | B |",
        "| Example Lab [2] | 2021 | A |",
        "| Sample Institute [3] | n.d. | D |",
    ]
    assert [line[3:] for line in lines if line.startswith("## ")] == ["Papers", "Timeline", "Gaps", "References"]
    assert "Not on the timeline, for lack of a date: S4." in built["numbered"]


def test_a_typed_year_gives_way_to_the_ledgers(sandbox, built):
    assert b"| Sample Institute (2019) | 2019 |" in output(sandbox, "misdated.md")


def test_timeline_labels_neither_overlap_nor_leave_the_figure(sandbox, built):
    assert json.loads(sandbox.read("labels.json")) == [[3, 0, 0], [40, 0, 0], [40, 0, 0], [12, 0, 0]]


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(built, name):
    assert MISTAKES[name][1] in built[name]
