"""An agreement, a policy or a letter: its opening, its signatures and its blanks. It is always marked as a draft."""

import re
from dataclasses import replace
from pathlib import Path

from skills.kit.documents.bibliography import read_sources
from skills.kit.documents.citations import cite, has_citations
from skills.kit.documents.clauses import Clauses
from skills.kit.documents.front import Front
from skills.kit.documents.reading import read
from skills.kit.documents.reports import draw_charts
from skills.kit.documents.tree import (
    Block,
    Document,
    DocumentError,
    Heading,
    Listing,
    Paragraph,
    Signatures,
    Span,
    Text,
    plain,
    section,
    substitute,
    texts,
)

BANNER = "DRAFT FOR REVIEW: not to be signed or relied on until it has been checked"
_TYPES = {"agreement": r"agreement|contract|nda|memorandum|mou", "letter": "letter", "policy": "policy"}
_KEYS = ("type", "date", "party", "from", "to", "organisation", "owner")
_BLANK = re.compile(r"\[\[([^\[\]]*)\]\]|\{\{([^{}]*)\}\}|\[(?!sic\]|\d+\]|@?S\d)([^\[\]]+)\]|_{3,}")
_ATTACHMENT = r"(schedule|exhibit|annex|appendix|attachment)( (\d+|(?-i:[A-Z]|[IVX]+))\b.*|\s*[:–—-].*)?"
_REVIEW = r"(points|notes|questions|issues) (for|to) (legal )?(review|counsel|check)\b.*"
_SIGNING = r"signatures?( blocks?| page)?|in witness whereof"


def formal_document(path: Path) -> Document:
    document, front = read(path, _KEYS)
    kind = front.choice("type", _TYPES) if "type" in front.values or "to" not in front.values else "letter"
    document.look, document.banner = "letter" if kind == "letter" else "formal", BANNER
    blocks = document.blocks
    draw_charts(blocks)
    review, attachments = _take(blocks, _REVIEW), _take(blocks, _ATTACHMENT)
    if any(not isinstance(block, Heading) for block in _take(blocks, _SIGNING)):
        document.notes.append("Your own signature section was left out. The script makes the signature blocks.")
    clauses = Clauses()
    if kind == "letter":
        opening, closing = _letter(front, document)
    else:
        about_parties = _take(blocks, "(the )?parties")[1:] if kind == "agreement" else []
        clauses.number(blocks)
        opening, closing = _agreement(front, about_parties) if kind == "agreement" else _policy(front, document)
    document.blocks = [*opening, *blocks, *closing, *attachments, *review]
    clauses.resolve(document)
    blanks = _mark_blanks(document)
    if has_citations(document):
        cite(document, read_sources(), "apa")
    document.notes.append(f"Blanks to fill in: {'; '.join(blanks)}." if blanks else "There are no blanks.")
    if not review:
        document.notes.append("Add a section `## Points for review`, naming what counsel should check.")
    return document


def _take(blocks: list[Block], names: str) -> list[Block]:
    """Removes the main sections with these names, each to start a page after the signatures."""
    taken: list[Block] = []
    while found := section(blocks, names, deepest=1):
        taken += blocks[found]
        heading = blocks[found.start]
        assert isinstance(heading, Heading)
        heading.new_page = True
        del blocks[found]
    return taken


def _fields(value: Span) -> Text:
    return [replace(value, text=part.strip()) for part in value.text.split("|")]


def _agreement(front: Front, own: list[Block]) -> tuple[list[Block], list[Block]]:
    parties = [_fields(value) for value in front.values.get("party", ())]
    if len(parties) < 2:
        advice = "Give each a line `party: Name | Role | description`, or set `type: letter` or `type: policy`."
        raise DocumentError(f"an agreement needs at least two parties in its front matter. {advice}", 1)
    items: list[list[Block]] = []
    signers = []
    for name, *others in parties:
        if re.match(r"name:", name.text, re.IGNORECASE):
            raise DocumentError("write each party on one line, as `party: Name | Role | description`.", name.line)
        name = replace(name, text=name.text or "[[Party's name]]", bold=True)
        role = [Span(" (“"), replace(others[0], bold=True), Span("”)")] if others and others[0].text else []
        about = [part for each in others[1:] if each.text for part in (Span(", "), each)]
        items.append([Paragraph([name, *about, *role])])
        signers.append([name, *([Span("\n"), others[0]] if role else [])])
    date = front.text("date") or [Span("[[Effective date]]")]
    opening: list[Block] = [Paragraph([Span("This Agreement is made as of "), *date, Span(" between:")])]
    opening.append(Listing(items, "(1)"))
    lead = [Span("The parties have signed this Agreement on the dates written below.")]
    return [Heading([Span("Parties")], 1), *opening, *own], [
        Heading([Span("Signatures")], 1),
        Signatures(lead, signers),
    ]


def _policy(front: Front, document: Document) -> tuple[list[Block], list[Block]]:
    document.subtitle = document.subtitle or front.text("organisation")
    date, owner = front.text("date") or [Span("[[Effective date]]")], front.text("owner") or [Span("[[Policy owner]]")]
    document.byline = [Span("Effective: "), *date, Span("  ·  Owner: "), *owner]
    return [], [Heading([Span("Approval")], 1), Signatures([], [[Span("Approved by", bold=True)]])]


def _letter(front: Front, document: Document) -> tuple[list[Block], list[Block]]:
    def address(key: str, who: str) -> Text:
        lines = [part for value in front.values.get(key, ()) for part in _fields(value) if part.text]
        return [part for line in lines or [Span(f"[[{who}'s name and address]]")] for part in (Span("\n"), line)][1:]

    sender = address("from", "Sender")
    subject = [replace(span, bold=True) for span in document.title]
    heads = [[replace(sender[0], bold=True), *sender[1:]], front.text("date") or [Span("[[Date]]")]]
    opening: list[Block] = [Paragraph(text) for text in (*heads, address("to", "Recipient"), subject)]
    # The sign-off stays on the page of the signature.
    last = document.blocks[-1] if document.blocks else None
    farewell = [Span("Yours sincerely,")]
    if isinstance(last, Paragraph) and re.match(r"[^\n.]{1,30},(\n|$)", plain(last.text)):
        farewell = last.text
        document.blocks.pop()
    breaks = [at for at, span in enumerate(farewell) if span.text == "\n"]
    lead, signer = (farewell[: breaks[0]], farewell[breaks[0] + 1 :]) if breaks else (farewell, sender[:1])
    return opening, [Signatures(lead, [signer], ("Signature",))]


def _mark_blanks(document: Document) -> list[str]:
    found: dict[str, None] = {}

    def marked(match: re.Match[str], span: Span) -> Text:
        name = next(filter(None, match.groups()), "").strip(" _").replace("'", "’") or "To be completed"
        found[name] = None
        return [replace(span, text=f"[{name}]", blank=True)]

    for text in texts(document):
        substitute(text, _BLANK, marked)
    return list(found)
