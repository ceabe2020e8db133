"""Paying for a run's model calls. The most that a call can cost is reserved before it is made."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from core.agent.journal import Journal
from core.policy import budgets, telling
from core.policy.authority import Authority
from core.policy.budgets import Cap, OverBudget
from storage.database import Work
from storage.records import Amount
from storage.spending import Account, Payer

POLL_SECONDS = 1.0
"""A call of another process, or one whose run was stopped, frees its reservation unheard."""
WOBBLE = 0.1
"""A cap that was raised in the settings warns again. One whose guesses were merely high does not."""


@dataclass(frozen=True)
class Quote:
    model: str
    purpose: str
    guess: Amount
    """What it is taken to have cost if it is cut off."""
    most: Amount
    is_owed: bool = False
    """It is made whatever the budgets say."""


@dataclass(frozen=True)
class Charge:
    id: int
    guess: Amount
    caps: Sequence[Cap]


@dataclass
class Bill:
    amount: Amount
    """What the call has cost, as far as is known."""


Paying = Callable[[Quote], AbstractAsyncContextManager[Bill]]


@asynccontextmanager
async def billed(settle: Callable[[Amount], Awaitable[None]]) -> AsyncIterator[Bill]:
    """A call that raises has cost what the bill says. One that is cancelled or killed has cost its guess."""
    bill = Bill(Amount(0))
    try:
        yield bill
    except Exception:
        await settle(bill.amount)
        raise
    await settle(bill.amount)


class Lines:
    """The calls of one process that wait for others to end. Only the first for each cap keeps asking."""

    def __init__(self) -> None:
        self.freed = asyncio.Event()
        self._lines: WeakValueDictionary[Account, asyncio.Lock] = WeakValueDictionary()

    def at(self, account: Account) -> asyncio.Lock:
        return self._lines.setdefault(account, asyncio.Lock())

    def free(self) -> None:
        self.freed.set()
        self.freed = asyncio.Event()


@dataclass(frozen=True)
class Purse:
    authority: Authority
    payer: Payer
    lines: Lines

    @asynccontextmanager
    async def reserving(self, journal: Journal, quote: Quote) -> AsyncIterator[tuple[Work, Charge]]:
        """The block is the transaction that makes the reservation. Raises OverBudget or Revoked.

        It waits while the calls in flight could use a cap up, so a cap is passed by its last call alone.
        """
        async with AsyncExitStack() as waiting:
            line = None
            while True:
                freed = self.lines.freed
                async with journal.transaction() as work:
                    if isinstance(outcome := await self._reserve(work, journal, quote), Charge):
                        yield work, outcome
                        return
                if outcome.account == line:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(freed.wait(), POLL_SECONDS)
                else:
                    await waiting.aclose()
                    await waiting.enter_async_context(self.lines.at(line := outcome.account))

    async def _reserve(self, work: Work, journal: Journal, quote: Quote) -> Charge | Cap:
        """A cap is one that has to be waited for."""
        await self.authority.check(work)
        settings = self.authority.current.settings()
        day = budgets.today(settings, work.now)
        caps = budgets.caps(settings, self.payer, day)
        await work.spending.lock()
        if not quote.is_owed and (crowded := await self._crowded(work, caps, journal.id)):
            return crowded
        call = {"model": quote.model, "purpose": quote.purpose, "day": f"{day}"}
        made = await work.spending.open(
            journal.run.fence, journal.id, self.payer, call, quote.guess, quote.most - quote.guess
        )
        await work.spending.count([cap.account for cap in caps], quote.guess)
        return Charge(made, quote.guess, caps)

    async def _crowded(self, work: Work, caps: Sequence[Cap], caller_id: int) -> Cap | None:
        tallies = await work.spending.tallies([cap.account for cap in caps])
        flights, crowded = await work.spending.in_flight(self.payer, caller_id), None
        for configured in caps:
            cap, counted = configured.raised(tally := tallies[configured.account]), tally.amount
            sharing = [each for each in flights if cap.kind == "installation" or cap.kind in each.shares]
            if cap.share(used := counted - sum((each.guess for each in sharing), Amount(0))) >= 1:
                raise OverBudget(cap, used)
            if cap.share(sum((each.held for each in sharing), counted)) >= 1:
                crowded = crowded or cap
        return crowded

    async def settle(self, work: Work, charge: Charge, amount: Amount) -> None:
        accounts = [cap.account for cap in charge.caps]
        await work.spending.lock()
        await work.spending.settle(charge.id, amount)
        await work.spending.count(accounts, amount - charge.guess)
        for configured, tally in zip(charge.caps, (await work.spending.tallies(accounts)).values(), strict=True):
            share = (cap := configured.raised(tally)).share(tally.amount)
            if not tally.warned and share >= budgets.WARNING_SHARE:
                await work.spending.set_warned(cap.account, is_warned=True)
                await self._warn(work, cap, tally.amount)
            elif tally.warned and share < budgets.WARNING_SHARE - WOBBLE:
                await work.spending.set_warned(cap.account, is_warned=False)
        self.lines.free()

    @asynccontextmanager
    async def paying(self, journal: Journal, quote: Quote) -> AsyncIterator[Bill]:
        """For a call that has no transactions of its own to join."""
        async with self.reserving(journal, quote) as (_, charge):
            settle = partial(self._pay, journal, charge)
        async with billed(settle) as bill:
            yield bill

    async def _pay(self, journal: Journal, charge: Charge, amount: Amount) -> None:
        async with journal.transaction() as work:
            await self.settle(work, charge, amount)

    async def _warn(self, work: Work, cap: Cap, used: Amount) -> None:
        run, access = self.authority.run, await self.authority.current.access_in(work)
        words = f"⚠️ {min(cap.share(used), 1):.0%} of {cap.name} is used: {cap.against(used)}."
        others = dict.fromkeys([*access.reachable_admins, run.principal])
        if not run.is_scheduled:
            await work.outbox.add(run.conversation_id, telling.plainly(words), await work.runs.hold(run))
        if not run.is_scheduled or run.principal == access.operator:
            del others[run.principal]
        await telling.tell(work, others, telling.plainly(f"{words} The last call was in run {run.id}."))
