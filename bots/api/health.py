"""Whether the server can do its job. It is open to anyone, so it gives states and no reasons."""

import asyncio
from typing import Literal

from pydantic import BaseModel, Field

from bots.http.calls import Call
from bots.http.routing import Routes
from bots.roles import Role
from core.gateway.vitals import Connection
from storage.records import StorageUnavailable

routes = Routes("health", "open")

DATABASE_SECONDS = 3.0

Workers = Literal["ok", "starting", "stalled", "off"]


class Probe(BaseModel):
    probe: Literal["live", "ready"] | None = Field(
        None, description="Ask only whether this process answers, or only whether it should be sent requests."
    )


class Health(BaseModel):
    status: Literal["healthy", "starting", "stopping", "unhealthy"]
    service: Literal["hartline"]
    roles: list[Role]
    database: Literal["ok", "unavailable"]
    redis: Literal["ok", "unavailable", "off"] = Field(description="It never counts, since work goes on without it.")
    workers: Workers
    platforms: dict[str, Connection] = Field(description="Each that has a token.")


@routes.on("GET /health", unwell=lambda health: health.status != "healthy")
async def check(call: Call, query: Probe) -> Health:
    """The state of the database, the workers and each platform's connection. The status is 503 unless all is well."""
    vitals, relay, roles = call.gateway.vitals, call.gateway.relay, call.roles
    # A restart does not mend the database, so `live` does not wait for it.
    answers = vitals.is_beating if query.probe == "live" else await _answers(call)
    workers: Workers = "ok" if vitals.is_agent_ready else "starting"
    workers = "off" if Role.WORKER not in roles else workers if vitals.is_beating else "stalled"
    health = Health(
        status="healthy",
        service="hartline",
        roles=sorted(roles),
        database="ok" if answers else "unavailable",
        redis="off" if not relay else "ok" if relay.is_up else "unavailable",
        workers=workers,
        platforms=vitals.connections,
    )
    states: set[str] = {health.database}
    if not query.probe:
        states |= {workers, *vitals.connections.values()}
    elif not roles & {Role.INGRESS, Role.WEB}:
        # Those two take requests long before the agent is ready.
        states.add(workers)
    if query.probe == "live":
        return health
    if vitals.is_stopping:
        health.status = "stopping"
    elif amiss := states - {"ok", "off", "connected", "standby"}:
        health.status = "unhealthy" if amiss - {"starting", "connecting"} else "starting"
    return health


async def _answers(call: Call) -> bool:
    try:
        async with asyncio.timeout(DATABASE_SECONDS), call.database.read() as work:
            await work.activity.outlook(within=0)
    except (StorageUnavailable, TimeoutError):
        return False
    return True
