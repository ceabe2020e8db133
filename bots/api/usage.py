"""The API's routes for what has been spent, and for the budgets."""

from datetime import date, timedelta

from pydantic import BaseModel, Field

from bots.api.shapes import Given, Page, Paging
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.policy import budgets, usage
from storage.records import Amount
from storage.spending import Spent

routes = Routes("usage")

MOST_DAYS = 366
_NOTHING = Spent("", 0, Amount(0, 0), 0, "")


class UsageQuery(Given):
    since: date | None = Field(None, description="The first day. By default, the first of the last day's month.")
    until: date | None = Field(None, description="The last day. By default, today in the settings' time zone.")
    person: str | None = Field(None, max_length=200, description="Only theirs, as PLATFORM:ID.")
    limit: int = Field(10, ge=1, le=200, description="The most rows in each `by_` list.")


class Figures(BaseModel):
    cost: float | None = Field(description="In dollars, for the calls whose price is known. Null if none is.")
    tokens: int
    calls: int
    unpriced_tokens: int = Field(description="Those of the tokens for which no price is known.")


class DayFigures(Figures):
    day: date


class NamedFigures(Figures):
    name: str = Field(description="The principal, channel, model or purpose, or the number of the schedule or run.")
    label: str = Field(description="The same, for people to read.")


class UsageReport(BaseModel):
    since: date
    until: date
    total: Figures
    days: list[DayFigures] = Field(description="Every day in order, also those on which nothing was spent.")
    by_person: list[NamedFigures] = Field(description="The dearest first, as in the other lists.")
    by_channel: list[NamedFigures]
    by_model: list[NamedFigures]
    by_schedule: list[NamedFigures]
    by_purpose: list[NamedFigures]
    by_run: list[NamedFigures]


class BudgetStanding(BaseModel):
    scope: str = Field(description="Such as installation, person:slack:U012, channel:slack:C012 or schedule:3.")
    period: str = Field(description="Today or this month, as 2031-01-06 or 2031-01.")
    name: str
    cost: float = Field(description="Dollars used, with a guess for calls in flight.")
    tokens: int
    cost_cap: float | None = Field(description="With what an admin has added for this period.")
    tokens_cap: int | None
    share: float = Field(description="Of whichever cap is further gone. At 1 the budget is used up.")
    summary: str = Field(description="That cap in words, such as $3.10 of $25.00.")


@routes.on("GET /api/usage")
async def get_usage(call: Call, query: UsageQuery) -> UsageReport:
    """What was spent: in all, by day, and by person, channel, model, schedule, purpose and run."""
    async with call.database.read(snapshot=True) as work:
        last = query.until or budgets.today(call.settings, work.now)
        first = query.since or last.replace(day=1)
        if first > last:
            raise Refused(422, f"The first day is {first}, which is after {last}.")
        if (count := (last - first).days + 1) > MOST_DAYS:
            raise Refused(422, f"That is {count:,} days, and the limit is {MOST_DAYS}. Ask for a shorter time.")
        report = await usage.report(work, first, last, query.limit, query.person)
        by_day = await work.spending.report("day", f"{first}", f"{last}", principal=query.person)
    spent = {each.name: each for each in by_day}
    days = [first + timedelta(number) for number in range(count)]
    total = Figures(**usage.numbers(report.total))
    if total.tokens and all(each.amount.cost is None for each in by_day):
        total.cost = None
    parts = {
        f"by_{title}": [
            NamedFigures(name=each.name, label=report.label(title, each), **usage.numbers(each)) for each in part
        ]
        for title, part in report.parts.items()
    }
    series = [DayFigures(day=day, **usage.numbers(spent.get(f"{day}", _NOTHING))) for day in days]
    return UsageReport(since=first, until=last, total=total, days=series, **parts)


@routes.on("GET /api/usage/budgets")
async def list_budgets(call: Call, query: Paging) -> Page[BudgetStanding]:
    """Today's and this month's budgets against their caps, the furthest gone first."""
    settings = call.settings
    async with call.database.read(snapshot=True) as work:
        active = await work.spending.scopes_in(f"{budgets.today(settings, work.now):%Y-%m}")
        scopes = {"installation", *active, *(scope for scope in settings.budgets if ":" in scope)}
        found = await usage.against_caps(work, settings, sorted(scopes))
    found.sort(key=lambda each: -each[0].share(each[1]))
    items = [
        BudgetStanding(
            **cap.account._asdict(),
            name=cap.name,
            cost=round(used.cost or 0, 8),
            tokens=used.tokens,
            cost_cap=cap.cost,
            tokens_cap=cap.tokens,
            share=cap.share(used),
            summary=cap.against(used),
        )
        for cap, used in found[query.offset :][: query.asked]
    ]
    return Page.of(items, query)
