"""A run's place in its work. The transcript and the call journal are the only checkpoint."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import zip_longest

from core.cards import Todo
from core.goals.goal import Goal
from core.goals.pursuit import Pursuit
from core.policy import secrets
from core.tools import effects
from core.tools.effects import (
    Approved,
    Asked,
    Attached,
    Checked,
    Effect,
    GoalSet,
    Obeyed,
    Planned,
    Presented,
    Private,
    Proposed,
    Resumed,
    Silent,
    Summarised,
)
from core.tools.meant import meant
from core.tools.tool import ToolResult
from storage.database import Database, Work
from storage.records import Child, Entry, Json, Run

NOTE = "[Hartline, not a person]"
"""Starts a user's message that is ours."""
Result = str | Asked | Silent | Proposed
"""How an agent's work ends. An answer is Markdown."""


def note(text: str) -> Json:
    """Words of ours for the model. Strict servers take only one system message, so they come as a user's."""
    return {"role": "user", "content": f"{NOTE}\n{text}"}


@dataclass(frozen=True)
class Call:
    step: int
    index: int
    id: str
    name: str
    arguments: str
    approval_id: int | None = None

    @property
    def tool(self) -> str:
        return meant(self.name, self.arguments)[0]


class Journal:
    """Writes through to the database, behind the run's fence. A run whose write fails is dropped and loaded anew."""

    def __init__(self, database: Database, run: Run) -> None:
        self.database = database
        self.run = run
        self.id = run.id
        """The run whose transcript this writes."""
        self.summary: Entry | None = None
        self.summarised = Summarised(0, (), "", ())
        self.entries: list[Entry] = []
        """The messages that the summary has not replaced."""
        self.plan: tuple[Todo, ...] = ()
        self.pursuit: Pursuit | None = None
        self.checked: Checked | None = None
        """The goal's check, if there has been one since the newest reply."""
        self.step = 0
        """How many replies the model has given in this run."""
        self.reply: Json = {}
        """The newest of them."""
        self.effects: list[Effect] = []
        """Those of this run's messages, in order."""
        self.approved: tuple[int, ...] = ()
        """The approvals of the newest reply's calls, if it is one of ours."""
        self._last_run = 0
        self._finished: set[tuple[int, int]] = set()
        self._worked = run.worked
        self._since = time.monotonic()

    async def load(self) -> None:
        async with self.database.read() as work:
            entries = await self._stored(work)
            if any(entry.run_id == self.id for entry in entries):
                self._finished = await work.transcript.finished_calls(self.id)
        for entry in entries:
            self._remember(entry)
        self._since = time.monotonic()

    async def _stored(self, work: Work) -> list[Entry]:
        return await work.transcript.of_thread(self.run.thread_id)

    @property
    def worked(self) -> float:
        return self._worked + time.monotonic() - self._since

    @property
    def goal(self) -> Goal | None:
        """The one against which this run is checked."""
        pursuit = self.pursuit
        return pursuit.goal if pursuit and pursuit.stage != "resting" and self._last_run == self.id else None

    @property
    def answer(self) -> str | None:
        """The model's final text, once it has given one."""
        return None if self.reply.get("tool_calls") else self.reply.get("content")

    @property
    def remark(self) -> str:
        """What the model wrote along with its newest calls."""
        return str(self.reply.get("content") or "").strip()

    @property
    def is_lead(self) -> bool:
        return self.id == self.run.id

    @property
    def proposed(self) -> list[Proposed]:
        """The calls that need approval, each once."""
        found = (effect for effect in self.effects if isinstance(effect, Proposed))
        return list({json.dumps([each.tool, each.arguments]): each for each in found}.values())

    @property
    def outcome(self) -> Result | None:
        """How the run ends, once that is known. Calls after a question, or after one that asks, are never made."""
        is_held = self.goal and not (self.checked and self.checked.final)
        ending = next((effect for effect in self.effects if isinstance(effect, Asked | Silent)), None)
        if self.is_lead and (proposed := self.proposed):
            return proposed[0]
        return ending or (None if is_held else self.answer)

    @property
    def unfinished(self) -> list[Call]:
        return [
            Call(self.step, index, call["id"], call["function"]["name"], call["function"]["arguments"], approval_id)
            for index, (call, approval_id) in enumerate(zip_longest(self.reply.get("tool_calls", ()), self.approved))
            if (self.step, index) not in self._finished
        ]

    @asynccontextmanager
    async def transaction(self, *, forgive: bool = False) -> AsyncIterator[Work]:
        async with self.database.write() as work:
            await work.runs.hold(self.run, worked=self.worked, forgive=forgive)
            yield work

    async def append(self, work: Work, message: Json, meaning: Sequence[Effect] = ()) -> Entry:
        step = self.step + (message["role"] == "assistant")
        stored, meant = secrets.scrubbed(well_formed(message)), effects.dump(meaning)
        entry = await work.transcript.append(self.id, step, stored, meant)
        if any(isinstance(effect, Attached | Private) for effect in meaning):
            await work.transcript.mark_private(self.run.thread_id)
        self._remember(entry)
        return entry

    async def summarise(self, text: str, summarised: Summarised) -> None:
        async with self.transaction() as work:
            await self.append(work, {"role": "user", "content": text}, [summarised])
            if self.is_lead:
                oldest = min([self.id, *(entry.run_id for entry in self.entries)])
                await work.transcript.summarised_before(self.run.thread_id, oldest)

    async def start(self, work: Work, call: Call) -> bool:
        """False means that an earlier process had started the call, and died before it knew the result."""
        return await work.transcript.start_call(self.id, call.step, call.index)

    async def finish(self, work: Work, call: Call, result: ToolResult, tokens: int) -> None:
        message = {"role": "tool", "tool_call_id": call.id, "content": result.text}
        await work.transcript.finish_call(await self.append(work, message, result.effects), call.index, tokens)
        for file in result.files:
            await work.transcript.present(self.run, file)
        self._finished.add((call.step, call.index))

    def _remember(self, entry: Entry) -> None:
        meaning = effects.load(entry.effects) if entry.effects else []
        self.entries.append(entry)
        if self.pursuit and entry.run_id != self._last_run:
            self.pursuit = self.pursuit.in_next_run()
        self._last_run = entry.run_id
        for effect in meaning:
            self.pursuit = _pursued(self.pursuit, effect, entry.id)
            if isinstance(effect, Planned):
                self.plan = effect.todos
            elif isinstance(effect, Summarised):
                self.summary, self.summarised, self.plan = entry, effect, effect.plan
                self.entries = [each for each in self.entries[:-1] if effect.leaves(each.id)]
        if entry.run_id == self.id:
            self.effects += meaning
            if entry.message["role"] == "assistant":
                self.step, self.reply, self.checked = entry.step, entry.message, None
                self.approved = next((effect.ids for effect in meaning if isinstance(effect, Approved)), ())
            self.checked = next((effect for effect in meaning if isinstance(effect, Checked)), self.checked)


def _pursued(pursuit: Pursuit | None, effect: Effect, entry_id: int) -> Pursuit | None:
    match effect:
        case Summarised():
            return effect.pursuit
        case GoalSet():
            return Pursuit(effect.goal, pursuit.since if pursuit and effect.amends else entry_id)
        case Asked() | Silent() | Obeyed() if pursuit:
            return pursuit.after_question()
        case Resumed() if pursuit:
            return pursuit.after_decision()
        case Presented() if pursuit:
            return pursuit.after_presenting(effect.paths)
        case Checked() if pursuit:
            return replace(pursuit, met=effect.final and all(check.state != "unmet" for check in effect.checks))
        case _:
            return pursuit


class ChildJournal(Journal):
    """A sub-agent's. It starts with no history, and writes behind its parent's fence."""

    def __init__(self, parent: Journal, child: Child) -> None:
        super().__init__(parent.database, parent.run)
        self.id = child.id
        self._worked = child.worked
        self._parent = parent

    async def _stored(self, work: Work) -> list[Entry]:
        return await work.transcript.of_run(self.id)

    @asynccontextmanager
    async def transaction(self, *, forgive: bool = False) -> AsyncIterator[Work]:
        async with self._parent.transaction(forgive=forgive) as work:
            await work.children.note_time(self.id, self.worked)
            yield work


def well_formed(message: Json) -> Json:
    """Join surrogate pairs that a stream split, and replace lone ones, which would fail every later request."""
    text = json.dumps(message, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return dict(json.loads(text))
