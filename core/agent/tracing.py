"""Making a model call that the trace and the budgets know of. Its rows are written first, so that a call which is
cut off by a kill shows too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.agent.job import Job, Prompt
from core.agent.journal import well_formed
from core.models.errors import ModelFailed
from core.models.model import Model, Reply
from core.policy import secrets
from core.policy.purse import Charge, Quote
from storage.database import Work
from storage.records import Amount, Json, ModelInput


@dataclass(frozen=True)
class Traced:
    """A reply whose rows are still open, so that they can be closed in the transaction that records the reply."""

    reply: Reply
    call_id: int
    charge: Charge


async def call(
    job: Job, model: Model, prompt: Prompt, given: ModelInput, messages: Sequence[Json], write: Callable[[str], None]
) -> Traced:
    journal, purse = job.journal, job.shared.purse
    sent = secrets.scrubbed([{"role": "system", "content": prompt.system}, *messages])
    quote = Quote(model.name, given.purpose, *model.bounds(sent, prompt.tools))
    async with purse.reserving(journal, quote) as (work, charge):
        if prompt.digest not in job.shared.prompts:
            await work.traces.keep_prompt(prompt.digest, prompt.system, prompt.tools)
        call_id = await work.traces.start(journal.id, journal.step + 1, given)
    job.shared.prompts.add(prompt.digest)
    try:
        reply = await model.reply(sent, prompt.tools, write)
    except ModelFailed as failure:
        async with journal.transaction() as work:
            await work.traces.finish(call_id, failure.usage, error=str(failure))
            await purse.settle(work, charge, failure.usage.amount if failure.usage else Amount(0))
        raise
    return Traced(reply, call_id, charge)


async def finish(work: Work, job: Job, traced: Traced, *, reply_id: int | None = None) -> None:
    """Without an id, the reply is in no transcript."""
    output = None if reply_id else well_formed(traced.reply.message)
    await work.traces.finish(traced.call_id, traced.reply.usage, reply_id=reply_id, output=output)
    await job.shared.purse.settle(work, traced.charge, traced.reply.usage.amount)


async def close(job: Job, traced: Traced) -> None:
    """For a reply that the transcript does not get as it is."""
    async with job.journal.transaction() as work:
        await finish(work, job, traced)
