"""One run, from its claim to the transaction that ends it and queues its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal, assert_never

import structlog

from core.adapter import Adapter, Streaming
from core.agent.context import Agent, RunFailed
from core.agent.journal import Journal
from core.gateway import parts
from core.gateway.previews import Previews
from core.gateway.progress import Progress
from core.gateway.reading import Reader
from core.gateway.signals import Signals
from core.gateway.signs import Signs
from core.goals import notices
from core.messages import Conversation
from core.tools.effects import Asked, GoalSet, Presented, Silent, Warned
from storage.blobs import Blobs
from storage.database import Database
from storage.records import LeaseLost, Run, StorageUnavailable

log = structlog.get_logger()

MAX_CRASHES = 8
MOST_WARNINGS = 3

Outcome = str | Asked | Silent | RunFailed


@dataclass(frozen=True)
class _Ending:
    status: Literal["done", "unmet", "asked", "failed"]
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
    agent: Callable[[], Awaitable[Agent]]
    """Waits until the model and the sandbox are ready. Messages are accepted long before that."""

    async def __call__(self, run: Run) -> None:
        adapter = self.adapters[run.address.platform]
        self.signs.heard(run.conversation_id, run.address, run.reply_to)
        streams = isinstance(adapter, Streaming) and adapter.streams(Conversation(*run.address), run.reply_to)
        previews = Previews(self.database, run, self.signals)
        progress = Progress(self.database, run, adapter.limits, self.signals, previews if streams else None)
        journal = Journal(self.database, run)
        async with progress.shown():
            outcome = await self._outcome(adapter, journal, progress)
        ending = await asyncio.to_thread(self._ending, adapter, outcome, journal)
        warnings = parts.warnings(adapter, _problems(journal))
        verdict = parts.notice(adapter, words) if (words := _verdict(journal, outcome)) else []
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
            await work.outbox.add(run.conversation_id, [*texts, *files, *warnings], reply_to, run.id)
            await work.runs.finish(run, "failed" if ending.status == "failed" else "done")
        self.signals.delivery.ring()
        self.signals.signs.ring()
        log.info(f"Run {ending.status}", principal=run.principal, turns=journal.step, files=len(files))

    async def _outcome(self, adapter: Adapter, journal: Journal, progress: Progress) -> Outcome:
        try:
            return await self._answer(adapter, journal, progress)
        except RunFailed as failure:
            return failure
        except (LeaseLost, StorageUnavailable):
            raise
        except Exception:
            log.exception("The run failed")
            return RunFailed(f"Something went wrong on my side. The log has the details, as run {journal.run.id}.")

    async def _answer(self, adapter: Adapter, journal: Journal, progress: Progress) -> str | Asked | Silent:
        run = journal.run
        if run.crashes >= MAX_CRASHES:
            raise RunFailed(
                f"I was interrupted {run.crashes} times at the same point of this work, so I have given it up."
            )
        lead = await (await self.agent()).lead(journal, self.blobs, adapter.limits.upload_bytes)
        await journal.load()
        reader = Reader(self.database, adapter, lead, journal, self.signals, progress.step)
        return await lead.answer(journal, reader.read, progress)

    def _ending(self, adapter: Adapter, outcome: Outcome, journal: Journal) -> _Ending:
        match outcome:
            case str():
                is_unmet = journal.checked and any(check.state == "unmet" for check in journal.checked.checks)
                return _Ending("unmet" if is_unmet else "done", parts.answer(adapter, self.blobs, outcome))
            case Asked():
                words = "\n- ".join([outcome.question, *outcome.choices])
                # What the model wrote along with the call is often what the question is about.
                lead = (journal.reply.get("content") or "").strip()
                question = lead if outcome.question in lead else f"{lead}\n\n{outcome.question}".strip()
                return _Ending("asked", parts.question(adapter, self.blobs, question, outcome.choices), words)
            case Silent():
                return _Ending("done", [], "(I called stay_silent, so nothing was sent.)")
            case RunFailed():
                return _Ending("failed", parts.warnings(adapter, [str(outcome)]), str(outcome))
            case _:
                assert_never(outcome)


def _verdict(journal: Journal, outcome: Outcome) -> str:
    """How the work stands against its goal, unless all is well."""
    if not journal.goal:
        return ""
    if journal.checked and journal.checked.final:
        is_changed = any(isinstance(effect, GoalSet) for effect in journal.effects)
        return notices.for_people(journal.checked.checks, journal.goal.dropped if is_changed else ())
    return notices.UNCHECKED if isinstance(outcome, RunFailed) else ""


def _problems(journal: Journal) -> list[str]:
    """What people are told in our words, since the model may not mention it."""
    warned = [effect.text for effect in journal.effects if isinstance(effect, Warned)]
    more = [f"{len(warned) - MOST_WARNINGS} more did not finish either."] * (len(warned) > MOST_WARNINGS)
    # A file that an earlier call could not present has been mended or replaced since.
    presented = [effect for effect in journal.effects if isinstance(effect, Presented)]
    return [*warned[:MOST_WARNINGS], *more, *(presented[-1].problems if presented else ())]
