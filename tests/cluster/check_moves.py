"""`make test-cluster`: how soon the runs of a busy replica move when it is killed or paused.

The traffic and the oracle are those of `make chaos`. This looks inside as well, at runs and a schedule's due times.
"""

import asyncio
import signal
import time

import asyncpg
import pytest

from storage.database import LEASE_SECONDS
from tests.chaos.trial import Plan, trial

EVERY_SECONDS = 5
MOVE_SECONDS = 20
PLAN = Plan(1, 1000, kills=0, is_cluster=True, has_webhooks=True, others=(), weather=0, mix={"text": 3, "long": 1})


async def until_rows(sql, query, *arguments):
    async with asyncio.timeout(300):
        while not (rows := await sql.fetch(query, *arguments)):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return rows


async def strike(ready, sql, number, name):
    """Signal a replica that has runs in hand and a platform's connection. Returns the seconds until they move."""
    [(owner, host)] = await until_rows(
        sql,
        "SELECT servers.id, host FROM servers JOIN runs ON runs.owner = servers.id"
        " WHERE servers.id IN (SELECT owner FROM seats) GROUP BY servers.id HAVING count(*) > 1 LIMIT 1",
    )
    [replica] = [each for each in ready.deployment.replicas if each.address == host]
    replica.signal(number)
    struck, event = time.monotonic(), ready.history.fault(name, lasting=True)
    runs = [row["id"] for row in await sql.fetch("SELECT id FROM runs WHERE owner = $1", owner)]
    assert runs
    left = "SELECT 1 FROM runs WHERE id = ANY($1) AND (owner = $2 OR state = 'queued')"
    await until_rows(sql, f"SELECT 1 WHERE NOT EXISTS ({left})", runs, owner)
    print(f"\nAfter a {name}, {len(runs)} runs moved in {(seconds := time.monotonic() - struck):.1f} s.")
    if number == signal.SIGSTOP:
        await asyncio.sleep(LEASE_SECONDS / 2)
        replica.signal(signal.SIGCONT)
    else:
        await replica.start()
        await replica.ready()
    event.until = ready.history.now
    return seconds


@pytest.mark.timeout(1800)
async def test_runs_move_in_time_and_each_due_time_has_one_outcome(tmp_path):
    moves = []
    async with trial(tmp_path, PLAN) as ready:
        schedule = f"schedules:\n  often: {{goal: Report, every: {EVERY_SECONDS}s}}\n"
        (ready.deployment.home / "config.yaml").write_text(schedule)
        ready.deployment.installation.env["HARTLINE_SCHEDULE_MIN_SECONDS"] = "1"
        sql = await asyncpg.connect(ready.deployment.postgresql.url)

        async def suffer():
            moves.append(await strike(ready, sql, signal.SIGKILL, "kill"))
            moves.append(await strike(ready, sql, signal.SIGSTOP, "pause"))

        verdict = await ready.run(suffer)
        firings = await sql.fetch("SELECT * FROM firings ORDER BY due")
        await sql.close()
    print(f"{verdict.counts['messages']} messages, and {len(firings)} firings.")
    assert not verdict.findings, verdict.report
    assert max(moves) < MOVE_SECONDS
    # Each due time has run, or is on record as missed because the run before it was held up.
    outcomes = [each["outcome"] for each in firings if each["closed_at"]]
    assert set(outcomes) <= {"done", "missed"}
    assert outcomes.count("done") > 3
    span = firings[-1]["until"] - firings[0]["due"]
    assert sum(each["times"] for each in firings) == round(span / EVERY_SECONDS) + 1
