"""How arXiv, Semantic Scholar and Crossref are asked for papers, and what their records mean."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from core.sources.ledger import Kind, Reading
from core.web import bibliography
from core.web.bibliography import without_tags
from core.web.errors import WebError
from core.web.services import Request, endpoint
from core.web.settings import Catalogue, WebSettings
from core.wording import one_line

ROWS = 10
ABSTRACT_CHARACTERS = 3000
_ATOM = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}
_FILLER = {"a", "an", "and", "by", "for", "from", "in", "is", "not", "of", "on", "or", "the", "to", "with"}
_CROSSREF_KINDS: dict[str, Kind] = {
    "journal-article": "article-journal",
    "proceedings-article": "paper-conference",
    "posted-content": "article",
    "book-chapter": "document",
    "report": "report",
    "book": "book",
    "monograph": "book",
}


@dataclass(frozen=True)
class Paper:
    reading: Reading
    abstract: str = ""
    pdf: str = ""
    citations: int = 0


Exchange = tuple[Request, Callable[[bytes], list[Paper]]]


def _arxiv(query: str, since: date | None, settings: WebSettings) -> Exchange:
    # Only words, so that nothing in the query is taken for arXiv's own syntax.
    terms = [f"all:{word}" for word in re.findall(r"\w+(?:\.\d+)?", query.lower()) if word not in _FILLER]
    if not terms:
        raise WebError("arXiv was not asked: the query has no words to look for.")
    if since:
        terms.append(f"submittedDate:[{since:%Y%m%d}0000 TO 299912312359]")
    parameters = {"search_query": " AND ".join(terms), "max_results": str(ROWS), "sortBy": "relevance"}
    return Request("arXiv", endpoint(settings.arxiv_url, "/api/query").update_query(parameters)), _arxiv_papers


def arxiv_by_id(number: str, settings: WebSettings) -> Exchange:
    return Request("arXiv", endpoint(settings.arxiv_url, "/api/query").update_query(id_list=number)), _arxiv_papers


def _arxiv_papers(body: bytes) -> list[Paper]:
    feed = ElementTree.fromstring(body)
    if feed.tag != f"{{{_ATOM['']}}}feed":
        raise ValueError("not a feed")
    return [_arxiv_paper(entry) for entry in feed.findall("entry", _ATOM)]


def _arxiv_paper(entry: ElementTree.Element) -> Paper:
    def text(name: str) -> str:
        return entry.findtext(name, "", _ATOM)

    # An error comes as an entry too, with an id of another form.
    number = re.sub(r"v\d+$", "", one_line(text("id")).split("/abs/")[1])
    published_as = bibliography.doi(text("arxiv:doi"))
    reading = Reading(
        f"https://arxiv.org/abs/{number}",
        one_line(text("title"), 300),
        "article",
        bibliography.authors(name.text or "" for name in entry.findall("author/name", _ATOM)),
        bibliography.date(text("published")),
        "arXiv",
        aliases=(_doi_url(published_as),) if published_as else (),
    )
    return Paper(reading, one_line(text("summary"), ABSTRACT_CHARACTERS), f"https://arxiv.org/pdf/{number}")


def _semantic_scholar(query: str, since: date | None, settings: WebSettings) -> Exchange:
    fields = "title,abstract,authors,year,publicationDate,publicationTypes,venue,journal,externalIds,url"
    fields += ",openAccessPdf,citationCount"
    # It finds nothing for a word with a hyphen.
    parameters = {"query": query.replace("-", " "), "limit": str(ROWS), "fields": fields}
    parameters |= {"publicationDateOrYear": f"{since}:"} if since else {}
    url = endpoint(settings.semantic_scholar_url, "/graph/v1/paper/search").update_query(parameters)
    key = settings.semantic_scholar_api_key.get_secret_value() if settings.semantic_scholar_api_key else ""

    def read(body: bytes) -> list[Paper]:
        reply = json.loads(body)
        return [_semantic_scholar_paper(item) for item in (reply["data"] if reply["total"] else [])]

    return Request("Semantic Scholar", url, {"x-api-key": key} if key else {}, key=key), read


def _semantic_scholar_paper(item: dict[str, Any]) -> Paper:
    ids, journal = item.get("externalIds") or {}, item.get("journal") or {}
    doi, number = bibliography.doi(_field(ids, "DOI")), _field(ids, "ArXiv")
    name, venue = _field(journal, "name"), _field(item, "venue")
    # It files a paper that has a preprint under the journal "ArXiv", even when it knows the venue.
    if name.lower().startswith("arxiv"):
        name, journal = "", {}
    container = name or ("" if venue.lower().startswith("arxiv") else venue)
    is_talk = "Conference" in (item.get("publicationTypes") or []) or "conference" in container.lower()
    links = [doi and _doi_url(doi), number and f"https://arxiv.org/abs/{number}", _field(item, "url")]
    address, *aliases = [link for link in links if link] or [""]
    reading = Reading(
        address,
        _field(item, "title"),
        "article" if not container else "paper-conference" if is_talk else "article-journal",
        bibliography.authors(_field(author, "name") for author in item.get("authors") or []),
        bibliography.date(_field(item, "publicationDate") or _field(item, "year")),
        container or ("arXiv" if number else ""),
        volume=_field(journal, "volume"),
        pages=_field(journal, "pages").replace(" ", ""),
        doi=doi,
        aliases=tuple(aliases),
    )
    pdf = f"https://arxiv.org/pdf/{number}" if number else _field(item.get("openAccessPdf") or {}, "url")
    return Paper(reading, _field(item, "abstract", ABSTRACT_CHARACTERS), pdf, int(item.get("citationCount") or 0))


def _crossref(query: str, since: date | None, settings: WebSettings) -> Exchange:
    # Without the types, figures, peer reviews and whole issues come as results.
    filters = [f"type:{name}" for name in _CROSSREF_KINDS] + ([f"from-pub-date:{since}"] if since else [])
    fields = "DOI,title,subtitle,author,issued,container-title,publisher,volume,issue,page,type,abstract,"
    parameters = {"query.bibliographic": query, "rows": str(ROWS), "filter": ",".join(filters)}
    parameters |= {"select": f"{fields}is-referenced-by-count"}
    parameters |= {"mailto": settings.crossref_email} if settings.crossref_email else {}

    def read(body: bytes) -> list[Paper]:
        return [_crossref_paper(item) for item in json.loads(body)["message"]["items"]]

    return Request("Crossref", endpoint(settings.crossref_url, "/works").update_query(parameters)), read


def _crossref_paper(item: dict[str, Any]) -> Paper:
    def first(name: str) -> str:
        return one_line(without_tags((item.get(name) or [""])[0]), 300)

    def author(entry: dict[str, Any]) -> str:
        person = ", ".join(filter(None, [_field(entry, "family"), _field(entry, "given")]))
        return person or bibliography.organisation(_field(entry, "name"))

    doi, issued = bibliography.doi(item["DOI"]), (item.get("issued") or {}).get("date-parts") or [[]]
    reading = Reading(
        doi and _doi_url(doi),
        ": ".join(filter(None, [first("title"), first("subtitle")])),
        _CROSSREF_KINDS.get(_field(item, "type"), "document"),
        tuple(filter(None, map(author, (item.get("author") or [])[: bibliography.MOST_AUTHORS]))),
        bibliography.date("-".join(map(str, issued[0]))),
        first("container-title") or _field(item, "publisher"),
        _field(item, "volume"),
        _field(item, "issue"),
        _field(item, "page"),
        doi,
    )
    abstract = one_line(without_tags(item.get("abstract") or ""), ABSTRACT_CHARACTERS).removeprefix("Abstract ")
    return Paper(reading, abstract, citations=int(item.get("is-referenced-by-count") or 0))


def _field(record: dict[str, Any], name: str, limit: int = 300) -> str:
    return one_line(str(record.get(name) or ""), limit)


def _doi_url(doi: str) -> str:
    return f"https://doi.org/{quote(doi, safe='/():;')}"


EXCHANGES: dict[Catalogue, Callable[[str, date | None, WebSettings], Exchange]] = {
    "crossref": _crossref,
    "semantic_scholar": _semantic_scholar,
    "arxiv": _arxiv,
}
"""Those with the better bibliographic details come first: Crossref has them from the publisher."""
