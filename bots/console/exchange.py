"""A thread's messages, each as a piece of a page."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from adapters.terminal.adapter import PLATFORM as TERMINAL
from adapters.web.adapter import PLATFORM as WEB
from bots.console.previews import kind_of
from bots.console.rendering import fragment
from bots.http.calls import Call
from bots.http.errors import Refused
from core.gateway import parts, said
from core.wording import one_line
from core.workstation import links
from storage.database import Work
from storage.exchange import Heard, Posted
from storage.records import Json
from storage.thread_list import ListedThread
from storage.web_threads import WebThread

SHOWN = 100


@dataclass(frozen=True)
class Line:
    id: str
    stamp: tuple[object, ...]
    """It changes whenever the line would look different."""
    source: Heard | Posted


@dataclass(frozen=True)
class Thread:
    id: str
    listed: ListedThread | None
    """None until its first run."""
    own: WebThread | None
    """If the caller may write in it."""

    @classmethod
    async def find(cls, call: Call, work: Work, thread_id: str) -> "Thread":
        listed, web = await work.thread_list.page(1, thread_id=thread_id), await work.web_threads.get(thread_id)
        if not (listed or web):
            raise Refused(404, "There is no such thread. It may have been deleted.")
        return cls(thread_id, next(iter(listed), None), web if web and web.owner == call.caller.principal else None)

    @property
    def platform(self) -> str:
        return self.listed.address.platform if self.listed else WEB

    async def lines(self, work: Work, before: float = math.inf) -> tuple[list[Line], float | None]:
        """The newest before that time, and if there are earlier ones, the time that they are before."""
        if self.own:
            found = await work.exchange.of_conversation(self.own.conversation_id, SHOWN + 1, before)
        else:
            found = await work.exchange.of_thread(self.id, SHOWN + 1, before)
        # The rows of one transaction have one time, so a page may repeat some, and skips none.
        earlier = math.nextafter(found[0].at, math.inf) if len(found) > SHOWN else None
        return [_line(each) for each in found[-SHOWN:] if _has_words(each)], earlier

    async def render(self, call: Call, lines: Sequence[Line]) -> dict[str, Markup]:
        def one(line: Line) -> Markup:
            return Markup(fragment(call, "line.html", line=line, **self._values(call, line)))

        return await asyncio.to_thread(lambda: {line.id: one(line) for line in lines})

    def _values(self, call: Call, line: Line) -> dict[str, object]:
        if isinstance(source := line.source, Heard):
            words = said.load(source.row)
            return {"kind": "heard", "thread": self, "said": words, "text": links.hidden(words.text)}
        row = source.row
        kind = "file" if "digest" in row.payload else row.kind
        values = {"kind": kind, "thread": self, "row": row, "buttons": parts.buttons(row) if self.own else ()}
        if kind == "file":
            return values | {"preview": kind_of(row.payload["name"])}
        # Elsewhere a text is stored in its platform's markup, beside a plain form.
        is_markdown = self.platform in (WEB, TERMINAL) or "body" not in row.payload
        return values | {"part": parts.load(call.chats.adapter, row, call.gateway.blobs), "is_markdown": is_markdown}


def title_of(request: Json | None) -> str:
    request = request or {}
    names = ", ".join(each["name"] for each in request.get("attachments", ()))
    return one_line(links.hidden(request.get("text") or names), 90) or "Untitled"


def _line(source: Heard | Posted) -> Line:
    if isinstance(source, Heard):
        return Line(f"in-{source.row.id}", (source.row.payload,), source)
    return Line(f"out-{source.row.id}", (source.row.revision, source.row.kind, source.state == "failed"), source)


def _has_words(source: Heard | Posted) -> bool:
    """A command keeps none, and a decision shows on its card."""
    return isinstance(source, Posted) or bool(source.row.payload and not source.row.payload.get("approval"))
