"""One run, from its claim to the transaction that ends it and queues its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import assert_never

import structlog

from core.adapter import Adapter, Streaming
from core.agent.context import Agent
from core.agent.failures import RunFailed
from core.agent.journal import Journal, Result
from core.cards import Card
from core.current import Current
from core.gateway import downloads, endings, parts, receipts
from core.gateway.previews import Previews
from core.gateway.progress import Ended, Progress, Wordless
from core.gateway.reading import Reader
from core.gateway.signals import Signals
from core.gateway.signs import Signs
from core.history.reading import ChatHistory
from core.messages import Conversation
from core.policy.access import is_webhook
from core.policy.budgets import OverBudget
from core.policy.proposing import Requests
from core.schedules.asking import Asking
from core.schedules.desk import Desk
from core.tools.effects import Asked, Proposed, Silent
from storage.blobs import Blobs
from storage.database import Database
from storage.records import Run

log = structlog.get_logger()

BRIEF_CHARACTERS = 1000
"""An answer this short, with no table that could become a file, is rendered sooner than a thread is woken."""


@dataclass(frozen=True)
class _Ending:
    status: Ended
    parts: list[parts.Stored]
    last_words: str = ""
    """What the transcript gets as the model's last message, where the model wrote none."""


@dataclass(frozen=True)
class Execution:
    database: Database
    blobs: Blobs
    adapters: Mapping[str, Adapter]
    signals: Signals
    signs: Signs
    desk: Desk
    current: Current
    agent: Callable[[], Awaitable[Agent]]
    """Waits until the model and the sandbox are ready. Messages are accepted long before that."""

    async def __call__(self, run: Run) -> Ended:
        adapter = self.adapters[run.address.platform]
        self.signs.begun(run.conversation_id, run.address, run.reply_to)
        streams = isinstance(adapter, Streaming) and adapter.streams(Conversation(*run.address), run.reply_to)
        # A stream is addressed to the person who asked.
        streams = streams and not is_webhook(run.principal)
        previews = Previews(self.database, run, self.signals, adapter.limits.preview_every)
        if self.current.settings().moderates("output"):
            progress: Progress = Wordless(self.database, run, adapter.limits, self.signals, None)
        else:
            progress = Progress(self.database, run, adapter.limits, self.signals, previews if streams else None)
        journal = Journal(self.database, run)
        async with progress.shown():
            outcome = await endings.guarded(run, lambda: self._answer(adapter, journal, progress))
        conclude = partial(self._ending, adapter, outcome, journal, progress.card)
        is_brief = isinstance(outcome, str) and len(outcome) <= BRIEF_CHARACTERS and "|" not in outcome
        ending = conclude() if is_brief else await asyncio.to_thread(conclude)
        requests = await Requests.of(adapter, self.blobs, journal, outcome)
        warnings = parts.warnings(adapter, endings.problems(journal))
        shown = await receipts.of(adapter, self.blobs, journal)
        verdict = parts.notice(adapter, words) if (words := endings.verdict(journal, outcome)) else []
        if journal.goal and journal.checked:
            progress.goal(journal.goal.objective, journal.checked.checks)
        async with self.database.write() as work:
            reply_to = await work.runs.hold(run)
            if ending.last_words:
                await journal.append(work, {"role": "assistant", "content": ending.last_words})
            await progress.end(work, ending.status, reply_to)
            texts = await previews.end(work, ending.parts, is_answer=isinstance(outcome, str))
            files = parts.files(await work.transcript.presented(run))
            # What is unmet is read before an answer that may claim otherwise, and before a question's buttons.
            texts = [*verdict, *texts] if ending.status in ("unmet", "asked") else [*texts, *verdict]
            cards = await requests.make(work, self.current, adapter, run)
            await work.outbox.add(run.conversation_id, [*texts, *files, *shown, *warnings, *cards], reply_to, run.id)
            await work.runs.finish(run, "failed" if isinstance(outcome, RunFailed) else "done")
        self.signals.delivery.ring()
        self.signals.signs.ring()
        log.info(f"Run {ending.status}", principal=run.principal, turns=journal.step, files=len(files))
        return ending.status

    async def _answer(self, adapter: Adapter, journal: Journal, progress: Progress) -> Result:
        schedules = Asking(self.desk, adapter, journal, self.signals)
        most_bytes = downloads.most_bytes(adapter.limits, self.current.settings())
        lead = await (await self.agent()).lead(
            journal, self.blobs, most_bytes, ChatHistory(adapter, journal), schedules
        )
        await journal.load()
        reader = Reader(self.database, adapter, lead, journal, self.signals, progress.step)
        return await lead.answer(journal, reader.read, progress)

    def _ending(self, adapter: Adapter, outcome: endings.Outcome, journal: Journal, card: Card) -> _Ending:
        match outcome:
            case str():
                return _Ending(
                    "unmet" if endings.is_unmet(journal) else "done", parts.answer(adapter, self.blobs, outcome)
                )
            case Asked():
                words = "\n- ".join([outcome.question, *outcome.choices])
                # What the model wrote along with the call is often what the question is about.
                lead = journal.remark
                question = lead if outcome.question in lead else f"{lead}\n\n{outcome.question}".strip()
                return _Ending("asked", parts.question(adapter, self.blobs, question, outcome.choices), words)
            case Silent():
                return _Ending("done", [], "(I called stay_silent, so nothing was sent.)")
            case Proposed():
                # Whoever decides needs the reasons, which the model writes along with the call.
                reasons = parts.answer(adapter, self.blobs, words) if (words := journal.remark) else []
                return _Ending("waiting", reasons, "(I have asked for approval, and am waiting for it.)")
            case OverBudget():
                return _Ending("waiting", parts.warnings(adapter, [f"{outcome}{endings.so_far(card)}"]), str(outcome))
            case RunFailed():
                return _Ending("failed", parts.warnings(adapter, [str(outcome)]), str(outcome))
            case _:
                assert_never(outcome)
