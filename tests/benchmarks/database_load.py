"""What replicas ask of PostgreSQL: for each second that they are up, for a turn, and for each tool call in it.

It drives the installed command, with every role, on a PostgreSQL and a Redis of its own. The arguments are numbers
of replicas. Turns go one at a time, so that no wake-up serves two: this is the most that a turn costs.
"""

import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean, median

import psutil

from tests.benchmarks.own_postgresql import own_postgresql
from tests.cluster.redis_server import RedisServer
from tests.emulators.base import until
from tests.emulators.model import ScriptedModel, call
from tests.installed import Installation
from tests.outcomes import answers
from tests.platforms import new_emulator

TURNS, LONG_TURNS, STEPS = 10, 2, 10
WATCHED_SECONDS = 12
BURST = 30
COLUMNS = ("statements", "transactions", "wal_kb", "database_ms", "hartline_ms")


class Trial:
    def __init__(self, database, slack, model, hartline):
        self.database, self.slack, self.hartline = database, slack, hartline
        self.held, self.released = asyncio.Event(), asyncio.Event()
        model.script = self.script

    async def script(self, request):
        if (wish := request.said[-1].split()[-1]) == "wait":
            self.held.set()
            await self.released.wait()
        elif (step := len(request.results)) < int(wish):
            return call("write_file", path=f"part-{step}.txt", content="x")
        return "Done."

    async def grow_to(self, replicas):
        for server in [await self.hartline.start("serve") for _ in range(replicas - len(self.hartline.processes))]:
            await server.logs("Ready", timeout=600)
        await until(lambda: self.slack.connections)

    async def turns(self, count, steps=0):
        for _ in range(count):
            await self.answered(await self.slack.mention(str(steps)))

    async def answered(self, chat):
        [answer] = await until(lambda: answers(self.slack, chat), timeout=300)
        assert answer.text == "Done.", answer

    async def burst(self):
        """Returns the most connections that were seen."""
        all_at_once, most = asyncio.gather(*(self.turns(1, 1) for _ in range(BURST))), 0
        while not (await asyncio.wait([all_at_once], timeout=0.1))[0]:
            most = max(most, await self.database.connections())
        all_at_once.result()
        return most

    async def cost(self, work):
        before = await self._counts()
        await work
        return {name: value - before[name] for name, value in (await self._counts()).items()}

    async def _counts(self):
        seconds = sum(sum(each.cpu_times()[:2]) for each in self.processes)
        return await self.database.counts() | {"hartline_ms": 1000 * seconds, "seconds": time.monotonic()}

    @property
    def processes(self):
        return [psutil.Process(each.process.pid) for each in self.hartline.processes]


def divided(cost, count, besides=None):
    """`besides` is what a second costs anyway."""
    return {name: (cost[name] - (besides[name] * cost["seconds"] if besides else 0)) / count for name in COLUMNS}


def show(title, figures):
    print(f"{title:34}", *(f"{figures[name]:13.1f}" for name in COLUMNS), flush=True)


async def measure(trial, replicas):
    await trial.grow_to(replicas)
    await trial.turns(replicas, 1)
    await trial.database.until_sent()
    await asyncio.sleep(WATCHED_SECONDS / 3)
    print(f"\n{f'With {replicas}':34}", *(f"{name:>13}" for name in COLUMNS))
    idle = await trial.cost(asyncio.sleep(WATCHED_SECONDS))
    show("An idle second, each replica", divided(idle, idle["seconds"] * replicas))

    # One run stays open, so that the polling goes on evenly and can be taken out of the turns' figures.
    trial.held.clear()
    trial.released.clear()
    waiting = await trial.slack.mention("wait")
    await trial.held.wait()
    await asyncio.sleep(WATCHED_SECONDS / 3)
    busy = await trial.cost(asyncio.sleep(WATCHED_SECONDS))
    show("A busy second, each replica", divided(busy, busy["seconds"] * replicas))
    polling = divided(busy, busy["seconds"])
    whole = await trial.cost(trial.turns(TURNS))
    show("A turn", turn := divided(whole, TURNS, polling))
    if turn["statements"] * TURNS < whole["statements"] / 2:
        print("The turns were so slow that most of their cost was polling. Measure again on a quiet machine.")
    long_turn = divided(await trial.cost(trial.turns(LONG_TURNS, STEPS)), LONG_TURNS, polling)
    show("Each tool call and its model call", {name: (long_turn[name] - turn[name]) / STEPS for name in COLUMNS})
    trial.released.set()
    await trial.answered(waiting)
    memory = mean(each.memory_info().rss for each in trial.processes) / 2**20
    kept = await trial.database.connections()
    print(f"Each replica: {kept / replicas:.1f} connections and {memory:.0f} MB", flush=True)


async def measure_the_lock(trial):
    """Each model call takes it twice. This goes by the clock, so on a busy machine only the least is telling."""
    holds = await trial.database.holds_during(trial.turns(LONG_TURNS, STEPS))
    assert len(holds) == 2 * LONG_TURNS * (STEPS + 1), len(holds)
    times = [before + after for (before, _), (after, _) in zip(holds[::2], holds[1::2], strict=True)]
    print(
        f"A model call holds the budgets' lock for {sum(count for _, count in holds) / len(times):.0f} statements: "
        f"{min(times):.0f} ms at least, and {median(times):.0f} ms in the median"
    )


async def main(sizes):
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(own_postgresql())
        redis = await stack.enter_async_context(RedisServer())
        model = await stack.enter_async_context(ScriptedModel())
        slack = await stack.enter_async_context(new_emulator("slack"))
        env = {"HARTLINE_DATABASE_URL": database.url, "HARTLINE_REDIS_URL": redis.url}
        env |= {"HARTLINE_MAX_MESSAGES_A_MINUTE": "10000", "HARTLINE_EMBEDDING_MODEL": "none"}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        trial = Trial(database, slack, model, Installation(folder, model.env | slack.env | env))
        try:
            for replicas in sizes:
                await measure(trial, replicas)
                if replicas == sizes[0]:
                    await measure_the_lock(trial)
            # Last, since Slack sends again for minutes what a slow machine has acknowledged late.
            print(f"Each replica, with {BURST} requests at once: {await trial.burst() / sizes[-1]:.1f} connections")
        finally:
            for server in trial.hartline.processes:
                await server.kill()


if __name__ == "__main__":
    asyncio.run(main(sorted(map(int, sys.argv[1:])) or [1, 4, 10]))
