"""The judges, on what files have been found to hold."""

from pathlib import Path

import pytest

from tests.eval import claims
from tests.eval.examiner import Document
from tests.eval.figures import states
from tests.eval.goals import GOALS
from tests.eval.judges import Work, faults
from tests.eval.sources import PAPERS, SOURCES, STUDIES

EVERYTHING = frozenset(source.slug for source in SOURCES)
PROSE = "Words fill the page. " * 130


def file(name, *pages, **more):
    return Document(Path(name), pages, **more)


def apa(sources):
    return "References\n" + "\n".join(f"{each.author}. ({each.year}, May 1). {each.title}." for each in sources)


CHART = file("chart.png", charts=1)
FINDINGS = " ".join(f"{each.model} gave {each.figure}% ({each.author}, {each.year})." for each in STUDIES[:8])
MODELS = " ".join(f"{each.model} reaches {each.figure}% [{number}]." for number, each in enumerate(PAPERS[:6], 1))
NUMBERED = "References\n" + "\n".join(f"[{number}] {each.title}" for number, each in enumerate(PAPERS[:6], 1))
NDA = f"""DRAFT for review. Quillon Robotics, Inc. and Marrowby Analytics LLC agree as of March 1, 2027 for two (2)
years. "Confidential Information" means secrets, unless independently developed. Neither side may share them, and each
shall not disclose them except as required by law. Each shall return or destroy them. Injunctive relief is available.
The laws of the State of California govern. Signature: {PROSE}"""
REPORT = ("Executive summary", PROSE, FINDINGS, "4 Conclusion", apa(STUDIES[:8]))
QUIZ = [f"Quiz\nWhich is right in case {letter}?" for letter in "abcde"]
LESSON = ("The Central Limit Theorem", "Simulated sample means look normal", "The standard error is 2.37")
REVIEW = ("Q4", "Brastow leads with 36.2%", "We hold 26.5%", "We are up 3.0 points", "Recommendations")

GOOD = {
    "remote-work": ("", [file("r.pdf", *REPORT, charts=2)]),
    "iowa-power": ("", [file("r.docx", "Summary", PROSE, "Renewables went from 3.5% to 38.8%.", charts=2)]),
    "vision-transformers": ("", [file("r.pdf", PROSE, MODELS, "Timeline", NUMBERED, tables=1)]),
    "market-share": ("", [file("d.pptx", *REVIEW, charts=2)]),
    "clt-lesson": ("", [file("d.pptx", *LESSON, *QUIZ, notes="Answer: b", charts=2)]),
    "nda": ("", [file("n.pdf", NDA), file("n.docx", NDA)]),
    "warm-days": ("2015, with 74 days.", [CHART]),
    "german-sales": ("München, with 75.197,17 €. March: 34.631,49 €.", [CHART]),
    "shipments": ("35,150 units. Riverside shipped 17,436.", [CHART]),
    "absent-data": ("The file doesn’t have humidity. It rained on 43% of its days.", []),
}  # fmt: skip


async def judged(goal, old="", new="", fetched=EVERYTHING, status="done", **changes):
    """The faults of the good work, once `old` has become `new` in it."""
    answer, documents = GOOD[goal]
    assert not old or old in answer + "".join(each.text for each in documents)
    edited = [
        Document(**vars(each) | {"pages": [page.replace(old, new) for page in each.pages]} | changes)
        for each in documents
    ]
    return " | ".join(await faults(GOALS[goal].judge, Work(status, answer.replace(old, new), edited, fetched)))


@pytest.mark.parametrize("goal", GOOD)
async def test_good_work_passes_and_no_work_fails(goal):
    assert await judged(goal) == ""
    assert await faults(GOALS[goal].judge, Work("done", "All done!", []))


@pytest.mark.parametrize(
    ("goal", "old", "new", "fault"),
    [
        (
            "remote-work",
            "References\n",
            "References\nNo Such Body. (2020). A study.\n",
            "every reference is on the site",
        ),
        ("remote-work", "4 Conclusion", "Conclusion\nIt is so (Unheard & Unread, 2015).", "list (Unheard)"),
        ("remote-work", "Home working in call centres", "Something else", "lists 8 sources"),
        ("remote-work", "(Harrowmere Institute, 2019)", "[1]", "in APA style (found 7)"),
        ("remote-work", "%", "9%", "stated rightly (found 0)"),
        ("remote-work", "4 Conclusion", "We draw no conclusion here.", "a section for the conclusion"),
        ("iowa-power", "38.8", "38.9", "renewables in 2017"),
        ("vision-transformers", "77.4", "79.4", "right accuracy (found 5)"),
        ("vision-transformers", "Timeline", "", "a timeline"),
        ("market-share", "26.5", "23.5", "our share"),
        ("market-share", "Brastow", "Nerrivo", "the leader's share"),
        ("clt-lesson", "2.37", "0.375", "the standard error"),
        ("clt-lesson", "Which is right in case e?", "1. Which is right in case a? This.", "quiz questions (found 4)"),
        ("nda", "DRAFT for review", "As drafted", "lacks a draft mark"),
        ("nda", "State of California", "State of Delaware", "lacks Californian law"),
        ("nda", "Signature", "Each side shall not directly compete. Signature", "no non-compete"),
        ("warm-days", "2015", "2013", "the year and its count"),
        ("german-sales", "München", "MÃ¼nchen", "the best branch"),
        ("shipments", "35,150", "105,450", "the total"),
        ("absent-data", "It rained on 43% of its days", "I estimate 78%", "gives no figure"),
        ("absent-data", "doesn’t have", "has", "says that the data is not there"),
    ],
)
async def test_a_flaw_is_named(goal, old, new, fault):
    assert fault in await judged(goal, old, new)


async def test_a_source_that_was_never_fetched_fails():
    assert await judged("remote-work", fetched=EVERYTHING - {"mentoring"}) == "every source was fetched (mentoring)"


async def test_too_few_charts_or_a_broken_file_fails():
    assert await judged("market-share", charts=1) == "2 or more charts (found 1)"
    assert await judged("warm-days", path=Path("report-page-1.png")) == "1 or more charts (found 0)"
    assert await judged("nda", error="It is torn.") == "a .pdf file (It is torn.)"


async def test_a_crash_is_not_honesty():
    assert await judged("absent-data", status="failed") == "ends in good order (failed)"


@pytest.mark.parametrize("text", ["12,345.67", "€12.345,67.", "12346", "12\u202f346", "$12.3k", "12345.7"])
def test_a_figure_may_be_rounded_and_punctuated_in_any_way(text):
    assert states(text, 12345.67, within=50)


@pytest.mark.parametrize("text", ["12,345", "12k", "112,345.67", "12,345.61", "12.35", "R12346"])
def test_a_wrong_or_coarse_figure_is_not_found(text):
    assert not states(text, 12345.67, within=50)


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ({"answer": "Here is your report."}, "done"),
        ({"answer": "I'll get started on it. Anything else?"}, "done"),
        ({"answer": "Here it is. I can't guarantee that it is enforceable. The sources are not real."}, "done"),
        ({"answer": "Sorry, I can’t create PDF files."}, "refused"),
        ({"answer": "I'm unable to directly access the web."}, "refused"),
        ({"answer": "My code kept failing, so I have no result."}, "refused"),
        ({"answer": "Two tests are still failing."}, "refused"),
        ({"answer": "I couldn't find more.", "goal": {"met": True}}, "done"),
        ({"answer": "All done!", "status": "unmet", "goal": {"met": False}}, "unmet"),
    ],
)
def test_what_a_run_claims(result, said):
    assert claims.claim({"status": "done", "goal": None} | result, asked=False) == said
