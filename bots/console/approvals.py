"""The console's page for approvals."""

from typing import Literal

from aiohttp import web

from bots.api import approvals
from bots.api.shapes import Paging
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes
from core.policy import cards

routes = Routes("console", "session")


class Tab(Paging):
    show: Literal["open", "past", "allowed"] = "open"


@routes.on("GET /approvals")
async def approvals_page(call: Call, query: Tab) -> web.Response:
    """Open requests, past ones, or what is always allowed."""
    if query.show == "allowed":
        return page(call, "approvals.html", query=query, found=await approvals.list_allowances(call, query))
    wanted = approvals.ApprovalQuery(state=query.show, limit=query.limit, offset=query.offset)
    choices = {
        "call": cards.FOR_A_CALL,
        "host": cards.FOR_A_HOST,
        "budget": (*cards.FOR_A_BUDGET, ("Deny", cards.DENY)),
    }
    found = await approvals.list_approvals(call, wanted)
    return page(call, "approvals.html", query=query, found=found, choices=choices, deciders=cards.deciders)
