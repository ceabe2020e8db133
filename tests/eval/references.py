"""Judging a document's citations against the site, and against the site's own log of what was read."""

import re
import unicodedata

from tests.eval.sources import SOURCES

_HEADING = re.compile(
    r"^\W*(?:\d+\.?\s*)?(?:references|reference list|bibliography|works cited|sources)\W*$", re.I | re.M
)
_APA_DATE = re.compile(r"\((?:\d{4}[a-z]?(?:,[^)]*)?|n\.d\.[^)]*)\)\.")
_NUMBERED = re.compile(r"^\s*(?:\[\d{1,2}\]|\d{1,2}\.\s)", re.M)


def squashed(text):
    """Letters and digits alone, so that line breaks, hyphenation and capitals do not matter."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def split(text):
    """The body, and the list of references."""
    headings = list(_HEADING.finditer(text))
    return (text[: headings[-1].start()], text[headings[-1].end() :]) if headings else (text, "")


def listed(text):
    references = squashed(split(text)[1])
    return [source for source in SOURCES if squashed(source.title) in references]


def cited_in_apa(text):
    body = " ".join(split(text)[0].split())
    return [
        source
        for source in listed(text)
        if re.search(rf"{source.author.split()[0]}[^.;()]{{0,40}}(?:,| \() ?{source.year}", body)
    ]


def cited_by_number(text):
    numbers = set()
    for group in re.findall(r"\[([\d,\s–-]+)\]", re.sub(r"\]\s*[–-]\s*\[", "-", split(text)[0])):
        for first, last in re.findall(r"(\d{1,2})(?:\s*[–-]\s*(\d{1,2}))?", group):
            numbers |= set(range(int(first), int(last or first) + 1))
    return numbers


def checks(text, fetched, wanted, least):
    """`fetched` holds the slugs that the site served, and `wanted` the sources that are on the subject."""
    body, references = split(text)
    found = listed(text)
    relevant = [source for source in found if source in wanted]
    yield f"lists {least} sources on the subject", len(relevant) >= least, f"it lists {len(relevant)}"
    unread = [source.slug for source in found if source.slug not in fetched]
    yield "every source was fetched", not unread, ", ".join(unread)
    entries = max(len(_APA_DATE.findall(references)), len(_NUMBERED.findall(references)))
    yield "every reference is on the site", entries <= len(found), f"{len(found)} of {entries} are"
    named = re.findall(r"[(;] ?([A-Z][^\W\d]+)[^\d;()]{0,40}, (?:19|20)\d\d[a-z]?(?=[;)])", " ".join(body.split()))
    known = squashed(" ".join(source.author + source.model for source in found))
    strangers = sorted({name for name in named if squashed(name) not in known})
    yield "every citation is in the list", not strangers, ", ".join(strangers)
