"""Making a model call that the trace knows of. Its row is written first, so that a call cut off by a kill shows too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.agent.job import Job, Prompt
from core.agent.journal import well_formed
from core.models.errors import ModelFailed
from core.models.model import Model, Reply
from storage.records import Json, ModelInput


@dataclass(frozen=True)
class Traced:
    """A reply whose row is still open, so that it can be closed in the transaction that records the reply."""

    reply: Reply
    call_id: int


async def call(
    job: Job, model: Model, prompt: Prompt, given: ModelInput, messages: Sequence[Json], write: Callable[[str], None]
) -> Traced:
    journal = job.journal
    async with journal.transaction() as work:
        if prompt.digest not in job.shared.prompts:
            await work.traces.keep_prompt(prompt.digest, prompt.system, prompt.tools)
        call_id = await work.traces.start(journal.id, journal.step + 1, given)
    job.shared.prompts.add(prompt.digest)
    try:
        reply = await model.reply([{"role": "system", "content": prompt.system}, *messages], prompt.tools, write)
    except ModelFailed as failure:
        async with journal.transaction() as work:
            await work.traces.finish(call_id, failure.usage, error=str(failure))
        raise
    return Traced(reply, call_id)


async def close(job: Job, traced: Traced) -> None:
    """For a reply that the transcript does not get as it is."""
    async with job.journal.transaction() as work:
        await work.traces.finish(traced.call_id, traced.reply.usage, output=well_formed(traced.reply.message))
