"""`make test-cluster`: three busy processes behind nginx, while one is killed, one is paused and Redis restarts.

Slack and Telegram deliver through nginx, and Discord by its gateway. Everyone writes again before they have an answer.
The logs and the last state of the queues stay in pytest's folder.
"""

import asyncio
import re
import signal
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from itertools import count, takewhile

import asyncpg
import pytest

from core.messages import REPEAT_MARK
from storage.database import LEASE_SECONDS
from tests.cluster.redis_server import RedisServer
from tests.databases import empty_database
from tests.deploy.nginx import free_port, nginx
from tests.emulators.base import until
from tests.emulators.model import Request
from tests.installed import Installation
from tests.outcomes import answers
from tests.platforms import PLATFORMS, new_emulator

THREADS, EACH = 50, 20
WRITING_SECONDS = 2
EVERY_SECONDS = 5
MOVE_SECONDS = 20
PATIENCE = 300
NOTE, REPORT = re.compile(r"note\d+x\d+"), re.compile(r"report\d+")


@dataclass
class Thread:
    number: int
    platform: object
    chat: object = None
    sent: list = field(default_factory=list)

    @property
    def posts(self):
        return [post for post in answers(self.platform, self.chat) if post.text.startswith("Got")]

    @property
    def answered(self):
        return list(dict.fromkeys(note for post in self.posts for note in NOTE.findall(post.text)))

    async def write(self):
        for index in range(EACH):
            self.sent.append(note := f"note{self.number}x{index}")
            if index:
                await self.platform.follow_up(self.chat, note)
            else:
                self.chat = await self.platform.mention(note)
            await asyncio.sleep(WRITING_SECONDS)
            await self.wait_for(max(index, 1))
        await self.wait_for(EACH)

    async def wait_for(self, answered):
        deadline = time.monotonic() + PATIENCE
        while len(self.answered) < answered:
            assert time.monotonic() < deadline, f"Lost on {self.platform.platform}: {self.sent}, {self.answered}"
            await asyncio.sleep(0.5)


class Script:
    """It names each message that it has not answered yet."""

    def __init__(self):
        self.gate, self._reports = asyncio.Event(), count()
        self.gate.set()

    async def __call__(self, request):
        await asyncio.sleep(0.3)
        await self.gate.wait()
        new = [*takewhile(lambda message: message["role"] == "user", reversed(request.messages))][::-1]
        notes = NOTE.findall(" ".join(Request({"messages": new}).texts))
        return f"Got {' '.join(notes)}" if notes else f"Here is report{next(self._reports)}"


class Cluster:
    def __init__(self, hartline, sql, script, ports):
        self.hartline, self.sql, self.script, self.ports = hartline, sql, script, ports
        self.processes = {}
        self.figures = {}

    async def start(self, *ports):
        for port in ports:
            self.hartline.env |= {"HARTLINE_PORT": str(port), "HARTLINE_ADDRESS": f"replica-{port}"}
            self.processes[port] = await self.hartline.start("serve")
        for port in ports:
            await self.processes[port].logs("Ready", PATIENCE)

    async def until(self, query, *arguments):
        async with asyncio.timeout(PATIENCE):
            while not (rows := await self.sql.fetch(query, *arguments)):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        return rows

    async def strike(self, number, what):
        """Signal a replica that has runs in hand and a platform's connection, and wait until others have the runs."""
        self.script.gate.clear()
        [(owner, host)] = await self.until(
            "SELECT servers.id, host FROM servers JOIN runs ON runs.owner = servers.id"
            " WHERE servers.id IN (SELECT owner FROM seats) GROUP BY servers.id ORDER BY count(*) DESC LIMIT 1"
        )
        runs = [row["id"] for row in await self.sql.fetch("SELECT id FROM runs WHERE owner = $1", owner)]
        seats = [row["name"] for row in await self.sql.fetch("SELECT name FROM seats WHERE owner = $1", owner)]
        self.processes[port := int(host.removeprefix("replica-"))].process.send_signal(number)
        struck = time.monotonic()
        self.script.gate.set()
        left = "SELECT 1 FROM runs WHERE id = ANY($1) AND (owner = $2 OR state = 'queued')"
        await self.until(f"SELECT 1 WHERE NOT EXISTS ({left})", runs, owner)
        self.figures[what] = (time.monotonic() - struck, len(runs), [name.partition(":")[0] for name in seats])
        assert runs
        return port

    async def suffer(self, redis, threads):
        async def answered(share):
            while sum(len(each.answered) for each in threads) < share * THREADS * EACH:  # noqa: ASYNC110
                await asyncio.sleep(0.5)

        await answered(0.15)
        await self.start(await self.strike(signal.SIGKILL, "killed"))
        await answered(0.45)
        port = await self.strike(signal.SIGSTOP, "paused")
        await asyncio.sleep(LEASE_SECONDS / 2)
        self.processes[port].process.send_signal(signal.SIGCONT)
        await answered(0.7)
        await redis.kill()
        await answered(0.8)
        before = {each: each.log.count("Redis is connected") for each in self.processes.values()}
        await redis.start()
        await until(lambda: all(each.log.count("Redis is connected") > times for each, times in before.items()))


def doubled(posts, pattern):
    """What was posted more than once without the mark."""
    unmarked = Counter(each for post in posts if REPEAT_MARK not in post.text for each in pattern.findall(post.text))
    return [each for each, times in unmarked.items() if times > 1]


@pytest.mark.timeout(1800)
async def test_nothing_is_lost_doubled_or_out_of_order(tmp_path, model):
    async with AsyncExitStack() as stack:
        url = await stack.enter_async_context(empty_database("postgresql"))
        redis = await stack.enter_async_context(RedisServer())
        front = await stack.enter_async_context(nginx(ports := [free_port() for _ in range(3)]))
        platforms = {name: await stack.enter_async_context(new_emulator(name)) for name in PLATFORMS}
        hartline = Installation(tmp_path, model.env | {"HARTLINE_DATABASE_URL": url, "HARTLINE_REDIS_URL": redis.url})
        hartline.env |= {"HARTLINE_MAX_MESSAGES_A_MINUTE": "10000", "HARTLINE_SCHEDULE_MIN_SECONDS": "1"}
        hartline.env |= {"HARTLINE_EMBEDDING_MODEL": "none"}
        for platform in platforms.values():
            platform.deliver_by_http(front.url)
            hartline.env |= platform.env
        entry = f"{{goal: Report, every: {EVERY_SECONDS}s, channel: 'slack:{platforms['slack'].spare_channel()[0]}'}}"
        hartline.home.mkdir()
        (hartline.home / "config.yaml").write_text(f"schedules:\n  often: {entry}\n")
        sql = await asyncpg.connect(url)
        stack.push_async_callback(sql.close)
        stack.push_async_callback(lambda: asyncio.gather(*(each.kill() for each in hartline.processes)))
        model.script = Script()
        cluster = Cluster(hartline, sql, model.script, ports)
        await cluster.start(*ports)
        await cluster.until("SELECT 1 FROM seats WHERE state = 'connected' HAVING count(*) = 3")

        threads = [Thread(number, platforms[PLATFORMS[number % 3]]) for number in range(THREADS)]
        began = time.monotonic()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(cluster.suffer(redis, threads))
                for thread in threads:
                    group.create_task(thread.write())
        finally:
            for table in ("inbox", "runs", "outbox"):
                await sql.copy_from_table(table, output=tmp_path / f"{table}.csv", format="csv", header=True)
        took = time.monotonic() - began
        assert (await hartline.run("schedules", "pause", "1")).process.returncode == 0
        await cluster.until(
            "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM firings WHERE closed_at IS NULL)"
            " AND NOT EXISTS (SELECT 1 FROM outbox WHERE state IN ('pending', 'sending'))"
        )
        statuses = [await each.end(signal.SIGTERM) for each in cluster.processes.values()]
        firings = await sql.fetch("SELECT * FROM firings ORDER BY due")
        runs = await sql.fetch("SELECT state, count(*) FROM runs GROUP BY state")

    posts = [post for thread in threads for post in thread.posts]
    reports = [post for post in platforms["slack"].posts if REPORT.search(post.text)]
    outcomes = Counter(each["outcome"] for each in firings)
    print(f"\n{THREADS * EACH} messages in {took:.0f} s. Runs: {dict(map(tuple, runs))}. Firings: {dict(outcomes)}.")
    print(f"{sum(REPEAT_MARK in post.text for post in posts + reports)} of {len(posts + reports)} posts are marked.")
    print(f"Calls over a platform's rate: {sum(len(each.rate_limited) for each in platforms.values())}.")
    for what, (seconds, moved, seats) in cluster.figures.items():
        print(f"The {what} replica listened to {', '.join(seats)}. Its {moved} runs moved in {seconds:.1f} s.")
    assert [thread.answered for thread in threads] == [thread.sent for thread in threads]
    assert not doubled(posts, NOTE) + doubled(reports, REPORT)
    assert {state for state, _ in runs} == {"done"}
    assert outcomes.keys() <= {"done", "missed"}
    assert len({REPORT.search(post.text)[0] for post in reports}) == outcomes["done"] > 3
    # Each due time has run, or is on record as missed because the run before it was held up.
    span = firings[-1]["until"] - firings[0]["due"]
    assert sum(each["times"] for each in firings) == round(span / EVERY_SECONDS) + 1
    assert max(seconds for seconds, *_ in cluster.figures.values()) < MOVE_SECONDS
    assert statuses == [0, 0, 0]
    assert not [each for platform in platforms.values() for each in platform.violations]
    assert not [each.log for each in hartline.processes if "Traceback" in each.log]
