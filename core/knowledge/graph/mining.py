"""Having a model read passages for their relations. Each reply is stored as it comes, so the work survives a kill."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import dataclass, field

from core.agent.retrying import with_retries
from core.knowledge.graph import reading
from core.models import tokens
from core.models.errors import Declined, ModelFailed, Overflow, Unusable
from core.models.model import Model
from core.models.settings import NO_MODEL, ModelSettings
from core.policy.budgets import OverBudget
from core.policy.errands import ask
from core.policy.purse import Paying
from storage.database import Database
from storage.knowledge.graph_records import Triple
from storage.knowledge.records import Passage, Scopes
from storage.records import Amount, Usage

PURPOSE = "graph"
PASSAGES_A_CALL = 8
TOKENS_A_CALL = 2400
CALLS_AT_ONCE = 4
REPLY_SHARE, REPLY_TOKENS = 0.4, 15
"""The guess at a reply's length: that share of its passages' tokens, and that many more for each."""
MOST_FAILURES = 8
"""In a row. One bad passage makes four, as its batch is halved."""
PAGE = 400


class NoModel(Exception):
    def __init__(self) -> None:
        super().__init__("The starter model is too small to extract relations. Set HARTLINE_MODEL, or name a model.")


@dataclass(frozen=True)
class Estimate:
    passages: int
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float | None
    """None where no price is known."""


@dataclass
class Outcome:
    passages: int = 0
    """Those that were read, and will not be again."""
    relations: int = 0
    failed: int = 0
    """Passages for which no reply could be used. They are tried again next time."""
    cause: str = ""
    """Of the last such failure."""
    stopped: str = ""
    """Why it ended before the last passage, if it did."""
    spent: Amount = field(default_factory=lambda: Amount(0))


def model_name(settings: ModelSettings, asked: str | None = None) -> str:
    """From the settings as the operator wrote them, in which the starter is no model. Raises NoModel."""
    cheaper = settings.summary_model if settings.summary_model != NO_MODEL else None
    if not (name := asked or cheaper or settings.default_model):
        raise NoModel
    return name


async def estimate(
    database: Database, model: Model, scopes: Scopes, origins: Collection[str] | None = None
) -> Estimate:
    """Of what `mine` would spend. No model is called."""
    passages = calls = read = 0
    async for batch in _batches(database, model, scopes, origins):
        passages, calls, read = passages + len(batch), calls + 1, read + tokens.roughly(reading.request(batch))
    sent, written = read + calls * tokens.roughly(reading.PROMPT), int(read * REPLY_SHARE) + passages * REPLY_TOKENS
    # Priced by the call, since some models charge more for a very long one.
    each = model.price(Usage(sent // (calls or 1), written // (calls or 1)))
    return Estimate(passages, calls, sent, written, each and each * calls)


async def mine(
    database: Database,
    model: Model,
    paying: Paying,
    scopes: Scopes,
    origins: Collection[str] | None = None,
    advance: Callable[[Outcome], None] = lambda _: None,
) -> Outcome:
    """Read what has not been read. A failing model or a spent budget stops it, and the outcome says so."""
    miner, slots = _Miner(database, model, paying, advance), asyncio.Semaphore(CALLS_AT_ONCE)
    try:
        async with asyncio.TaskGroup() as group:
            async for batch in _batches(database, model, scopes, origins):
                await slots.acquire()
                if miner.outcome.stopped:
                    break
                group.create_task(miner.read(batch)).add_done_callback(lambda _: slots.release())
    except ExceptionGroup as faults:
        raise faults.exceptions[0] from None
    return miner.outcome


@dataclass
class _Miner:
    database: Database
    model: Model
    paying: Paying
    advance: Callable[[Outcome], None]
    outcome: Outcome = field(default_factory=Outcome)
    failures: int = 0

    async def read(self, batch: Sequence[Passage]) -> None:
        """What a reply leaves unsettled is asked for again in halves, so that one passage cannot spoil the rest."""
        outcome = self.outcome
        if outcome.stopped or not batch:
            return
        try:
            found, cause = await with_retries(lambda _: self._ask(batch), patient=True)
        except OverBudget as over:
            outcome.stopped = f"T{over.cap.name[1:]} is used up: {over.cap.against(over.used)}."
            return
        except ModelFailed as failure:
            outcome.stopped = str(failure)
            return
        if found:
            async with self.database.write() as work:
                await work.relating.add_mined(batch[0].scope, found)
        outcome.passages += len(found)
        outcome.relations += sum(map(len, found.values()))
        self.failures = 0 if found else self.failures + 1
        if self.failures >= MOST_FAILURES:
            outcome.stopped = f"{MOST_FAILURES} replies in a row were of no use. {cause} Try another model."
        rest = [each for each in batch if each.digest not in found]
        if rest and len(batch) == 1:
            outcome.failed, outcome.cause, rest = outcome.failed + 1, cause, []
        self.advance(outcome)
        await self.read(rest[: len(rest) // 2])
        await self.read(rest[len(rest) // 2 :])

    async def _ask(self, batch: Sequence[Passage]) -> tuple[dict[str, list[Triple]], str]:
        """With the reason why any passage is missing."""
        try:
            reply = await ask(self.model, self.paying, PURPOSE, reading.PROMPT, reading.request(batch))
        except ModelFailed as failure:
            self.outcome.spent += failure.usage.amount if failure.usage else Amount(0)
            if isinstance(failure, Unusable | Declined | Overflow):
                return {}, str(failure)
            raise
        self.outcome.spent += reply.usage.amount
        text = reply.message.get("content") or ""
        found = await asyncio.to_thread(reading.believed, batch, text, is_cut_off=reply.cut_off)
        if reply.cut_off:
            return found, "The model's reply was cut off at its output limit."
        return found, "The model's reply was not the JSON that it was asked for."


async def _batches(
    database: Database, model: Model, scopes: Scopes, origins: Collection[str] | None
) -> AsyncIterator[list[Passage]]:
    """Each of one scope, so that nothing of one can reach another's relations through the model."""
    async with database.read() as work:
        unmined = await work.relating.unmined(scopes, origins)
    room = min(TOKENS_A_CALL, model.window // 4)
    for scope, ids in unmined.items():
        batch, used = list[Passage](), 0
        for start in range(0, len(ids), PAGE):
            async with database.read() as work:
                page = await work.documents.passages(ids[start : start + PAGE], [scope])
            for _, passage in sorted(page.items()):
                size = tokens.roughly(passage.content.searchable)
                if batch and (len(batch) == PASSAGES_A_CALL or used + size > room):
                    yield batch
                    batch, used = [], 0
                batch.append(passage)
                used += size
        if batch:
            yield batch
