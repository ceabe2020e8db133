"""Reading a thread's state, and following one run, from the database."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass

from bots.api.langgraph.shapes import Asked, Interrupt, row_id_in, run_id_of
from bots.api.langgraph.turns import Turn, text_of, values_of
from bots.http.calls import Call
from bots.http.chats import POLL_SECONDS
from bots.http.errors import Refused
from core.policy.matters import matter_of
from core.tools.effects import Proposed
from core.wording import one_line
from storage.database import Work
from storage.records import Entry, Json, OutboxRow
from storage.web_runs import UNFINISHED, WebRun
from storage.web_threads import ThreadSearch, ThreadSummary

MOST_RUNS = 100
"""A state holds the messages of this many, the newest."""
TITLE_CHARACTERS = 60
NOT_READ = "The message was not read: it did not pass moderation, came too fast, or its sender has lost access."


async def summary_of(work: Work, thread_id: str) -> ThreadSummary:
    if not (found := await work.web_threads.search(ThreadSearch(ids=[thread_id]))):
        raise Refused(404, f"There is no thread {thread_id} among those of the API and the console.")
    return found[0]


async def run_in(work: Work, thread_id: str, run_id: str) -> WebRun:
    run = await work.web_runs.get(thread_id, row_id_in(run_id))
    if not run or run_id_of(run) != run_id:
        raise Refused(404, f"There is no run {run_id} in the thread {thread_id}.")
    return run


def title_of(thread: ThreadSummary) -> str:
    return one_line((thread.opening or {}).get("text", ""), TITLE_CHARACTERS)


async def turns_in(call: Call, work: Work, thread_id: str, before: int = 0) -> list[Turn]:
    """`before` is an inbox row's id. A message that was cancelled while it waited is no part of the thread."""
    requests, waiting = defaultdict[int, list[WebRun]](list), []
    for run in reversed(await work.web_runs.newest(thread_id, MOST_RUNS, before=before)):
        if run.request.run_id:
            requests[run.request.run_id].append(run)
        elif run.status == "pending":
            waiting.append(Turn([run], (), (), is_moderated=False))
    entries, posts = defaultdict[int, list[Entry]](list), defaultdict[int | None, list[OutboxRow]](list)
    for entry in await work.web_runs.entries(requests):
        entries[entry.run_id].append(entry)
    for post in await work.web_runs.posts(requests):
        posts[post.run_id].append(post)
    is_moderated = call.settings.moderates("output")
    return [*(Turn(its, entries[number], posts[number], is_moderated) for number, its in requests.items()), *waiting]


async def interrupts_in(work: Work, conversation_id: int) -> list[Interrupt]:
    """The questions and the requests for approval that are open, the oldest first."""
    found = []
    for post in await work.web_runs.open_posts(conversation_id):
        if approval := await work.approvals.get(post.payload["approval"]) if post.kind == "panel" else None:
            choices = [action for _, action in post.payload["buttons"]]
            asked = Asked(type="approval", text=text_of(post), choices=choices, approval=approval.id)
            if isinstance(wanted := matter_of(approval).wanted, Proposed):
                asked.tool, asked.arguments = wanted.tool, wanted.arguments
        else:
            asked = Asked(type="question", text=text_of(post), choices=post.payload["choices"])
        found.append(Interrupt(id=f"{asked.type}-{asked.approval or post.id}", value=asked, number=post.run_id))
    return found


@dataclass(frozen=True)
class Sight:
    """A run at one moment."""

    run: WebRun
    turn: Turn | None
    """None unless a run of ours has taken it."""
    interrupts: Sequence[Interrupt]

    @property
    def has_ended(self) -> bool:
        return self.run.status not in UNFINISHED

    @property
    def error(self) -> Json | None:
        """A run that fails leaves the reason, in our own words, as the last of its transcript."""
        if self.run.status != "error":
            return None
        entries = self.turn.entries if self.turn and self.run.request.state != "refused" else ()
        return {"error": "RunFailed", "message": entries[-1].message["content"] if entries else NOT_READ}


class Follower:
    """It reads the thread's earlier runs at most once, and each step of its own run once."""

    def __init__(self, call: Call, run: WebRun) -> None:
        self._call = call
        self._thread_id, self._run_id = run.thread_id, run_id_of(run)
        self._number: int | None = None
        self._entries: list[Entry] = []
        self._earlier: tuple[list[Turn], str] | None = None

    async def sights(self) -> AsyncGenerator[Sight]:
        """Until the run has ended. Raises Refused if its thread is deleted."""
        with self._call.chats.watching(self._thread_id) as bell:
            while True:
                yield (sight := await self._look())
                if sight.has_ended:
                    return
                await bell.wait(POLL_SECONDS)

    async def values(self, sight: Sight) -> Json:
        """The thread's, up to and with this run."""
        if not self._earlier:
            first = (sight.turn.requests[0] if sight.turn else sight.run).request.id
            async with self._call.database.read(snapshot=True) as work:
                title = title_of(await summary_of(work, self._thread_id))
                self._earlier = await turns_in(self._call, work, self._thread_id, first), title
        earlier, title = self._earlier
        turns = [*earlier, sight.turn] if sight.turn else earlier
        values = await asyncio.to_thread(lambda: dict(values_of(turns, title)))
        return values | ({"__interrupt__": sight.interrupts} if sight.interrupts else {})

    async def _look(self) -> Sight:
        async with self._call.database.read(snapshot=True) as work:
            run = await run_in(work, self._thread_id, self._run_id)
            if (number := run.request.run_id) != self._number:
                self._number, self._entries, self._earlier = number, [], None
            if number is None:
                return Sight(run, None, ())
            newer = await work.web_runs.entries([number], self._entries[-1].id if self._entries else 0)
            self._entries = [*self._entries, *newer]
            requests, posts = await work.web_runs.sharing(self._thread_id, number), await work.web_runs.posts([number])
            asked = await interrupts_in(work, run.request.conversation_id) if run.status == "interrupted" else []
        turn = Turn(requests, self._entries, posts, self._call.settings.moderates("output"))
        return Sight(run, turn, [each for each in asked if each.number == number])
