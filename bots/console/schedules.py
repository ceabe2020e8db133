"""The console's pages for schedules."""

from aiohttp import web

from bots.api import schedules
from bots.api.shapes import Number, Paging
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes
from core.schedules import showing, timing

routes = Routes("console", "session")


@routes.on("GET /schedules")
async def listing(call: Call, query: schedules.Listing) -> web.Response:
    return await _page(call, "schedules.html", query=query, schedules=await schedules.listing(call, query))


@routes.on("GET /schedules/{id}")
async def schedule(call: Call, id: Number, query: Paging) -> web.Response:
    found, history = await schedules.show(call, id), await schedules.history(call, id, query)
    late = showing.if_late(found.deadline_seconds)
    return await _page(
        call, "schedule.html", query=query, schedule=found, history=history, late=late, outcomes=showing.OUTCOMES
    )


async def _page(call: Call, template: str, **values: object) -> web.Response:
    skills = [skill.name for skill in (await call.setup.skills()).skills]
    return page(call, template, skills=skills, span=timing.span, **values)
