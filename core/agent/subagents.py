"""Running the graph for a `task` call, in a context of its own, and putting the outcome into a result for the lead."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import structlog

from core.agent import excerpts, graph
from core.agent.context import Watcher
from core.agent.failures import RunFailed
from core.agent.job import Job
from core.agent.journal import Call, ChildJournal
from core.agent.outfit import Outfitter
from core.cards import Check, Subtask, Todo
from core.settings import SubagentKind
from core.telemetry import observing
from core.tools.effects import AGENT, Blocked, Effect, From, Queried, Warned, Wrote
from core.tools.subagent import Task
from core.tools.tool import Intent, Invocation, ToolError, ToolResult, Workbench
from core.wording import duration, one_line
from storage.records import Json, LeaseLost, StorageUnavailable

log = structlog.get_logger()

GENERAL = ("general", "general-purpose", "bash")
"""Names that models and DeerFlow's skills use for no kind in particular."""
MOST_FILES = 20


class Subagents:
    """Those of one run."""

    def __init__(self, outfitter: Outfitter) -> None:
        self._outfitter = outfitter
        self._slots = asyncio.Semaphore(outfitter.shared.settings.max_subagents)

    def invocation(self, lead: Job, task: Task, call: Call) -> Invocation:
        return _Delegation(self._outfitter, self._slots, lead, task, call)


class _Line:
    """A sub-agent's watcher. All that people see of it is its line on the card."""

    def __init__(self, card: Watcher, subtask: Subtask) -> None:
        self._card = card
        self.subtask(subtask)

    def subtask(self, subtask: Subtask) -> None:
        self.shown = subtask
        self._card.subtask(subtask)

    def step(self, description: str) -> None:
        self.subtask(replace(self.shown, step=description))

    def output(self, lines: Sequence[str]) -> None:
        """Only the lead runs a runbook."""

    def plan(self, todos: tuple[Todo, ...]) -> None:
        """The card shows only the lead's."""

    def goal(self, objective: str, checks: tuple[Check, ...]) -> None:
        """Only the lead has one."""

    def write(self, text: str) -> None:
        """Its report is for the lead."""


@dataclass(frozen=True)
class _Delegation:
    repeatable: ClassVar[bool] = True
    """After a crash, the sub-agent goes on from its own journal."""

    outfitter: Outfitter
    slots: asyncio.Semaphore
    lead: Job
    task: Task
    call: Call

    @property
    def title(self) -> str:
        return one_line(self.task.description, 60)

    async def intent(self) -> Intent:
        return await self.task.intent()

    def describe(self) -> str:
        return f"Delegating: {self.title}"

    async def run(self, bench: Workbench) -> ToolResult:
        kind = self._kind()
        line = _Line(self.lead.watcher, Subtask(f"{self.call.step}.{self.call.index}", self.title))
        async with self.slots:
            line.subtask(replace(line.shown, status="working"))
            async with self.lead.journal.transaction() as work:
                child = await work.children.of_call(self.lead.journal.run, self.call.step, self.call.index)
            await (journal := ChildJournal(self.lead.journal, child)).load()
            failed = child.state == "failed" if child.state != "delegated" else await self._work(journal, kind, line)
        report = problem = journal.answer or ""
        if failed:
            said = [entry.message.get("content") for entry in journal.entries if entry.message["role"] == "assistant"]
            if last := next(filter(None, reversed(said[:-1])), journal.summarised.notes):
                report += f"\nBefore that, it wrote: {last}"
        elif 1 < self._turns(kind) <= journal.step:
            problem = f"It reached its limit of {self._turns(kind)} turns, and reported what it had."
        else:
            problem = ""
        line.subtask(replace(line.shown, status="failed" if problem else "done", step=""))
        files = list(dict.fromkeys(effect.path for effect in journal.effects if isinstance(effect, Wrote)))
        summary = await asyncio.to_thread(excerpts.excerpt, report, bench.result_tokens * 2 // 3, bench)
        status = "failed" if failed else "incomplete" if problem else "completed"
        result: Json = {"status": status, "summary": summary, "files": files[-MOST_FILES:]}
        if held := [{"tool": each.tool, "arguments": each.arguments} for each in journal.proposed]:
            result |= {"not_run": held, "advice": "These need approval. To ask for it, make the call yourself."}
        warning = Warned(f"The sub-task “{self.title}” did not finish. {problem}")
        effects: list[Effect] = [each for each in journal.effects if isinstance(each, Blocked | Queried | Warned)]
        return ToolResult(json.dumps(result, ensure_ascii=False), effects=(*effects, *[warning] * bool(problem)))

    def _turns(self, kind: SubagentKind | None) -> int:
        return (kind and kind.max_turns) or self.lead.shared.settings.subagent_max_turns

    def _kind(self) -> SubagentKind | None:
        kinds, name = self.lead.shared.settings.subagents, self.task.subagent_type
        if kinds and name and name not in kinds and name not in GENERAL:
            raise ToolError(f"There is no kind {one_line(name)!r}. Leave it out, or use one of: {', '.join(kinds)}.")
        return kinds.get(name or "")

    async def _work(self, journal: ChildJournal, kind: SubagentKind | None, line: _Line) -> bool:
        """Returns whether it failed. Then the reason is its last message."""
        failure = ""
        try:
            with observing.subagent(journal.id, self.task.subagent_type if kind else None):
                await self._carry_on(journal, kind, line)
        except RunFailed as error:
            failure = str(error)
        except (LeaseLost, StorageUnavailable):
            raise
        except Exception:
            log.exception("A sub-agent failed", subagent=journal.id)
            failure = "Something went wrong on my side. The log has the details."
        async with journal.transaction() as work:
            if failure:
                await journal.append(work, {"role": "assistant", "content": failure})
            await work.children.finish(journal.id, "failed" if failure else "done")
        return bool(failure)

    async def _carry_on(self, journal: ChildJournal, kind: SubagentKind | None, line: _Line) -> None:
        shared, settings = self.lead.shared, self.lead.shared.settings
        if not (journal.entries or journal.summary):
            task = {"role": "user", "content": f"Your task: {self.title}\n{self.task.prompt}"}
            async with journal.transaction() as work:
                await journal.append(work, task, [From(AGENT)])
        outfit = await self.outfitter.subagent((kind and kind.model) or self.lead.model, kind)
        turns = self._turns(kind)
        seconds = (kind and kind.max_seconds) or settings.subagent_max_seconds
        job = Job(shared, journal, outfit.bench, line, outfit.model, outfit.prompt, outfit.tools, max_turns=turns)
        if await graph.work(job, seconds) is None:
            raise RunFailed(f"It reached its limit of {duration(seconds)}.")
