"""The console's pages for skills."""

from aiohttp import web

from bots.api import skills as api
from bots.api.changing import Name, Whole
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes

routes = Routes("console", "session")


@routes.on("GET /skills")
async def skills(call: Call) -> web.Response:
    return page(call, "skills.html", skills=(await api.list_skills(call, Whole())).skills)


@routes.on("GET /skills/{name:[^/]+}")
async def skill(call: Call, name: Name) -> web.Response:
    return page(call, "skill.html", skill=await api.get_skill(call, name), text=await api.read_skill(call, name))
