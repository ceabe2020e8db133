"""A scheduled run's result as a short headline, and the rest for its thread."""

from dataclasses import dataclass

from markdown_it import MarkdownIt

from core.markdown import literal
from core.schedules.terms import ON_TIME_SECONDS, Terms
from core.schedules.timing import span
from core.wording import one_line
from storage.schedules import Firing

LEAD_CHARACTERS = 400
UNMET = "⚠️ The goal is not met. What it lacks follows."
UNVERIFIED = "⚠️ Not all of it is verified. The list follows."
_PARSER = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Post:
    """In Markdown."""

    headline: str
    detail: str


def composed(terms: Terms, firing: Firing, seconds_late: float, answer: str, verdict: str, *, is_unmet: bool) -> Post:
    timing = terms.timing
    top = [
        f"**{literal(terms.name)}**",
        literal(f"Schedule {firing.schedule_id}, {timing.shown(firing.due)} {timing.zone}"),
    ]
    if firing.asked_by:
        top[1] += literal(f", asked for by {one_line(firing.asked_by, 40)}")
    if seconds_late > ON_TIME_SECONDS:
        top[1] += f", ⏰ late by {span(seconds_late // 60 * 60)}"
    # The channel is not shown a claim that the check did not bear out.
    lead, rest = (UNMET, f"{verdict}\n\n{answer}") if is_unmet else lead_of(answer)
    if verdict and not is_unmet:
        lead, rest = f"{lead}\n\n{UNVERIFIED}", f"{rest}\n\n{verdict}"
    return Post("\n\n".join(["\n".join(top), lead.strip()]).strip(), rest.strip())


def waiting(terms: Terms, firing: Firing, words: str) -> Post:
    """The headline of a run that has stopped for a decision, whose card follows in the thread."""
    return composed(
        terms, firing, 0, literal(f"⏸️ {words} It does not run again until that is decided."), "", is_unmet=False
    )


def lead_of(answer: str) -> tuple[str, str]:
    """A short answer whole. Of a longer one, the first paragraph if that is short, and then what is left."""
    blocks = [token for token in _PARSER.parse(answer) if token.level == 0 and token.map]
    lines = answer.replace("\r\n", "\n").split("\n")
    if len(answer) <= LEAD_CHARACTERS and len(lines) <= 6 and all(block.type != "table_open" for block in blocks):
        return answer, ""
    first = next((block for block in blocks if block.type != "heading_open"), None)
    if first and first.map and first.type == "paragraph_open":
        start, end = first.map
        if len(lead := "\n".join(lines[start:end])) <= LEAD_CHARACTERS:
            return lead, "\n".join([*lines[:start], *lines[end:]])
    return "", answer
