"""Search results and fetched text as the model gets them, within its budget of tokens. All of this blocks."""

from collections.abc import Sequence

from core.models import tokens
from core.sources.ledger import Reading
from core.web.catalogues import Paper
from core.web.hits import MOST_HITS, Hit
from core.web.marking import fitting, marked
from core.wording import cleaned, one_line

SNIPPET_TOKENS = (30, 120)
ABSTRACT_TOKENS = (110, 450)
"""The least and the most. Fewer results are shown rather than less of each."""
_LABEL_TOKENS = 16


def hits(found: Sequence[Hit], room: int) -> list[str]:
    heads = [
        f"{one_line(hit.title, 150)}{f' ({one_line(hit.date, 30)})' if hit.date else ''}\n{hit.url}" for hit in found
    ]
    return _entries(heads, [one_line(hit.snippet, 1000) for hit in found], room, SNIPPET_TOKENS)


def papers(found: Sequence[Paper], room: int) -> list[str]:
    found = found[:MOST_HITS]
    heads = [
        heading(paper.reading, paper.pdf) + (f"\nCited {paper.citations} times" if paper.citations else "")
        for paper in found
    ]
    return _entries(heads, [paper.abstract for paper in found], room, ABSTRACT_TOKENS)


def heading(reading: Reading, pdf: str = "") -> str:
    names = "; ".join(reading.authors[:3]) + (" et al." if len(reading.authors) > 3 else "")
    details = " | ".join(filter(None, [names, reading.published, reading.container]))
    lines = [reading.title, details, reading.address, pdf and f"PDF: {pdf}"]
    return "\n".join(one_line(line, 300) for line in lines if line)


def _entries(heads: list[str], bodies: list[str], room: int, bounds: tuple[int, int]) -> list[str]:
    least, most = bounds
    costs = [tokens.count(marked(head)) + _LABEL_TOKENS for head in heads]
    count = len(heads)
    while True:
        share = (room - sum(costs[:count])) // max(1, sum(map(bool, bodies[:count])))
        if share >= least or count <= 1:
            break
        count -= 1
    share = min(most, max(share, SNIPPET_TOKENS[0]))
    return [marked(f"{head}\n{_start(body, share)}") for head, body in zip(heads[:count], bodies, strict=False)]


def _start(text: str, most: int) -> str:
    start = fitting(text := cleaned(text), most)
    return start if start == text else f"{start}…"
