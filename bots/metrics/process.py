"""The gauges of this process's own state."""

from collections.abc import Iterator, Set
from importlib import metadata
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from bots.current import Setup
from bots.metrics.families import labelled, single
from bots.roles import Role
from core.gateway.gateway import Gateway
from core.gateway.vitals import Connection
from sandbox.pool import Sandboxes

VERSION = metadata.version("hartline")


def gauges(setup: Setup, gateway: Gateway, roles: Set[Role]) -> Iterator[Metric]:
    vitals = gateway.vitals
    states = {
        (name, each): each == state for name, state in vitals.connections.items() for each in get_args(Connection)
    }
    yield labelled("build_info", "The release that this process runs.", "version", {(VERSION,): 1})
    yield labelled("platform_connection", "1 for the state that the connection is in.", "platform state", states)
    yield single("heartbeat_up", "Whether the last renewal of this process's leases got through.", vitals.is_beating)
    yield single("database_connections", "Those that are in use.", gateway.database.connections_in_use)
    if gateway.relay:
        yield single("redis_up", "Whether this process is connected to Redis.", gateway.relay.is_up)
    if Role.WORKER in roles and vitals.is_agent_ready:
        yield single("runs_capacity", "How many runs this worker takes at once.", setup.capacity())
    if setup.sandboxes:
        yield from _sandboxes(setup.sandboxes)


def _sandboxes(sandboxes: Sandboxes) -> Iterator[Metric]:
    placed, waiting = sandboxes.census
    places = sandboxes.settings.max_sandboxes if sandboxes.backend else 0
    yield single("sandboxes_live", "Sandboxes that have a place, in use or idle.", placed)
    yield single("sandboxes_waiting", "Threads that wait for a place.", waiting)
    yield single("sandboxes_capacity", "Its places. 0 means that there is no shell.", places)
    starts = CounterMetricFamily("hartline_sandbox_starts", "Attempts to start a sandbox.", labels=["outcome"])
    for outcome, count in sandboxes.starts.items():
        starts.add_metric([outcome], count)
    yield starts
