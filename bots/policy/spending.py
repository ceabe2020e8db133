"""`hartline usage`."""

import json
from datetime import date

from bots.current import Setup
from bots.policy.office import at_the_database, table
from bots.problem import Problem
from core.policy import budgets, usage
from core.policy.usage import Report
from core.wording import dollars
from storage.database import Database
from storage.records import Json


def show(since: date | None, until: date | None, person: str | None, limit: int, *, as_json: bool) -> None:
    async def read(database: Database, setup: Setup) -> tuple[Report, list[str]]:
        async with database.read(snapshot=True) as work:
            last = until or budgets.today(setup.settings(), work.now)
            if (first := since or last.replace(day=1)) > last:
                raise Problem(f"--since is {first}, which is after {last}.")
            scope = budgets.scope_of(person) if person else "installation"
            standing = [] if since or until else await usage.standing(work, setup.settings(), scope)
            return await usage.report(work, first, last, limit, person), standing

    report, standing = at_the_database(read)
    print(json.dumps(_described(report), indent=2) if as_json else _text(report, standing))


def _text(report: Report, standing: list[str]) -> str:
    top = [f"From {report.first} to {report.last}: {usage.figures(report.total)}", *standing]
    top += [usage.UNPRICED.format(report.total.unpriced_tokens)] * bool(report.total.unpriced_tokens)
    rows: list[tuple[str, ...]] = []
    for title, part in report.parts.items():
        rows += [("",) * 4, ("DEAREST RUNS" if title == "run" else title.upper(), "COST", "TOKENS", "CALLS")] * bool(
            part
        )
        for each in part:
            cost = "-" if each.amount.cost is None else dollars(each.amount.cost)
            rows.append((report.label(title, each), cost, f"{each.amount.tokens:,}", f"{each.calls:,}"))
    return "\n".join([*top, *([table(rows, "<>>>")] if rows else [])])


def _described(report: Report) -> Json:
    parts = {
        f"by_{title}": [
            {title: int(each.name) if title in ("run", "schedule") else each.name, **usage.numbers(each)}
            for each in part
        ]
        for title, part in report.parts.items()
    }
    return {"since": f"{report.first}", "until": f"{report.last}", "total": usage.numbers(report.total), **parts}
