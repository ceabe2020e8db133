"""Showing and changing facts, as the operator, who sees every scope."""

import json
from collections.abc import Sequence

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.memory.facts import change, described
from bots.policy.office import at_the_database, carry_out, table
from bots.scopes import scope_given, scopes_given
from core.memory import keeping
from core.schedules.draft import Refusal
from core.wording import one_line
from storage.database import Database, Work
from storage.memory import Fact, Kind


def stored(scopes: list[str] | None) -> list[Fact]:
    given = scopes_given(scopes)

    async def job(database: Database, _: Setup) -> list[Fact]:
        async with database.read() as work:
            return await work.facts.known(given)

    return at_the_database(job)


def show(wanted: str, scopes: list[str] | None, *, as_json: bool) -> None:
    facts = keeping.matching(stored(scopes), wanted) if wanted else stored(scopes)
    if as_json:
        print(json.dumps(list(map(described, facts)), indent=2))
    elif facts:
        print(table([("Id", "Scope", "Kind", "Date", "Source", "Fact"), *map(_row, facts)], "><<<<<"))
    else:
        print("No fact matches." if wanted or scopes else "Nothing is remembered yet.")


def _row(fact: Fact) -> tuple[str, ...]:
    source = f"{fact.source}, {one_line(fact.author_name or fact.author, 24)}" if fact.author else fact.source
    return str(fact.id), fact.scope, fact.kind, keeping.day_of(fact), source, fact.text


def add(text: str, scope: str, *, is_preference: bool) -> None:
    scope = scope_given(scope)

    async def order(work: Work, _: Setup) -> str:
        fact = keeping.drafted(scope, text, "preference" if is_preference else "fact", "operator")
        kept = await keeping.keep(work, fact, OPERATOR)
        return f"Fact {kept.fact.id} is added, for {scope}." if kept.is_new else f"That is fact {kept.fact.id} already."

    carry_out(order)


def edit(number: int, text: str | None, scope: str | None, *, is_preference: bool | None) -> None:
    scope = None if scope is None else scope_given(scope)

    async def order(work: Work, _: Setup) -> str:
        if (text, scope, is_preference) == (None, None, None):
            raise Refusal("Say what should change: the words, --scope, --preference or --fact.")
        await work.facts.lock()
        (old,) = await _found(work, [number])
        kind: Kind | None = None if is_preference is None else "preference" if is_preference else "fact"
        await change(work, old, OPERATOR, text=text, scope=scope, kind=kind)
        return f"Fact {number} is changed."

    carry_out(order)


def forget(numbers: Sequence[int]) -> None:
    async def order(work: Work, _: Setup) -> str:
        await keeping.forget(work, facts := await _found(work, numbers), OPERATOR)
        return f"Forgot {', '.join(str(fact.id) for fact in facts)}."

    carry_out(order)


async def _found(work: Work, numbers: Sequence[int]) -> list[Fact]:
    facts = await work.facts.numbered(numbers)
    if missing := set(numbers) - {fact.id for fact in facts}:
        raise Refusal(f"There is no fact {min(missing)}, so nothing was changed.")
    return facts
