"""What strikes the servers, and what they stand on. A fault is counted only once it has landed."""

import asyncio
import random
import signal
from contextlib import suppress
from itertools import cycle

import psutil

from storage.database import LEASE_SECONDS
from tests.chaos import aiming

AIM_SECONDS = 20
ANSWERS_BETWEEN = 5
FULL = ("disk is full", "no space left")
PAUSES = (
    "after update outbox",
    "before insert outbox",
    "before insert calls",
    "during model",
    "after post",
    "after tool",
)
CLOCK_SECONDS = (-60, -30, 30, 60)


def kills_for(plan):
    aimed = (*aiming.COMMITS, *aiming.CALLS, *(aiming.ARRIVALS if plan.has_webhooks else aiming.ACKNOWLEDGEMENTS))
    return [*(f"kill {boundary}" for boundary in aimed), *["kill at random"] * 5, "kill twice"]


def others_for(plan):
    faults = ["graceful stop", "pause at random", "clock jump", "sandboxes vanish"]
    faults += ["full disk", "full disk and kill"] * plan.has_own_disk
    return faults + ["database restart", "redis restart", *(f"pause {each}" for each in PAUSES)] * plan.is_cluster


class Nemesis:
    def __init__(self, history, deployment, sights, plan):
        self._history, self._deployment, self._sights, self._plan = history, deployment, sights, plan
        self._random = random.Random(f"{plan.seed} nemesis")
        self.needs_traffic = self.is_called_off = False

    @property
    def share(self):
        """Of its work that is done."""
        return self._history.counts["kills"] / self._plan.kills if self._plan.kills else 1

    async def rage(self):
        """The other faults are spread among the kills, and the kills among the messages."""
        plan, counts = self._plan, self._history.counts
        kills = cycle(plan.killing or self._random.sample(deck := kills_for(plan), len(deck)))
        others = list(plan.others) if plan.others is not None else self._dealt(others_for(plan))
        each_kill = len(others) / max(plan.kills, 1)
        while (self.share < 1 or others) and not self.is_called_off:
            while counts["messages"] < self.share * plan.messages and self.share < 1:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
            await self._let_it_recover()
            await asyncio.sleep(self._random.uniform(1, 4))
            is_kills_turn = self.share < 1 and len(others) <= each_kill * (plan.kills - counts["kills"] - 0.5)
            await self._strike(next(kills) if is_kills_turn or not others else others.pop(0))

    async def _let_it_recover(self):
        """A server that is struck before it gets anywhere is always caught at the same point."""
        self.needs_traffic, answered = True, self._history.answered
        enough = len(answered) + ANSWERS_BETWEEN
        while len(answered) < enough:  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    def _dealt(self, faults):
        """Pauses take long, so a trial has only some."""
        aimed = [each for each in faults if each.removeprefix("pause ") in PAUSES]
        faults = [each for each in faults if each not in aimed] + self._random.sample(aimed, min(2, len(aimed)))
        return self._random.sample(faults, len(faults))

    async def _strike(self, name):
        verb, _, boundary = name.partition(" ")
        if verb in ("kill", "pause"):
            landed = await self._signal(name, signal.SIGKILL if verb == "kill" else signal.SIGSTOP, boundary)
        else:
            landed = await getattr(self, f"_{name.replace(' ', '_')}")()
        self._history.counts[f"missed: {name}"] += not landed
        self.needs_traffic = False

    async def _signal(self, name, number, boundary):
        if boundary in ("at random", "twice"):
            (replica := self._random.choice(self._deployment.replicas)).signal(number)
        elif not (replica := await self._sights.strike(boundary, number, AIM_SECONDS)):
            return False
        event = self._history.fault(name, lasting=True)
        if number == signal.SIGSTOP:
            await asyncio.sleep(LEASE_SECONDS + self._random.uniform(3, 8))
            replica.signal(signal.SIGCONT)
        else:
            await self._revive(replica, -signal.SIGKILL)
            if boundary == "twice":
                await asyncio.sleep(self._random.uniform(1, 5))
                replica.signal(signal.SIGKILL)
                await self._revive(replica, -signal.SIGKILL)
            await replica.ready()
        event.until = self._history.now
        return True

    async def _revive(self, replica, status):
        replica.is_struck, self.needs_traffic = True, False
        if (ended := await replica.server.end()) != status:
            self._history.complaints.append(("exit", f"A server ended with {ended}:\n{replica.server.log[-3000:]}"))
        self._history.counts["kills"] += ended == -signal.SIGKILL
        self._deployment.free_disk()
        # Restarts come far closer together here than Slack's rates for reading history are made for.
        self._history.platforms["slack"].renew_rates()
        await replica.start()
        self._history.counts["restarts by the installed command" if replica.is_cold else "restarts by a fork"] += 1

    async def _graceful_stop(self):
        (replica := self._random.choice(self._deployment.replicas)).signal(signal.SIGTERM)
        event = self._history.fault("graceful stop", lasting=True)
        await self._revive(replica, 0)
        await replica.ready()
        event.until = self._history.now
        return True

    async def _clock_jump(self):
        self._deployment.set_clock(self._random.choice(CLOCK_SECONDS))
        event = self._history.fault("clock jump", lasting=True)
        await asyncio.sleep(8)
        self._deployment.set_clock(0)
        event.until = self._history.now
        return True

    async def _sandboxes_vanish(self):
        """While a command runs in one."""
        for _ in range(5 * AIM_SECONDS):
            with suppress(psutil.NoSuchProcess):
                for replica in self._deployment.replicas:
                    if any(each.name() == "sleep" for each in replica.children()):
                        for child in psutil.Process(replica.pid).children():
                            child.kill()
                        return self._history.fault("sandboxes vanish")
            await asyncio.sleep(0.2)
        return False

    async def _full_disk(self, then_kill=False):
        """It has landed once a server has met it."""
        deployment, name = self._deployment, "full disk" + " and kill" * then_kill
        before, began, met_at = deployment.times_logged(*FULL), self._history.now, None
        while self._history.now < (met_at + 4 if met_at else began + AIM_SECONDS):
            await asyncio.to_thread(deployment.fill_disk)
            await asyncio.sleep(0.3)
            met_at = met_at or (deployment.times_logged(*FULL) > before and self._history.now)
        event = self._history.fault(name if met_at else "full disk that no server logged", lasting=True)
        event.at = began
        if then_kill:
            (replica := self._random.choice(deployment.replicas)).signal(signal.SIGKILL)
            await self._revive(replica, -signal.SIGKILL)
            await replica.ready()
        deployment.free_disk()
        event.until = self._history.now
        return bool(met_at)

    async def _full_disk_and_kill(self):
        return await self._full_disk(then_kill=True)

    async def _database_restart(self):
        return await self._restart("database restart", self._deployment.postgresql)

    async def _redis_restart(self):
        return await self._restart("redis restart", self._deployment.redis)

    async def _restart(self, name, server):
        event = self._history.fault(name, lasting=True)
        await server.kill()
        await asyncio.sleep(self._random.choice([1, 5, LEASE_SECONDS + 3]))
        await server.start()
        event.until = self._history.now
        return True
