"""`GET /metrics`, for Prometheus."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, GCCollector, Metric, ProcessCollector, generate_latest

from bots.http.calls import Call
from bots.http.routing import Routes
from bots.metrics import installation, process
from core.telemetry.counts import REGISTRY

routes = Routes("metrics", "scraper")

ProcessCollector(registry=REGISTRY)
GCCollector(registry=REGISTRY)


@dataclass(frozen=True)
class _Scrape:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        yield from self.families
        yield from REGISTRY.collect()


@routes.on("GET /metrics")
async def scrape(call: Call) -> web.Response:
    ours = list(process.gauges(call.setup, call.gateway, call.roles))
    shared = await installation.gauges(call.database, call.settings)
    body = await asyncio.to_thread(generate_latest, _Scrape([*shared, *ours]))
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
