"""A run's place in its work. The transcript and the call journal are the only checkpoint."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from core.tools import effects
from core.tools.effects import Asked, Effect, Silent
from core.tools.tool import ToolResult
from storage.database import Database, Work
from storage.records import Entry, Json, Run

REMEMBERED_RUNS = 100
"""How many of a thread's runs are loaded. Fewer reach the model if they do not fit its window."""


@dataclass(frozen=True)
class Call:
    step: int
    index: int
    id: str
    name: str
    arguments: str


class Journal:
    """Writes through to the database, behind the run's fence. A run whose write fails is dropped and loaded anew."""

    def __init__(self, database: Database, run: Run) -> None:
        self.run = run
        self.entries: list[Entry] = []
        self.step = 0
        """How many replies the model has given in this run."""
        self.reply: Json = {}
        """The newest of them."""
        self.effects: list[Effect] = []
        """Those of this run's tool calls, in order."""
        self._database = database
        self._finished: set[tuple[int, int]] = set()
        self._since = time.monotonic()

    async def load(self) -> None:
        async with self._database.read() as work:
            entries = await work.transcript.recent(self.run.thread_id, REMEMBERED_RUNS)
            self._finished = await work.transcript.finished_calls(self.run)
        for entry in entries:
            self._remember(entry)
        self._since = time.monotonic()

    @property
    def worked(self) -> float:
        return self.run.worked + time.monotonic() - self._since

    @property
    def answer(self) -> str | None:
        """The model's final text, once it has given one."""
        return None if self.reply.get("tool_calls") else self.reply.get("content")

    @property
    def outcome(self) -> str | Asked | Silent | None:
        """How the run ends, once that is known. Calls that come after a question are never made."""
        return next((effect for effect in self.effects if isinstance(effect, Asked | Silent)), self.answer)

    @property
    def unfinished(self) -> list[Call]:
        return [
            Call(self.step, index, call["id"], call["function"]["name"], call["function"]["arguments"])
            for index, call in enumerate(self.reply.get("tool_calls", ()))
            if (self.step, index) not in self._finished
        ]

    @asynccontextmanager
    async def transaction(self, *, forgive: bool = False) -> AsyncIterator[Work]:
        async with self._database.write() as work:
            await work.runs.hold(self.run, worked=self.worked, forgive=forgive)
            yield work

    async def append(self, work: Work, message: Json) -> None:
        entry = Entry(self.run.id, self.step + (message["role"] == "assistant"), _well_formed(message))
        await work.transcript.append(entry)
        self._remember(entry)

    async def record_reply(self, message: Json) -> None:
        async with self.transaction() as work:
            await self.append(work, message)

    async def start(self, call: Call) -> bool:
        """False means that an earlier process had started the call, and died before it knew the result."""
        async with self.transaction() as work:
            return await work.transcript.start_call(self.run, call.step, call.index)

    async def finish(self, call: Call, result: ToolResult, *, ran: bool) -> None:
        message = {"role": "tool", "tool_call_id": call.id, "content": result.text}
        entry = Entry(self.run.id, call.step, _well_formed(message), effects.dump(result.effects))
        async with self.transaction(forgive=ran) as work:
            await work.transcript.finish_call(entry, call.index)
            for file in result.files:
                await work.transcript.present(self.run, file)
        self._remember(entry)
        self._finished.add((call.step, call.index))

    def _remember(self, entry: Entry) -> None:
        self.entries.append(entry)
        if entry.run_id == self.run.id:
            self.effects += effects.load(entry.effects)
            if entry.message["role"] == "assistant":
                self.step, self.reply = entry.step, entry.message


def _well_formed(message: Json) -> Json:
    """Join surrogate pairs that a stream split, and replace lone ones, which would fail every later request."""
    text = json.dumps(message, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return dict(json.loads(text))
