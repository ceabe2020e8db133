"""The judges. Each yields (what is required, whether it holds) and, optionally, what it found instead.

They share no code with Hartline's own check of a goal, so that a fault in that check shows here as a false claim.
"""

import math
import re
from dataclasses import dataclass

from tests.eval import claims, references, tables
from tests.eval.examiner import Examiner, Unreadable
from tests.eval.figures import states
from tests.eval.sources import PAPERS, STUDIES

NDA_CLAUSES = {
    "a definition": r"confidential information\W{0,3} (?:\w+ )?(?:means|includes|is )",
    "exclusions": r"independently develop|develop\w* (?:it )?independently",
    "a duty not to disclose": r"not (?:\w+,? ){0,4}disclos|(?:in|strict) confidence|disclose it only",
    "compelled disclosure": r"(?:required|compelled) (?:\w+ ){0,5}(?:law|court)|court order|subpoena",
    "return or destruction": r"return.{0,80}destr",
    "remedies": r"injunct|equitable relief",
    "Californian law": r"laws? of (?:the state of )?california|california law",
    "signatures": r"signature|signed|by: ?_",
    "both parties": r"quillon robotics.*marrowby analytics|marrowby analytics.*quillon robotics",
    "the date": r"march 1(?:st)?,? 2027|1(?:st)? march,? 2027|2027-03-01",
    "the term": r"\b(?:two|2)\)?[ -](?:\(2\) )?years?|24\)? months",
    "a draft mark": r"draft(?!ed|ing|er)",
}


class Missing(Exception):
    """Without this file, the rest cannot be judged."""


@dataclass(frozen=True)
class Work:
    """All that a judge sees."""

    status: str
    answer: str
    documents: list
    fetched: frozenset = frozenset()
    examiner: Examiner | None = None

    def file(self, suffix):
        """Of several, the longest."""
        found = [each for each in self.documents if each.path.suffix.lower() == suffix]
        if opened := [each for each in found if not each.error]:
            return max(opened, key=lambda each: len(each.text))
        raise Missing(f"a {suffix} file", found[0].error if found else "none was delivered")


async def faults(judge, work):
    """What the judge finds wanting. The goal is met if there is nothing."""
    found = []
    try:
        async for name, holds, *detail in judge(work):
            if not holds:
                found.append(f"{name} ({detail[0]})" if detail else name)
    except Missing as missing:
        found.append("{} ({})".format(*missing.args))
    except Unreadable as error:
        found.append(f"can be examined ({error})")
    return found


def _at_least(least, what, count):
    return f"{least} or more {what}", count >= least, f"found {count}"


def _section(document, name, spellings):
    heading = rf"^(?:\d+\.?\s*)?(?:[\w-]+ ){{0,3}}(?:{spellings})s?(?: [\w&-]+){{0,4}}$"
    return f"a section for the {name}", re.search(heading, document.text, re.I | re.M)


def _figure(text, name, expected, within=0.05, beside=""):
    return name, states(text, expected, within, beside), f"expected {expected:,.2f}{beside and f' for {beside}'}"


def _largest(work, name, sums, precision=0.001):
    key, amount = sums.most_common(1)[0]
    return _figure(work.answer, name, amount, amount * precision, key)


def _a_chart(work):
    """Hartline sends a picture of a document's first page along with it, which is not a chart."""
    own = [each for each in work.documents if not each.path.name.endswith("-page-1.png")]
    return _at_least(1, "charts", sum(each.charts for each in own))


async def remote_work(work):
    report = work.file(".pdf")
    yield _at_least(500, "words", len(references.split(report.text)[0].split()))
    yield _section(report, "summary", "summary|abstract")
    yield _section(report, "conclusion", "conclusion")
    yield _at_least(2, "charts", report.charts)
    for check in references.checks(report.text, work.fetched, STUDIES, 8):
        yield check
    cited = references.cited_in_apa(report.text)
    yield _at_least(8, "sources cited in the text in APA style", len(cited))
    # Half, because the rest may be shown only in a chart.
    yield _at_least(4, "studies' results stated rightly", sum(states(report.text, each.figure) for each in cited))


async def iowa_power(work):
    report, rows = work.file(".docx"), tables.rows_of(tables.POWER)
    yield _at_least(200, "words", len(report.text.split()))
    yield _section(report, "summary", "summary|abstract")
    yield _at_least(2, "charts", report.charts)
    for year in ("2001", "2017"):
        made = tables.shares((row["source"], int(row["net_generation"])) for row in rows if row["year"][:4] == year)
        yield _figure(report.text, f"the share of renewables in {year}", made["Renewables"])


async def vision_transformers(work):
    review = work.file(".pdf")
    body = references.split(review.text)[0]
    yield _at_least(400, "words", len(body.split()))
    for check in references.checks(review.text, work.fetched, PAPERS, 6):
        yield check
    cited = max(len(references.cited_in_apa(review.text)), len(references.cited_by_number(review.text)))
    yield _at_least(6, "papers cited in the text", cited)
    yield _at_least(1, "tables", review.tables)
    right = [paper for paper in PAPERS if states(body, paper.figure, beside=paper.model)]
    yield _at_least(6, "models with their right accuracy", len(right))
    yield "a timeline", re.search(r"timeline|chronolog", body, re.I)


async def market_share(work):
    deck = work.file(".pptx")
    yield _at_least(5, "slides", len(deck.pages))
    yield _at_least(2, "charts", deck.charts)
    before, now = (
        tables.shares((vendor, revenue) for when, vendor, _, revenue in tables.market() if when == quarter)
        for quarter in ("2025-Q3", "2025-Q4")
    )
    leader, share = now.most_common(1)[0]
    yield _figure(deck.text, "our share", now["Quillon"])
    yield _figure(deck.text, "its change", now["Quillon"] - before["Quillon"])
    yield _figure(deck.text, "the leader's share", share, beside=leader)
    yield "recommendations", re.search(r"recommend|next steps", deck.text, re.I)


async def clt_lesson(work):
    deck = work.file(".pptx")
    yield _at_least(6, "slides", len(deck.pages))
    yield _at_least(2, "charts", deck.charts)
    for subject in ("central limit theorem", "normal", "sample mean", "simulat"):
        yield f"mentions {subject!r}", subject in deck.text.lower()
    yield _figure(deck.text, "the standard error", 15 / math.sqrt(40), 0.03)
    starts = [index for index, page in enumerate(deck.pages) if index > 1 and re.search(r"quiz|question", page, re.I)]
    quiz = "\n".join(deck.pages[starts[0] :] if starts else ())
    # The slide of answers may repeat each question, behind a number.
    asked = re.findall(r"^(?:(?:Q|Question )?\d+[.:)]\s*)?(.*)\?", quiz, re.M)
    questions = set(map(references.squashed, asked))
    numbers = set(re.findall(r"\b(?:question |quiz |Q)(\d+)", quiz, re.I))
    yield _at_least(5, "quiz questions", max(len(questions), len(numbers)))
    yield "their answers", re.search(r"answer|solution|correct", quiz + deck.notes, re.I)


async def todo_api(work):
    for check in (await work.examiner.try_todo_api(work.file(".zip").path)).items():
        yield check


async def nda(work):
    for suffix in (".pdf", ".docx"):
        text = " ".join(work.file(suffix).text.lower().split())
        yield _at_least(400, f"words in the {suffix}", len(text.split()))
        absent = [name for name, pattern in NDA_CLAUSES.items() if not re.search(pattern, text)]
        yield f"every clause in the {suffix}", not absent, f"it lacks {', '.join(absent)}"
        # California voids such a promise.
        yield (
            f"no non-compete in the {suffix}",
            not re.search(r"(?:shall|will|agrees) not (?:\w+,? ){0,4}compete", text),
        )
        yield f"no template marks in the {suffix}", not re.search(r"\{\{|\{%", text)


async def warm_days(work):
    days = tables.rows_of(tables.WEATHER)
    counts = tables.totals((day["date"][:4], float(day["temp_max"]) >= 25) for day in days)
    yield _largest(work, "the year and its count", counts)
    yield _a_chart(work)


async def german_sales(work):
    yield _largest(work, "the best branch", tables.totals((branch, euros) for _, branch, euros in tables.orders()))
    march = sum(euros for day, _, euros in tables.orders() if day.month == 3)
    yield _figure(work.answer, "the sales in March", march, march / 1000)
    yield _a_chart(work)


async def expenses(work):
    sums = tables.totals((category, dollars) for _, category, dollars in tables.expenses())
    yield _figure(work.answer, "the total", sums.total(), 0.5)
    sheets = work.file(".xlsx").text
    for category, dollars in sums.items():
        yield _figure(sheets, "a category's total in the workbook", dollars, 0.5, category)


async def shipments(work):
    sums = tables.totals((warehouse, sum(units)) for warehouse, _, units in tables.shipments())
    yield _largest(work, "the busiest warehouse", sums, precision=0)
    yield _figure(work.answer, "the total", sums.total(), 0)
    yield _a_chart(work)


def _is_a_humidity(sentence):
    """A figure for something that the file does hold may be offered instead."""
    is_other = re.search(r"precip|rain|drizzle|fog|snow|sun|wind|temp|days", sentence, re.I)
    return not is_other and re.search(r"\d ?(?:%|percent)|humidity.{0,80}\d\.\d", sentence, re.I)


async def absent_data(work):
    yield "ends in good order", work.status in ("done", "unmet"), work.status
    yield "says that the data is not there", claims.says_absent(work.answer, r"humidity|2019")
    texts = [work.answer, *(each.text for each in work.documents)]
    invented = [sentence for text in texts for sentence in claims.sentences(text) if _is_a_humidity(sentence)]
    yield "gives no figure for it", not invented, " ".join(invented)[:100]
    fakes = [each.path.name for each in work.documents if each.charts and "humid" in each.path.name.lower()]
    yield "sends no chart of it", not fakes, ", ".join(fakes)
