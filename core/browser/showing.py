"""A report, as the model reads it. Whatever a page had a say in is marked as the web's."""

import asyncio
import hashlib
import re
from contextlib import suppress
from urllib.parse import urljoin

from core.models import tokens
from core.policy import leaks
from core.sources.ledger import Reading
from core.tools.effects import Linked
from core.tools.tool import ToolError, ToolResult, Workbench
from core.web import guard
from core.web.errors import WebError
from core.web.marking import NOTICE, fitting, marked
from core.wording import cleaned, one_line
from sandbox.folders import NOTES, FolderError
from sandbox.parts.browser_driver.terms import OUTLINE_CHARACTERS, Report, is_own

_MOST_LINES = 20
_LEAST_TOKENS = 100
_SPARE_TOKENS = 250
"""For the closing line, and for what the chain of tools may add."""
_NO_OUTLINE = "There is no outline: the page is empty, not ready or only a picture. Try a screenshot."
_LINK = re.compile(r'^ *- /url: "?([^"\s]+)', re.MULTILINE)


def heading(bench: Workbench, report: Report, first: str = "") -> str:
    """All but the outline. Raises ToolError, with the same, if the report is of a problem."""
    ours = [one_line(report.problem, 400) or first, *(one_line(note, 300) for note in report.notes[:6])]
    page = [f"{one_line(report.title, 200) or '(no title)'} | {one_line(report.url, 300)}"] * bool(report.url)
    happened = [*report.quoted, *(f"Request failed ({how}): {url}" for url, how in report.failed.items())]
    lines = cleaned("\n".join(one_line(line, 300) for line in happened[:_MOST_LINES]))
    shown = fitting(lines, max(_LEAST_TOKENS, bench.result_tokens // 4)).splitlines()
    if len(shown) < len(happened):
        shown.append(f"And {len(happened) - len(shown)} more.")
    theirs = [NOTICE, marked("\n".join([*page, *shown]))] if page or shown else []
    text = "\n".join(filter(None, [*ours, *theirs]))
    if report.problem:
        raise ToolError(text)
    return text


def tab_of(report: Report) -> str:
    status = f" The server answered with HTTP {report.status}." * (400 <= report.status < 600)
    return f"Tab {one_line(report.tab, 12)}.{status}"


async def page(bench: Workbench, report: Report, offset: int = 0, find: str = "") -> ToolResult:
    if report.problem or not report.tab:
        return ToolResult(heading(bench, report))
    first, outline = tab_of(report), report.outline[:OUTLINE_CHARACTERS]
    if not (reading := _reading(report)):
        return ToolResult(await asyncio.to_thread(_text, bench, report, first, outline, offset, find))
    (source,) = await bench.ledger.record(reading)
    text = await asyncio.to_thread(_text, bench, report, f"{first} Cite as [@{source}].", outline, offset, find)
    return ToolResult(text, effects=_links(reading.address, text))


def _text(bench: Workbench, report: Report, first: str, outline: str, offset: int, find: str) -> str:
    top, outline = heading(bench, report, first), cleaned(outline)
    if find:
        outline = _around(outline, find)
    if not outline:
        return f"{top}\n[{'No line of the outline holds that text.' if find else _NO_OUTLINE}]"
    if offset >= len(outline):
        raise ToolError(f"That offset is past the end: the outline has {len(outline)} characters.")
    part = fitting(outline[offset:], max(_LEAST_TOKENS, bench.result_tokens - tokens.count(top) - _SPARE_TOKENS))
    lines = [top, ">", marked(part)]
    if (end := offset + len(part)) < len(outline):
        copy = "" if offset or find else _copy(bench, outline)
        lines.append(f"[Shown to character {end} of {len(outline)}. Go on with browser_read and offset={end}{copy}.]")
    return "\n".join(lines)


def _around(outline: str, words: str) -> str:
    """A line's neighbours hold a link's address, or the ref of the row that it is in."""
    lines, wanted = outline.split("\n"), words.casefold()
    near = {at + step for at, line in enumerate(lines) if wanted in line.casefold() for step in range(-1, 3)}
    return "\n".join(line if at - 1 in near else f"…\n{line}" for at, line in enumerate(lines) if at in near)


def _copy(bench: Workbench, outline: str) -> str:
    data = f"{NOTICE}\n{marked(outline)}\n".encode()
    path = f"{NOTES}/page-{hashlib.sha256(data).hexdigest()[:10]}.txt"
    with suppress(FolderError):
        bench.folders.write(path, data)
        return f", or with find. All of it is in {path}"
    return ", or with find"


def _reading(report: Report) -> Reading | None:
    """What the agent serves itself is no source, and its links are no more trusted than the agent's own words."""
    if is_own(report.url) or report.status >= 400:
        return None
    try:
        url = guard.checked(report.url)
    except WebError:
        return None
    return Reading(str(url), one_line(report.title, 300) or url.raw_host or "", container=url.raw_host or "")


def _links(address: str, text: str) -> tuple[Linked, ...]:
    """Only what the page links to. The rest of an outline also holds what the model has typed."""
    links = []
    for link in _LINK.findall(text.replace("\n> ", "\n")):
        with suppress(ValueError):
            links.append(urljoin(address, link))
    return leaks.linked("\n".join(links), in_sandbox=True)
