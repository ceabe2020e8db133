"""The gauges that come from the database, and so are the same on every replica."""

import asyncio
from collections.abc import Iterator, Mapping

from prometheus_client import Metric

from adapters.terminal.adapter import PLATFORM as TERMINAL
from adapters.web.adapter import PLATFORM as WEB
from bots.metrics.families import labelled, single
from bots.platforms import PLATFORMS
from bots.roles import Role
from bots.settings import Settings
from core.policy import budgets
from core.policy.budgets import Cap
from storage.backlog import Pile, Waited
from storage.database import Database
from storage.records import Amount, StorageUnavailable

DATABASE_SECONDS = 3.0
_PLATFORMS = (*(each.name for each in PLATFORMS), WEB, TERMINAL)


async def gauges(database: Database, settings: Settings) -> list[Metric]:
    """Without the database they are left out, since an old figure or a zero would mislead."""
    # Not under a timeout, which would also wait for a silent server to confirm the cancelling.
    reading = asyncio.create_task(_read(database, settings))
    try:
        await asyncio.wait([reading], timeout=DATABASE_SECONDS)
        found = reading.result() if reading.done() else []
    finally:
        reading.cancel()
    return [single("database_up", "Whether the database answered this scrape in time.", bool(found)), *found]


async def _read(database: Database, settings: Settings) -> list[Metric]:
    try:
        async with database.read() as work:
            piles = await work.backlog.piles()
            servers = None if database.file else await work.servers.running()
            caps = budgets.caps_of(settings, "installation", budgets.today(settings, work.now))
            tallies = await work.spending.tallies([cap.account for cap in caps])
    except StorageUnavailable:
        return []
    month, day = ((cap.raised(tallies[cap.account]), tallies[cap.account].amount) for cap in caps)
    found = [*_waiting(piles), *_spent({"month": month, "day": day})]
    if servers is not None:
        replicas = {(role.value,): sum(role in each.roles for each in servers) for role in Role}
        found.append(labelled("replicas", "The servers that are running with that role.", "role", replicas))
    return found


def _waiting(piles: Mapping[tuple[Pile, str], Waited]) -> Iterator[Metric]:
    def rows(name: str, meaning: str, *which: Pile) -> Metric:
        counted = {(each,): sum(piles.get((pile, each), Waited()).rows for pile in which) for each in _PLATFORMS}
        return labelled(name, meaning, "platform", counted)

    def age(name: str, meaning: str, pile: Pile) -> Metric:
        ages = {(each,): piles.get((pile, each), Waited()).longest for each in _PLATFORMS}
        return labelled(name, meaning, "platform", ages)

    unread = piles.get(("unread", ""), Waited())
    yield single("webhook_depth", "Events that a webhook has acknowledged, and that are not read yet.", unread.rows)
    yield rows("queue_depth", "Runs that wait for a worker, new or interrupted.", "startable", "interrupted")
    yield rows("queue_interrupted", "Of those, the ones that had begun.", "interrupted")
    yield age("queue_age_seconds", "The age of the oldest message that waits for a worker.", "startable")
    yield rows("runs_running", "Runs that some replica holds.", "running")
    yield rows("outbox_depth", "Messages and files that are still to be delivered.", "unsent")
    yield age("outbox_age_seconds", "How long the oldest of those has waited.", "unsent")
    yield rows("outbox_failed", "Deliveries that were given up, and that nobody has dismissed.", "undelivered")
    yield age("schedule_delay_seconds", "How far the most overdue schedule is past its time.", "overdue")
    yield rows("approvals_pending", "Requests that wait for a person's decision.", "undecided")


def _spent(periods: Mapping[str, tuple[Cap, Amount]]) -> Iterator[Metric]:
    tokens = {(period,): used.tokens for period, (_, used) in periods.items()}
    dollars = {(period,): used.cost or 0 for period, (_, used) in periods.items()}
    shares = {(period,): cap.share(used) for period, (cap, used) in periods.items() if cap.tokens or cap.cost}
    yield labelled("spent_tokens", "The installation's tokens in this day or month.", "period", tokens)
    yield labelled("spent_dollars", "Their cost, where a price is known.", "period", dollars)
    yield labelled("budget_used_ratio", "The share of the installation's budget that is gone.", "period", shares)
