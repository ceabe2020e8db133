"""What has been spent, for the `usage` command and for `hartline usage`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from core.markdown import literal
from core.policy import budgets
from core.settings import AgentSettings
from core.wording import dollars, one_line
from storage.database import Work
from storage.records import Amount, Json
from storage.spending import Grouping, Spent

TITLES: dict[Grouping, str] = {
    "principal": "person",
    "place": "channel",
    "model": "model",
    "schedule_id": "schedule",
    "purpose": "purpose",
    "run_id": "run",
}
IN_CHAT = 5
UNPRICED = "No price is known for {:,} of these tokens, so no budget in money counts them."


@dataclass(frozen=True)
class Report:
    first: date
    last: date
    total: Spent
    parts: dict[str, list[Spent]]
    """By what they are grouped by, each with the dearest first."""
    names: dict[str, str]
    """Of the people in it, by principal."""

    def label(self, title: str, spent: Spent) -> str:
        who = one_line(self.names.get(spent.principal, ""), 30)
        if title == "person":
            return f"{spent.name} ({who})" if who else spent.name
        return f"Run {spent.name}, for {who or spent.principal}" if title == "run" else spent.name


async def report(work: Work, first: date, last: date, limit: int, principal: str | None = None) -> Report:
    span = f"{first}", f"{last}"
    purposes = await work.spending.report("purpose", *span, principal=principal)
    amount = sum((each.amount for each in purposes), Amount(0, 0))
    total = Spent("", sum(each.calls for each in purposes), amount, sum(each.unpriced_tokens for each in purposes), "")
    parts = {
        title: await work.spending.report(by, *span, principal=principal, limit=limit) for by, title in TITLES.items()
    }
    people = {each.principal for each in (*parts["person"], *parts["run"])}
    return Report(first, last, total, parts, {person: await work.inbox.name_of(person) for person in people})


async def against_caps(work: Work, settings: AgentSettings, scopes: Iterable[str]) -> list[tuple[budgets.Cap, Amount]]:
    """Each budget of those scopes as it stands now, and what is used of it."""
    today = budgets.today(settings, work.now)
    caps = [cap for scope in scopes for cap in budgets.caps_of(settings, scope, today) if cap.tokens or cap.cost]
    tallies = (await work.spending.tallies([cap.account for cap in caps])).values() if caps else ()
    return [(cap.raised(tally), tally.amount) for cap, tally in zip(caps, tallies, strict=True)]


async def standing(work: Work, settings: AgentSettings, scope: str) -> list[str]:
    """A line on each of that scope's budgets."""
    lines = [f"{cap.name}: {cap.against(used)}" for cap, used in await against_caps(work, settings, [scope])]
    return [line[0].upper() + line[1:] for line in lines]


def numbers(spent: Spent) -> Json:
    cost = None if spent.amount.cost is None else round(spent.amount.cost, 8)
    return {"cost": cost, "tokens": spent.amount.tokens, "calls": spent.calls, "unpriced_tokens": spent.unpriced_tokens}


def figures(spent: Spent) -> str:
    cost = f"{dollars(spent.amount.cost)}, " if spent.amount.cost else ""
    return f"{cost}{spent.amount.tokens:,} tokens in {spent.calls:,} call{'s' * (spent.calls != 1)}"


async def reply(work: Work, settings: AgentSettings, principal: str, words: str, *, is_admin: bool) -> str:
    """To the `usage` command, in Markdown."""
    given, today = set(words.lower().split()), budgets.today(settings, work.now)
    if given - {"all", "today", "month"}:
        return "Write `!usage` for this month, or `!usage today`. An admin can add `all`, for everyone's."
    if "all" in given and not is_admin:
        return "Only an admin can see everyone's usage. For your own, write `!usage`."
    is_own = "all" not in given
    found = await report(work, today if "today" in given else today.replace(day=1), today, IN_CHAT, principal * is_own)
    if is_own:
        found = replace(found, parts={title: each for title, each in found.parts.items() if title != "person"})
    title = f"{'Your' if is_own else 'All'} usage {'today' if 'today' in given else 'this month'}"
    top = [figures(found.total), *await standing(work, settings, f"person:{principal}" if is_own else "installation")]
    top += [UNPRICED.format(found.total.unpriced_tokens)] * bool(found.total.unpriced_tokens)
    sections = [f"**{title}**\n{literal(chr(10).join(top))}"]
    for name, rows in found.parts.items():
        labels = [found.label(name, row) for row in rows]
        lines = [f"- {literal(f'{label}: {figures(row)}')}" for label, row in zip(labels, rows, strict=True)]
        sections += ["\n".join(["**Dearest runs**" if name == "run" else f"**By {name}**", *lines])] * bool(lines)
    return "\n\n".join([*sections, *["For everyone's, write `!usage all`."] * (is_own and is_admin)])
