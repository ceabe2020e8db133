"""Whether the server can do its job. It is open to anyone, so it gives states and no reasons."""

import asyncio
from typing import Literal

from pydantic import BaseModel, Field

from bots.http.calls import Call
from bots.http.routing import Routes
from core.gateway.vitals import Connection
from storage.records import StorageUnavailable

routes = Routes("health", "open")

DATABASE_SECONDS = 3.0


class Health(BaseModel):
    status: Literal["healthy", "starting", "unhealthy"]
    service: Literal["hartline"]
    database: Literal["ok", "unavailable"]
    workers: Literal["ok", "starting", "stalled"]
    platforms: dict[str, Connection] = Field(description="Each that has a token.")


@routes.on("GET /health", unwell=lambda health: health.status != "healthy")
async def check(call: Call) -> Health:
    """The state of the database, the workers and each platform's connection. The status is 503 unless all is well."""
    vitals = call.gateway.vitals
    database: Literal["ok", "unavailable"] = "ok" if await _answers(call) else "unavailable"
    workers: Literal["ok", "starting", "stalled"] = "ok" if vitals.is_agent_ready else "starting"
    workers = workers if vitals.is_beating else "stalled"
    amiss = {database, workers, *vitals.connections.values()} - {"ok", "connected", "standby"}
    return Health(
        status="unhealthy" if amiss - {"starting", "connecting"} else "starting" if amiss else "healthy",
        service="hartline",
        database=database,
        workers=workers,
        platforms=vitals.connections,
    )


async def _answers(call: Call) -> bool:
    try:
        async with asyncio.timeout(DATABASE_SECONDS), call.database.read() as work:
            await work.activity.outlook(within=0)
    except (StorageUnavailable, TimeoutError):
        return False
    return True
