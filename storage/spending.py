"""What each model call has cost, and the running totals that budgets are held against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, case, func, insert, or_, select, true, update

from storage.policy_schema import spending, tallies
from storage.queries import Queries, record, upsert
from storage.records import Amount
from storage.schema import runs
from storage.servers import is_live

Grouping = Literal["principal", "place", "model", "schedule_id", "purpose", "run_id", "day"]

_ADVISORY_LOCK = 0x48415255
_callers = runs.alias()
_SHARED = {
    "run": spending.c.run_id == bindparam("run_id"),
    "person": spending.c.principal == bindparam("principal"),
    "webhook": spending.c.principal == bindparam("principal"),
    "channel": spending.c.place == bindparam("place"),
    "schedule": spending.c.schedule_id == bindparam("schedule_id"),
}
# An agent makes one call at a time, so an earlier one of the caller's own has ended, however that was.
_IN_FLIGHT = (
    select(
        *(shared.label(f"same_{kind}") for kind, shared in _SHARED.items()),
        *(func.coalesce(func.sum(spending.c[name]), 0) for name in ("tokens", "cost", "held_tokens", "held_cost")),
    )
    .select_from(runs)
    .join(spending, and_(spending.c.run_id == runs.c.id, spending.c.fence == runs.c.fence))
    .join(_callers, _callers.c.id == spending.c.caller_id)
    .where(
        runs.c.state == "running", (runs.c.lease_until >= bindparam("now")) | is_live(runs.c.owner, bindparam("now"))
    )
    .where(_callers.c.finished_at.is_(None), _callers.c.id != bindparam("caller_id"))
    .group_by(*(f"same_{kind}" for kind in _SHARED))
)
_LOCK = select(func.pg_advisory_xact_lock(_ADVISORY_LOCK))
_TALLIES = select(tallies).where(tallies.c.scope.in_(bindparam("scopes")), tallies.c.period.in_(bindparam("periods")))
_OPEN = insert(spending).returning(spending.c.id)
_SETTLE = update(spending).where(spending.c.id == bindparam("row")).values(fence=None)
_COUNT = upsert(
    tallies,
    lambda new: new.on_conflict_do_update(
        index_elements=["scope", "period"],
        set_={"tokens": tallies.c.tokens + new.excluded.tokens, "cost": tallies.c.cost + new.excluded.cost},
    ),
)


class Account(NamedTuple):
    scope: str
    """Such as `installation`, `person:slack:U012` or `run:7`."""
    period: str
    """A day or a month, in ISO's form. Empty for a run."""


@dataclass(frozen=True)
class Tally:
    """It includes a guess for each call that is in flight."""

    tokens: int = 0
    cost: float = 0
    raised_tokens: int = 0
    raised_cost: float = 0
    warned: bool = False

    @property
    def amount(self) -> Amount:
        return Amount(self.tokens, self.cost)


@dataclass(frozen=True)
class Payer:
    run_id: int
    principal: str
    place: str
    schedule_id: int | None


@dataclass(frozen=True)
class InFlight:
    shares: frozenset[str]
    """Which of run, person, webhook, channel and schedule these calls have in common with the one that asks."""
    guess: Amount
    held: Amount
    """How much more than the guess they can cost."""


@dataclass(frozen=True)
class Spent:
    name: str
    calls: int
    amount: Amount
    unpriced_tokens: int
    principal: str
    """One of those who spent it."""


class Spending(Queries):
    async def lock(self) -> None:
        """Keep every other reservation and settlement out until this transaction ends. SQLite has one writer."""
        if self._db.dialect.name != "sqlite":
            await self._db.execute(_LOCK)

    async def tallies(self, accounts: Sequence[Account]) -> dict[Account, Tally]:
        scopes, periods = zip(*accounts, strict=True)
        rows = await self._db.execute(_TALLIES, {"scopes": list(set(scopes)), "periods": list(set(periods))})
        found = {Account(row.scope, row.period): record(Tally, row) for row in rows}
        return {account: found.get(account, Tally()) for account in accounts}

    async def scopes_in(self, period: str) -> list[str]:
        return list(await self._db.scalars(select(tallies.c.scope).where(tallies.c.period == period)))

    async def in_flight(self, payer: Payer, caller_id: int) -> list[InFlight]:
        """The calls of runs that still have their lease, summed by what they have in common with this payer."""
        rows = await self._db.execute(_IN_FLIGHT, {**vars(payer), "caller_id": caller_id, "now": self._now})
        return [
            InFlight(
                frozenset(kind for kind, is_same in zip(_SHARED, same, strict=True) if is_same),
                Amount(int(tokens), cost),
                Amount(int(held_tokens), held_cost),
            )
            for *same, tokens, cost, held_tokens, held_cost in rows
        ]

    async def open(
        self, fence: int | None, caller_id: int, payer: Payer, call: Mapping[str, str], guess: Amount, held: Amount
    ) -> int:
        """`call` has its model, purpose and day. The `guess` stands if the call is never settled."""
        values = {**vars(payer), **call, **vars(guess), "caller_id": caller_id, "fence": fence}
        values |= {"held_tokens": held.tokens, "held_cost": held.cost or 0}
        return int((await self._db.execute(_OPEN, values)).scalar_one())

    async def settle(self, spending_id: int, amount: Amount) -> None:
        await self._db.execute(_SETTLE, {"row": spending_id, **vars(amount)})

    async def count(self, accounts: Sequence[Account], amount: Amount) -> None:
        rows = [{**account._asdict(), "tokens": amount.tokens, "cost": amount.cost or 0} for account in accounts]
        await self._db.execute(_COUNT[self._dialect], rows)

    async def set_warned(self, account: Account, *, is_warned: bool) -> None:
        await self._db.execute(update(tallies).where(_is(account)).values(warned=is_warned))

    async def raise_to(self, account: Account, limit: Amount) -> None:
        """It never lowers a limit, so two raises to the same one count once."""
        await self.count([account], Amount(0))
        wanted = {tallies.c.raised_tokens: limit.tokens, tallies.c.raised_cost: limit.cost or 0}
        higher = or_(*(column < value for column, value in wanted.items()))
        values = {column: case((column < value, value), else_=column) for column, value in wanted.items()}
        await self._db.execute(update(tallies).where(_is(account), higher).values({**values, tallies.c.warned: False}))

    async def report(
        self, by: Grouping, first: str, last: str, *, principal: str | None = None, limit: int | None = None
    ) -> list[Spent]:
        """From the first day to the last, the dearest first."""
        c = spending.c
        cost, tokens = func.sum(c.cost), func.sum(c.tokens)
        unpriced = func.sum(case((c.cost.is_(None), c.tokens), else_=0))
        query = select(c[by], func.count(), tokens, cost, unpriced, func.min(c.principal))
        query = query.where(c.day.between(first, last), c[by].is_not(None), c.tokens + func.coalesce(c.cost, 0) > 0)
        # An errand has no run, and may have no channel.
        query = query.where({"run_id": c.run_id > 0, "place": c.place != ""}.get(by, true()))
        query = query.where(c.principal == principal) if principal else query
        query = query.group_by(c[by]).order_by(func.coalesce(cost, 0).desc(), tokens.desc(), c[by]).limit(limit)
        return [
            Spent(str(name), calls, Amount(int(tokens), cost), int(unpriced), who)
            for name, calls, tokens, cost, unpriced, who in await self._db.execute(query)
        ]


def _is(account: Account) -> ColumnElement[bool]:
    return and_(tallies.c.scope == account.scope, tallies.c.period == account.period)
