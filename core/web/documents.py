"""From a download to its text, its entry for the ledger and, unless it is a page, its file in the workspace."""

import asyncio
import codecs
import hashlib
import mimetypes
import posixpath
import re
import unicodedata
from dataclasses import dataclass, replace

from yarl import URL

from core.attachments.kinds import as_text, kind_of
from core.attachments.sandboxed import read_in_sandbox
from core.attachments.scripts.report import Refused, counted
from core.sources.ledger import Kind, Reading
from core.tools.tool import Workbench
from core.web import bibliography, guard, scholar
from core.web.download import Download, download
from core.web.errors import WebError
from core.web.extraction import extract
from core.web.readers.extract import TEXT_CHARACTERS, Extract
from core.wording import cleaned, one_line, size
from sandbox.folders import WORKSPACE

DOWNLOADS = f"{WORKSPACE}/downloads"
FORWARDING_CHARACTERS = 300
"""A page with more text than this is read, even if it would send a browser on."""
MOST_FILE_LINKS = 15
_START_BYTES = 8192
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b", re.I)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_DATA = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".geojson", ".xml", ".xls", ".xlsx", ".ods", ".parquet", ".zip")
_PROSE = (".docx", ".pptx")
_SCRIPTS = ("", ".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".do")
# Python's own table, so that a file gets the same name on every machine.
_TYPES = mimetypes.MimeTypes()
_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    "application/xml": ".xml",
    "application/csv": ".csv",
}


@dataclass(frozen=True)
class Document:
    reading: Reading
    text: str = ""
    about: str = ""
    """In our words."""
    full_text: str = ""
    """Where the paper's PDF is, as its page says."""
    path: str = ""
    """Where the file is saved."""


async def fetch(bench: Workbench, url: URL, *, links: bool = False) -> Document:
    """With `links`, a page's text starts with all of its links."""
    got = await download(url, bench.settings)
    while _is_page(got):
        try:
            page = await extract(bench, "page", got.body, str(got.url), _encoding(got))
        except WebError as error:
            raise WebError(f"The page was not read: {error}.") from None
        forwards = page.refresh and len(page.text) <= FORWARDING_CHARACTERS
        onward, origins = guard.checked(page.refresh, got.url) if forwards else got.url, (*got.origins, got.url)
        if onward in origins:
            return await asyncio.to_thread(_of_page, got, page, links)
        got = await download(onward, bench.settings, origins)
    if not got.body:
        raise WebError("The server sent an empty reply.")
    return await _of_file(bench, got)


def _is_page(got: Download) -> bool:
    """Servers call PDFs and tables HTML, and send a login page in place of either."""
    start = got.body[:_START_BYTES]
    if _HTML.match(start):
        return True
    return got.media_type in _HTML_TYPES and kind_of(got.filename, start) not in ("pdf", "office", "table", "image")


def _of_page(got: Download, page: Extract, links: bool) -> Document:
    tags = {name: one_line(values[0], 300) for name, values in page.citation.items() if values}
    text = page.text.strip() or "".join(page.citation.get("abstract", [])[:1])
    text = _with_links(text, page.links, every=links)
    if not text:
        raise WebError("The page has no text. It may need JavaScript, which is not run. Try another source.")
    kinds: dict[str, Kind] = {
        "journal_title": "article-journal",
        "conference_title": "paper-conference",
        "technical_report_institution": "report",
        "arxiv_id": "article",
    }
    mark = next((mark for mark in kinds if mark in tags), "")
    site = one_line(page.site) or got.url.raw_host or ""
    reading = replace(
        _reading(got, tags.get("title") or page.title, kinds.get(mark, "webpage")),
        authors=bibliography.authors(page.citation.get("author") or page.authors, site),
        published=bibliography.date(tags.get("publication_date") or tags.get("date") or page.date),
        container="arXiv" if mark == "arxiv_id" else tags.get(mark, site),
        volume=tags.get("volume", ""),
        issue=tags.get("issue", ""),
        pages="-".join(dict.fromkeys(tags[end] for end in ("firstpage", "lastpage") if end in tags)),
        doi=bibliography.doi(tags.get("doi", "")),
    )
    return _with_text(Document(reading, full_text=tags.get("pdf_url", "")), text)


def _with_links(text: str, links: dict[str, str], *, every: bool) -> str:
    """Links would double what many a page costs, so only those to files come unasked."""
    wanted = [each for each in links if every or each.partition("?")[0].lower().endswith((".pdf", *_PROSE, *_DATA))]
    lines = [f"- {one_line(links[each], 80)} {each}" for each in wanted[: None if every else MOST_FILE_LINKS]]
    if not lines:
        return text
    return "\n".join(["## Links", *lines, "", text] if every else [text, "", "## Linked files", *lines]).strip()


async def _of_file(bench: Workbench, got: Download) -> Document:
    path = _path(got)
    await asyncio.to_thread(bench.folders.write, path, got.body)
    suffix, start = posixpath.splitext(path)[1], got.body[:_START_BYTES]
    saved = f"The file ({size(len(got.body))}) is saved as {path}."
    reading = _reading(got, got.filename, "dataset" if suffix in _DATA else "document")
    try:
        if suffix == ".pdf":
            return await _of_pdf(bench, got, Document(reading, about=saved, path=path))
        if suffix in _PROSE:
            text = (await read_in_sandbox(bench, "office", path)).payload.decode(errors="replace")
            if not text:
                raise WebError("it has no text")
        elif kind_of(path, start) in ("table", "text", "encoded text") and (_encoding(got) or as_text(start)):
            text = got.body[: 4 * TEXT_CHARACTERS + 4].decode(_encoding(got) or "utf-8", "replace")
        else:
            text = ""
    except (WebError, Refused) as error:
        raise WebError(f"{saved} It was not read, and cannot be cited: {error}.") from None
    return await asyncio.to_thread(_with_text, Document(reading, about=saved, path=path), text)


async def _of_pdf(bench: Workbench, got: Download, file: Document) -> Document:
    pdf = await extract(bench, "pdf", got.body)
    if not pdf.text:
        raise WebError("it has no text, only pictures, as a scan does")
    reading = replace(
        # As a page, it gives way in the ledger to a catalogue's record of the same paper.
        _reading(got, pdf.title or got.filename, "webpage"),
        authors=bibliography.authors(pdf.authors),
        published=bibliography.date(pdf.date),
    )
    reading = await scholar.completed(reading, bench.settings)
    blank = f", {pdf.blank_pages} of them without text" if pdf.blank_pages else ""
    about = f"A PDF of {counted(pdf.pages, 'page')}{blank}. {file.about}"
    return await asyncio.to_thread(_with_text, replace(file, reading=reading, about=about), pdf.text)


def _reading(got: Download, title: str, kind: Kind) -> Reading:
    host, aliases = got.url.raw_host or "", tuple(dict.fromkeys(str(each) for each in got.origins if each != got.url))
    return Reading(str(got.url), one_line(title, 300) or host, kind, container=host, aliases=aliases)


def _with_text(document: Document, text: str) -> Document:
    cut = f" Only its first {TEXT_CHARACTERS:,} characters can be shown." if len(text) > TEXT_CHARACTERS else ""
    return replace(document, text=cleaned(text[:TEXT_CHARACTERS]).strip(), about=(document.about + cut).strip())


def _encoding(got: Download) -> str:
    """The one that the server names, if it is for text. Python also has codecs such as punycode, which is slow."""
    try:
        name = codecs.lookup(got.charset).name
    except (LookupError, ValueError):
        return ""
    return name if name.startswith(("utf", "iso", "cp", "euc", "gb", "big5", "shift_jis", "koi8", "mac")) else ""


def _path(got: Download) -> str:
    """The name is the server's choice, so it is cut down to what is safe in a command and outside the marked lines."""
    stem, suffix = posixpath.splitext(unicodedata.normalize("NFKD", got.filename[-200:]).encode("ascii", "ignore"))
    plain, ending = re.sub(r"[^A-Za-z0-9]+", "-", stem.decode()).strip("-")[:40], suffix.decode().lower()
    if kind_of("", got.body[:_START_BYTES]) == "pdf":
        ending = ".pdf"
    elif ending in _SCRIPTS or not re.fullmatch(r"\.\d?[a-z][a-z0-9]{0,7}", ending):
        ending = _SUFFIXES.get(got.media_type) or _TYPES.guess_extension(got.media_type) or ".bin"
    # Two sites may both have a data.csv.
    return f"{DOWNLOADS}/{plain or 'file'}-{hashlib.sha256(str(got.url).encode()).hexdigest()[:6]}{ending}"
