"""The console's page for usage."""

from datetime import timedelta

from aiohttp import web

from bots.api import usage
from bots.api.shapes import Paging
from bots.console.charts import ticks
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes
from core.policy import budgets
from core.policy.usage import UNPRICED

routes = Routes("console", "session")


@routes.on("GET /usage")
async def usage_page(call: Call, query: usage.UsageQuery) -> web.Response:
    """What was spent, and how the budgets stand."""
    report, today = await usage.get_usage(call, query), budgets.today(call.settings, call.database.clock())
    return page(
        call,
        "usage.html",
        query=query,
        report=report,
        budgets=await usage.list_budgets(call, Paging(limit=query.limit)),
        starts={"This month": today.replace(day=1)} | {f"{n} days": today - timedelta(n - 1) for n in (7, 30, 90)},
        cost_ticks=ticks(max(day.cost or 0 for day in report.days), 0.0001),
        token_ticks=ticks(max(day.tokens for day in report.days), 1),
        unpriced=UNPRICED.format(report.total.unpriced_tokens),
        warning_share=budgets.WARNING_SHARE,
    )
