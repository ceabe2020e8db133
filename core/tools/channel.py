"""Reading a channel, a thread or a message's link, a page at a time."""

import asyncio
from dataclasses import replace

from pydantic import Field

from core.agent import excerpts
from core.archive import Wanted
from core.history import periods
from core.history.reading import ChatHistory, Excerpt, Unread
from core.history.transcript import Transcript, name_of, transcript_of
from core.models import tokens
from core.sources.ledger import Reading
from core.tools.effects import Consulted, Effect, Private, Warned
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.wording import counted

USUAL_SECONDS = 7 * 86_400
_SPARE_TOKENS = 160
"""For the closing line, and for what the chain of tools may add."""
_LEAST_TOKENS = 100


class ReadChannel(Tool):
    """Read the chat's history: this channel or another with its threads, this whole thread, or a pasted message link
    with its thread. For a summary, a digest or a post-mortem.
    """

    name = "read_channel"
    repeatable = True

    channel: str | None = Field(None, max_length=200, description="As #name. Without it, this channel.")
    since: str | None = Field(None, max_length=60, description=f"In the person's zone: {periods.FORMS}. Usually 7d.")
    until: str | None = Field(None, max_length=60, description="Likewise. A day is included.")
    link: str | None = Field(None, max_length=500, description="Of a message, in place of a channel.")
    thread: bool | None = Field(None, description="Read this thread, with all bots' posts, in place of a channel.")
    page: int | None = Field(None, ge=1, description="To read on, with the other arguments the same.")

    def describe(self) -> str:
        return "Reading the chat's history"

    async def run(self, bench: Workbench) -> ToolResult:
        history = bench.history
        assert history, "Only a run is offered the chat's history."
        if self.thread and (self.channel or self.link):
            raise ToolError("thread reads this very thread, so leave out channel and link. A link brings its thread.")
        # A schedule that is moved, or a thread that gains readers, must not take this along.
        effects: list[Effect] = [Private(), Consulted((await bench.consulting.audience()).scopes)]
        here = await history.here()
        key = here.askers, self.model_dump_json(exclude={"page"})
        if (self.page or 1) == 1 or key not in history.kept:
            try:
                excerpt, history.kept[key] = await self._read(history, here, bench.settings.timezone)
            except (Unread, periods.BadTime) as error:
                raise ToolError(str(error)) from None
            title = f"Messages in {name_of(excerpt)}"
            await bench.ledger.record(Reading(excerpt.opened.link, title, aliases=tuple(excerpt.messages)))
            effects += _warnings(excerpt)
        return ToolResult(await asyncio.to_thread(self._page, bench, history.kept[key]), effects=tuple(effects))

    async def _read(self, history: ChatHistory, here: Wanted, zone: str) -> tuple[Excerpt, Transcript]:
        now = await history.now(zone)
        until = periods.moment(self.until, now, is_end=True) if self.until else None
        end = now.timestamp() if until is None else until
        usual = 0 if self.link or self.thread else max(0, end - USUAL_SECONDS)
        since = periods.moment(self.since, now) if self.since else usual
        if since >= end:
            raise ToolError(f"That period is empty: since must be before until, and it is now {now:%a %Y-%m-%d %H:%M}.")
        channel, link = (self.channel or "").strip(), (self.link or "").strip()
        wanted = replace(here, channel=channel, link=link, thread=bool(self.thread), since=since, until=until)
        excerpt = await history.read(wanted)
        return excerpt, await asyncio.to_thread(transcript_of, excerpt, since, until, now)

    def _page(self, bench: Workbench, transcript: Transcript) -> str:
        pages = transcript.pages(max(_LEAST_TOKENS, bench.result_tokens - tokens.count(transcript.top) - _SPARE_TOKENS))
        if (number := self.page or 1) > len(pages):
            raise ToolError(
                f"That is past the end: there {'is' if len(pages) == 1 else 'are'} {counted(len(pages), 'page')}."
            )
        lines = [transcript.top, *pages[number - 1]]
        if pages != [list(map(str, transcript.entries))]:
            more = f" The newer messages follow: go on with page={number + 1}." * (number < len(pages))
            lines.append(f"[Page {number} of {len(pages)}.{more} {_saved(bench, transcript)}]")
        return "\n".join(lines)


def _warnings(excerpt: Excerpt) -> list[Warned]:
    reasons = " ".join(filter(None, [excerpt.cut, *(gap.text for gap in excerpt.gaps if not gap.is_usual)]))
    return [
        Warned(f"A reading of {name_of(excerpt)} was incomplete, so I may have missed something. {reasons}")
    ] * bool(reasons)


def _saved(bench: Workbench, transcript: Transcript) -> str:
    path = excerpts.save(bench, "history", str(transcript))
    return f"All of it is in {path}" if path else "It could not be saved as a file."
