# mypy: disable-error-code="import-not-found,import-untyped"
"""PDF documents."""

import ctypes
import functools
import itertools
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from core.inspection.readers.contents import (
    MAX_LINKS,
    READING_SECONDS,
    TEXT_CHARACTERS,
    Contents,
    Unreadable,
    counted,
)
from core.inspection.readers.pdf_figures import Figure, figures_of
from core.inspection.readers.pdf_paragraphs import Layout, Paragraph
from core.inspection.readers.pdf_runs import MAX_CHARACTERS, Box, Run, runs_of
from core.inspection.readers.pdf_tags import Tag, tags_of
from core.inspection.readers.prose import could_be_heading

MAX_PAGES = 300
_MARGIN = 0.11
"""The share of a page's height, at the top and the bottom, in which running heads are looked for."""
_PAGE_NUMBER = re.compile(r"[-–\s]*(page\s+)?(\d{1,4}|[ivx]{1,5})(\s*(/|of)\s*\d{1,4})?[-–\s]*", re.IGNORECASE)
_LEADER = re.compile(r"(\. ?){6}[\s|]*\d{1,4}$")


@dataclass
class _Page:
    box: Box
    runs: list[Run]
    figures: list[Figure]


def read(path: Path, contents: Contents) -> str:
    document = _open(path)
    tags = tags_of(path, MAX_PAGES)
    pages: list[_Page] = []
    links: dict[str, None] = {}
    # The rest of the time is for judging the pictures.
    room, deadline = TEXT_CHARACTERS, time.thread_time() + READING_SECONDS * 0.6
    for index in range(min(len(document), MAX_PAGES)):
        if room <= 0 or time.thread_time() > deadline:
            break
        page = document[index]
        pages.append(_read_page(page, index, tags.get(index, {})))
        links |= dict.fromkeys(itertools.islice(_links(document, page), MAX_LINKS))
        room -= sum(len(run.text) for run in pages[-1].runs)
        contents.cut |= page.get_textpage().count_chars() > MAX_CHARACTERS
        if not pages[-1].figures:
            page.close()
    contents.cut |= len(pages) < len(document)
    for link in links:
        contents.link(link)
    layout = Layout(_without_running_heads(pages), links, [page.box.width for page in pages])
    _write(document, pages, layout, contents)
    if contents.blank and not contents.cut:
        if all(_is_blank(page) for page in document):
            raise Unreadable("its pages are blank")
        contents.line("(Its pages have no text.)")
    return f"PDF, {counted(len(document), 'page')}"


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        if b"%PDF-" not in file.read(1024):
            raise Unreadable("it is not a PDF, but other content with that name")
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        locked = error.err_code == raw.FPDF_ERR_PASSWORD
        raise Unreadable("it is protected by a password" if locked else "it is damaged or cut short") from None


def _read_page(page: Any, index: int, tags: dict[int, Tag]) -> _Page:
    runs = runs_of(page, index, tags)
    figures = figures_of(page, runs)
    labels = {id(label) for figure in figures for label in figure.labels}
    runs = [run for run in runs if id(run) not in labels]
    if any(run.tag for run in runs):
        # What has no tag on such a page is declared to be no content: running heads, or a table's head once more.
        runs = [run for run in runs if run.tag and run.tag.role not in ("code", "contents")]
    return _Page(Box(*page.get_bbox()), runs, figures)


def _links(document: Any, page: Any) -> Iterator[str]:
    position, link = ctypes.c_int(), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        address = ctypes.create_string_buffer(4000)
        if action := raw.FPDFLink_GetAction(link):
            raw.FPDFAction_GetURIPath(document, action, address, len(address))
            if address.value:
                yield address.value.decode(errors="replace")


def _is_blank(page: Any) -> bool:
    """Apart from its top and bottom, where it may have a number."""
    width, height = page.get_size()
    picture = page.render(scale=400 / max(width, height), crop=(0, height * _MARGIN, 0, height * _MARGIN)).to_pil()
    darkest, lightest = picture.convert("L").getextrema()
    return bool(lightest - darkest < 12)


def _without_running_heads(pages: list[_Page]) -> list[Run]:
    outer = [run for page in pages for run in _outer_runs(page)]
    seen = Counter(form for run in outer for form in _forms(run))
    often = max(2, len(pages) / 3)
    heads = {id(run) for run in outer if _PAGE_NUMBER.fullmatch(run.text) or any(seen[f] >= often for f in _forms(run))}
    return [run for page in pages for run in page.runs if id(run) not in heads]


def _outer_runs(page: _Page) -> Iterator[Run]:
    """Those of the first and the last line, where that lies in the margin and apart from the text."""
    for edge in (page.box.top, page.box.bottom):
        insets = [abs(run.baseline - edge) for run in page.runs]
        least = min(insets, default=0)
        line = [run for run, inset in zip(page.runs, insets, strict=True) if inset < least + 3]
        gap = min((inset - least for inset in insets if inset >= least + 3), default=page.box.height)
        if least < _MARGIN * page.box.height and len(line) <= 3:
            yield from (run for run in line if not run.tag and gap > 1.6 * run.size and run.size < 14)


def _forms(run: Run) -> set[tuple[int, str]]:
    """Its height with its text: as it is, and with each number taken for one that counts the pages."""
    text = run.text.strip()
    numbers = itertools.islice(re.finditer(r"\d{1,4}", text), 8)
    shifted = (f"{text[: found.start()]}<{int(found[0]) - run.page}>{text[found.end() :]}" for found in numbers)
    return {(round(run.baseline / 3), form) for form in (text, *shifted)}


def _write(document: Any, pages: list[_Page], layout: Layout, contents: Contents) -> None:
    paragraphs = layout.paragraphs()
    texts = [layout.text(paragraph) for paragraph in paragraphs]
    usage: Counter[tuple[float, bool]] = Counter()
    for run in (run for paragraph in paragraphs for run in paragraph.runs):
        usage[run.size, run.mono] += len(run.text)
    body_size, typewritten = max(usage, key=usage.__getitem__, default=(0, False))
    levels = _levels(document, paragraphs, texts, body_size)
    figures = [(index, figure) for index, page in enumerate(pages) for figure in page.figures]

    def add_figures(before: tuple[int, float]) -> None:
        while figures and (figures[0][0], -figures[0][1].box.top) < before:
            index, figure = figures.pop(0)
            contents.chart(f"page {index + 1}", figure.identity, functools.partial(figure.problem, document[index]))

    for paragraph, text, level in zip(paragraphs, texts, levels, strict=True):
        add_figures((paragraph.first.page, -paragraph.first.baseline))
        code = not typewritten and all(run.mono for run in paragraph.runs) and not text.startswith("http")
        if level:
            contents.heading(text, level)
        elif not code and not _LEADER.search(text[-60:]):
            contents.line(text)
    add_figures((len(pages), 0))


def _levels(document: Any, paragraphs: list[Paragraph], texts: list[str], body_size: float) -> list[int]:
    """Each paragraph's level as a heading, or 0. What only looks like a heading lies within the last declared one."""
    outline = {}
    for mark in itertools.islice(document.get_toc(), 2000):
        if target := mark.get_dest():
            outline[target.get_index(), _bare(mark.get_title())] = mark.level + 1
    declared, apparent = [], []
    for paragraph, text in zip(paragraphs, texts, strict=True):
        first, single = paragraph.first, len(paragraph.cells) == 1
        listed = outline.pop((first.page, _bare(text)), 0) if single else 0
        declared.append((first.tag.level if first.tag else 0) or listed)
        stands_out = all(
            run.size > 1.12 * body_size or (run.bold and run.size > 0.9 * body_size) for run in paragraph.runs
        )
        apparent.append(single and stands_out and could_be_heading(text) and not (first.tag and first.tag.item))
    known = {each.first.size: level for each, level in zip(paragraphs, declared, strict=True) if level}
    sizes = {each.first.size for each, looks in zip(paragraphs, apparent, strict=True) if looks}

    levels, current = [], 0
    for paragraph, level, looks in zip(paragraphs, declared, apparent, strict=True):
        current, size = level or current, paragraph.first.size
        if level or not looks:
            levels.append(level)
        elif size > 1.12 * body_size and size in known:
            levels.append(known[size])
        else:
            levels.append(current + 1 if current else min(6, 1 + sum(other > size + 0.4 for other in sizes)))
    return levels


def _bare(heading: str) -> str:
    return re.sub(r"^[\d.\s]+|\W", "", heading).casefold()
