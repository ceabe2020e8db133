"""One run, from its claim to the transaction that ends it and queues its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import structlog

from core.adapter import Adapter
from core.agent.context import Agent, RunContext, RunFailed
from core.agent.journal import Journal
from core.gateway import parts
from core.gateway.progress import Progress
from core.gateway.reading import Reader
from core.gateway.signals import Signals
from core.messages import literal
from core.tools.tool import Workbench
from storage.blobs import Blobs
from storage.database import Database
from storage.records import Ending, LeaseLost, Run, StorageUnavailable

log = structlog.get_logger()

MAX_CRASHES = 8


@dataclass(frozen=True)
class Execution:
    database: Database
    blobs: Blobs
    adapters: Mapping[str, Adapter]
    signals: Signals
    agent: Callable[[], Awaitable[Agent]]
    """Waits until the model and the sandbox are ready. Messages are accepted long before that."""

    async def __call__(self, run: Run) -> None:
        adapter = self.adapters[run.platform]
        progress = Progress(self.database, run, adapter.limits, self.signals)
        journal = Journal(self.database, run)
        ending: Ending = "done"
        async with progress.shown():
            try:
                answer = await self._answer(adapter, journal, progress)
            except RunFailed as failure:
                ending, answer = "failed", str(failure)
            except (LeaseLost, StorageUnavailable):
                raise
            except Exception:
                log.exception("The run failed")
                ending, answer = "failed", f"Something went wrong on my side. The log has the details, as run {run.id}."
        rendered = await asyncio.to_thread(adapter.render, answer if ending == "done" else literal(f"⚠️ {answer}"))
        async with self.database.write() as work:
            reply_to = await work.runs.hold(run)
            if ending == "failed":
                await journal.append(work, {"role": "assistant", "content": answer})
            await progress.end(work, ending, reply_to)
            files = parts.files(await work.transcript.presented(run))
            await work.outbox.add(run.conversation_id, [*parts.texts(rendered), *files], reply_to, run.id)
            await work.runs.finish(run, ending)
        self.signals.delivery.ring()
        log.info(f"Run {ending}", principal=run.principal, turns=journal.step, files=len(files))

    async def _answer(self, adapter: Adapter, journal: Journal, progress: Progress) -> str:
        run = journal.run
        if run.crashes >= MAX_CRASHES:
            raise RunFailed(
                f"I was interrupted {run.crashes} times at the same point of this work, so I have given it up."
            )
        agent = await self.agent()
        await journal.load()
        bench = Workbench(run.thread_id, agent.sandboxes, self.blobs, adapter.limits.upload_bytes)
        reader = Reader(self.database, adapter, agent.receiver, bench, journal, self.signals)
        return await agent.answer(RunContext(journal, bench, reader.read, progress))
