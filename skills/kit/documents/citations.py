"""Turning ids such as [@S3] into citations, and listing the sources that were cited."""

import re
from dataclasses import replace

from skills.kit.documents.bibliography import Cited, Item, word
from skills.kit.documents.tree import (
    Document,
    DocumentError,
    Heading,
    Listing,
    References,
    Span,
    Text,
    section,
    substitute,
    texts,
)

STYLES = {"apa": r"\bapa", "numbered": r"number|numeric|ieee|vancouver"}
_PLACE = r"(?:pp?\.|pages?|paras?\.|ch\.|chapter|sec\.|section|table|fig\.|figure) ?\d[\d.–-]*"
_ONE = rf"[@^]?[Ss](\d+)(?: ?[–-] ?@?S(\d+))?(?:,? ({_PLACE}))?"
_SEVERAL = rf"(?:(?:see|e\.g\.,?|cf\.|sources?:?) )?{_ONE}(?:(?:[;,] ?| |,? and ){_ONE})*"
_BRACKETS = rf"(?i:[\[【]{{1,2}} ?{_SEVERAL} ?[\]】]{{1,2}})"
_RUN = rf"{_BRACKETS}(?:[;,]? ?{_BRACKETS})*"
_CITATION = re.compile(
    rf"\({_RUN}\)|{_RUN}|\((?=@|S\d+[;,] ?S\d){_SEVERAL}\)|(?P<narrative>(?<![A-Za-z0-9_@/])@S\d+(?![A-Za-z0-9_]))"
)
_BY_HAND = re.compile(r"(?<!\S)\[\^?[1-9]\d?\]|\[@[^\]]{1,60}\]")


def cite(document: Document, sources: dict[str, Item], style: str) -> dict[str, Cited]:
    at = _take_own_list(document)
    order: dict[str, None] = {}
    for span in (span for text in texts(document) for span in text if not (span.code or span.link)):
        for match in _CITATION.finditer(span.text):
            order |= dict.fromkeys(require(key, sources, span.line) for key in _ids(match[0]))
        if stray := _BY_HAND.search(_CITATION.sub("", span.text)):
            raise DocumentError(f"{stray[0]} is not a source's id. Cite as [@S1]. {_choices(sources)}", span.line)
    if not order:
        document.notes.append(f"Nothing is cited, so there is no reference list. Cite as [@S1]. {_choices(sources)}")
        return {}
    cited = word([sources[key] for key in order], style)
    for text in texts(document):
        substitute(text, _CITATION, lambda match, span: _worded(match, span, cited, style))
    listed = References([each.entry for each in cited.values()], style == "numbered")
    document.blocks[at:at] = [Heading([Span("References")], 1), listed]
    if unused := [key for key in sources if key not in cited]:
        document.notes.append(f"Read but not cited: {', '.join(unused)}.")
    return cited


def has_citations(document: Document) -> bool:
    return any(_CITATION.search(span.text) for text in texts(document) for span in text if not (span.code or span.link))


def require(key: str, sources: dict[str, Item], line: int) -> str:
    if key not in sources:
        raise DocumentError(f"{key} is not a source that was read. {_choices(sources)}", line)
    return key


def _choices(sources: dict[str, Item]) -> str:
    if not sources:
        return "No source has been read yet: web_fetch gives each one an id."
    titled = len(sources) <= 15
    listed = (f"{key} ({item['title'][:50]})" if titled else key for key, item in sources.items())
    return f"The sources are: {', '.join(listed)}."


def _take_own_list(document: Document) -> int:
    """Removes a reference list that the writer typed. Returns where ours goes."""
    blocks = document.blocks
    own = section(blocks, "references|reference list|bibliography|works cited")
    if not own and (own := section(blocks, "sources")) and not all(isinstance(b, Listing) for b in blocks[own][1:]):
        own = None
    if not own:
        appendix = section(blocks, r"(appendix|annex)\b.*")
        return int(appendix.start) if appendix else len(blocks)
    if blocks[own][1:]:
        document.notes.append("Your own reference list was left out. The list is made from the ids cited in the text.")
    del blocks[own]
    return int(own.start)


def _ids(written: str) -> dict[str, str]:
    """With the page or place in each, if one is given."""
    found: dict[str, str] = {}
    for first, last, place in re.findall(rf"(?<![A-Za-z]){_ONE}", written, re.IGNORECASE):
        low, high = sorted((int(first[:6]), int(last[:6] or first[:6])))
        found |= {f"S{number}": place for number in range(low, high + 1)}
    return found


def _is_subject(match: re.Match[str]) -> bool:
    """As in "[S1] found that" and "according to [S1]", where brackets round the name would be bad grammar."""
    before, behind = match.string[: match.start()], match.string[match.end() :]
    begins = re.search(r"(^|[.!?] )$", before) and re.match(r" [a-z]", behind)
    return bool(begins) or before.lower().endswith("according to ")


def _worded(match: re.Match[str], span: Span, cited: dict[str, Cited], style: str) -> Text:
    places = _ids(match[0])
    chosen = [(each, f", {places[key]}" if places[key] else "") for key, each in cited.items() if key in places]
    parts: Text = [Span(" ")] if re.match(r"[A-Za-z0-9%]", match.string[: match.start()][-1:]) else []
    if match["narrative"] or (len(chosen) == 1 and not chosen[0][1] and _is_subject(match)):
        one = chosen[0][0]
        parts += [*one.in_prose, Span(f" ({one.mark})" if style == "apa" else f"\u00a0[{one.mark}]")]
    elif style == "numbered":
        parts.append(Span(", ".join(f"[{one.mark}{place}]" for one, place in chosen)))
    else:
        for at, (one, place) in enumerate(chosen):
            again = at and chosen[at - 1][0].who == one.who and not chosen[at - 1][1]
            parts += [] if again else [Span("; " if at else "("), *one.who]
            parts.append(Span(f", {one.mark}{place}"))
        parts.append(Span(")"))
    return [replace(span, text=part.text, italic=span.italic or part.italic) for part in parts]
