"""Reading a page or a file from the web, a part at a time."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pydantic import Field

from core.attachments.kinds import named_kind
from core.models import tokens
from core.policy import leaks
from core.tools.talk import Words
from core.tools.tool import Intent, Tool, ToolError, ToolResult, Workbench
from core.web import documents, guard, listing
from core.web.documents import Document
from core.web.errors import WebError
from core.web.marking import NOTICE, fitting, marked
from core.web.shelf import Shelf
from core.wording import one_line
from sandbox.folders import NOTES, FolderError

PREVIEW_TOKENS = 500
"""Of a table, which is better computed on than read."""
_LEAST_TOKENS = 50
_SPARE_TOKENS = 110
"""For the closing line, and for what the chain of tools may add."""


class WebFetch(Tool):
    """Read a web page or PDF, or save a data file."""

    name = "web_fetch"
    repeatable = True
    concurrent = True

    url: Words
    offset: int | None = Field(None, ge=0)
    links: bool | None = None

    def describe(self) -> str:
        with suppress(WebError):
            return f"Reading {one_line(guard.parse(self.url).raw_host or '', 60)}"
        return "Reading a page"

    async def intent(self) -> Intent:
        try:
            return replace(await super().intent(), address=str(guard.parse(self.url)))
        except WebError as error:
            raise ToolError(str(error)) from None

    async def run(self, bench: Workbench) -> ToolResult:
        shelf = Shelf(bench.folders)
        try:
            url = guard.parse(self.url)
            document = await asyncio.to_thread(shelf.find, str(url)) if self.offset else None
            if not document:
                document = await documents.fetch(bench, url, links=bool(self.links))
                await asyncio.to_thread(shelf.keep, str(url), document)
        except WebError as error:
            raise ToolError(str(error)) from None
        if self.offset and self.offset >= len(document.text):
            raise ToolError(f"That offset is past the end: the text has {len(document.text)} characters.")
        (source,) = await bench.ledger.record(document.reading)
        text = await asyncio.to_thread(self._part, bench, document, source)
        return ToolResult(text, effects=leaks.linked(f"{url}\n{text}"))

    def _part(self, bench: Workbench, document: Document, source: str) -> str:
        start, text = self.offset or 0, document.text
        lines = [f"Cite as [@{source}].", NOTICE]
        if not start:
            lines[0] = f"{lines[0]} {document.about}".strip()
            lines += [marked(listing.heading(document.reading, document.full_text)), ">"]
        room = max(_LEAST_TOKENS, bench.result_tokens - tokens.count("\n".join(lines)) - _SPARE_TOKENS)
        if not start and bench.sandboxes.backend and named_kind(document.path) == "table":
            room = min(room, PREVIEW_TOKENS)
        part = fitting(text[start:], room)
        lines.append(marked(part) if part else "[Its content is not shown here. Open the file to use it.]")
        if (end := start + len(part)) < len(text):
            copy = "" if start else _copy(bench, document, source)
            lines.append(f"[Shown to character {end} of {len(text)}. Go on with offset={end}{copy}.]")
        return "\n".join(lines)


def _copy(bench: Workbench, document: Document, source: str) -> str:
    """Looking for a word costs less than reading to it."""
    if not bench.sandboxes.backend or named_kind(document.path) in ("table", "text"):
        return ""
    path = f"{NOTES}/{source}.txt"
    with suppress(FolderError):
        bench.folders.write(path, f"{NOTICE}\n{marked(document.text)}\n".encode())
        return f", or grep {path}"
    return ""
