"""The console's page for the audit log."""

from typing import get_args

from aiohttp import web

from bots.api import audit
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes
from storage.audit import AuditAction

routes = Routes("console", "session")


@routes.on("GET /audit")
async def audit_page(call: Call, query: audit.AuditQuery) -> web.Response:
    """Who did what."""
    found = await audit.search_audit(call, query)
    return page(call, "audit.html", query=query, found=found, actions=sorted(get_args(AuditAction)))
