"""Every route of the API, and the document that describes them."""

import asyncio
from functools import cache

from bots.api import (
    access,
    approvals,
    audit,
    files,
    graph,
    health,
    knowledge,
    mcp,
    memory,
    models,
    runs,
    schedules,
    shelving,
    skills,
    undelivered,
    usage,
)
from bots.api.langgraph import assistants
from bots.api.langgraph import runs as langgraph_runs
from bots.api.langgraph import threads as langgraph_threads
from bots.http import openapi
from bots.http.calls import Call
from bots.http.routing import Routes
from storage.records import Json

routes = Routes("openapi")
_MODULES = (
    *(health, files, langgraph_threads, langgraph_runs),
    *(models, skills, mcp, access),
    *(memory, knowledge, shelving, graph, schedules),
    *(runs, approvals, usage, audit, undelivered),
    assistants,
)
API: list[Routes] = [*(module.routes for module in _MODULES), files.open_routes, routes]


@routes.on("GET /api/openapi.json")
async def describe(call: Call) -> Json:
    """This document."""
    return await asyncio.to_thread(_document)


@cache
def _document() -> Json:
    return openapi.document(route for each in API for route in each)
