"""Every route of the console."""

from bots.console import (
    access,
    approvals,
    audit,
    chat,
    entrance,
    knowledge,
    mcp,
    memory,
    models,
    runs,
    schedules,
    skills,
    threads,
    undelivered,
    usage,
)
from bots.http.routing import Routes

_MODULES = (
    *(entrance, chat, threads),
    *(models, skills, mcp, access),
    *(memory, knowledge, schedules),
    *(runs, approvals, usage, audit, undelivered),
)
CONSOLE: list[Routes] = [*(module.routes for module in _MODULES), entrance.open_routes]
