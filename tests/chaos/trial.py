"""One seeded run: traffic and faults, then calm, then the oracle."""

import asyncio
import json
import os
import signal
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from bots.wiring import running
from tests.chaos.aiming import Sights, note_the_caller
from tests.chaos.deployment import START_SECONDS, Deployment
from tests.chaos.history import History
from tests.chaos.nemesis import Nemesis
from tests.chaos.oracle import judge
from tests.chaos.script import Ledger, Script
from tests.chaos.traffic import MIX, Traffic
from tests.chaos.weather import Weather
from tests.emulators.base import until
from tests.emulators.model import ScriptedModel
from tests.platforms import PLATFORMS, new_emulator
from tests.sandbox.backends import backend_env

SHOWN_TIMELINES = 5


@dataclass(frozen=True)
class Plan:
    seed: int
    messages: int
    kills: int
    is_cluster: bool = False
    has_webhooks: bool = False
    has_own_disk: bool = False
    """Mounting one takes root."""
    killing: tuple = ()
    """The kills to make, in turn. By default, every sort in the seed's order."""
    others: tuple | None = None
    """Likewise for the other faults."""
    weather: float = 0.03
    """The share of calls to a platform or the model that go wrong."""
    mix: dict = field(default_factory=lambda: MIX)
    at_once: int = 30
    thread_every: float = 1.0
    patience: float = 200
    """What is missing after this many seconds in which nothing has changed is lost."""
    linger: float = 20
    """A repeat can come as late as the end of a lease."""
    cold_every: int = 8
    """One start in so many is the installed command's. The others are its forks, as in `tests/forks.py`."""
    path: tuple = ()


@dataclass
class Verdict:
    counts: Counter
    findings: list
    report: str


class Trial:
    def __init__(self, plan, history, deployment, sights, script):
        self.plan, self.history, self.deployment, self._script = plan, history, deployment, script
        self._weather, self._traffic = Weather(history, sights, plan), Traffic(history, plan)
        self._nemesis = Nemesis(history, deployment, sights, plan)

    async def run(self, beside=None):
        """`beside()` runs among the traffic, which lasts until that is over too."""
        for replica in self.deployment.replicas:
            await replica.start()
        for replica in self.deployment.replicas:
            await replica.ready()
        # The very first start answers nothing older than its connections.
        await until(lambda: self.deployment.times_logged("[info] connected") >= len(PLATFORMS), START_SECONDS)
        self.history.changed_at = self.history.now
        async with running(self._play(beside)) as playing, running(self._watch()) as watching:
            await asyncio.wait([playing, watching], return_when=asyncio.FIRST_COMPLETED)
        await self._traffic.cancel()
        for replica in self.deployment.replicas:
            replica.signal(signal.SIGCONT)
        ended = await asyncio.gather(*(each.server.end(signal.SIGTERM) for each in self.deployment.replicas))
        if any(ended) or playing.cancelled():
            self.history.complaints.append(("unfinished", f"It came to a stand, or ended badly: statuses {ended}"))
        if (verdict := self._verdict()).findings:
            await self.deployment.keep_queues()
        return verdict

    def cut_short(self):
        """Go on to the calm and the oracle. The second time, judge it as it stands."""
        if self._nemesis.is_called_off:
            self.plan = replace(self.plan, patience=0)
        self._nemesis.is_called_off = True

    async def _play(self, beside):
        plan, history, nemesis = self.plan, self.history, self._nemesis

        def is_wanted():
            ahead = (nemesis.share + 1 / max(plan.kills, 1)) * plan.messages
            return nemesis.needs_traffic or history.counts["messages"] < ahead

        await self._traffic.greet()
        self._weather.is_calm = False
        async with running(self._traffic.flow(is_wanted)), running(self._weather.blow()):
            await asyncio.gather(nemesis.rage(), *([beside()] if beside else []))
            while not (beside or nemesis.is_called_off) and history.counts["messages"] < plan.messages:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        self._weather.is_calm = self._script.is_calm = True
        await self._traffic.end()
        while self._judged()[0] or history.now < history.changed_at + plan.linger:  # noqa: ASYNC110
            await asyncio.sleep(4)

    async def _watch(self):
        """Returns if a server has ended by itself, or nothing has moved for too long."""
        history, slack, refusals = self.history, self.history.platforms["slack"], 0
        while history.now < history.changed_at + self.plan.patience:
            history.look()
            if any(bucket.startswith("conversations.") for bucket in slack.rate_limited[refusals:]):
                history.fault("history over its rate", "slack")
            refusals = len(slack.rate_limited)
            await asyncio.sleep(0.25)
            for replica in self.deployment.replicas:
                if replica.has_ended and not replica.is_struck and replica.server.process.returncode != -signal.SIGKILL:
                    history.complaints.append(("exit", f"A server ended by itself:\n{replica.server.log[-3000:]}"))
                    return

    def _judged(self):
        lines = Counter()
        for ledger in self.deployment.home.glob("threads/*/workspace/ledger.txt"):
            lines.update(ledger.read_text().split())
        for word, times in lines.items():
            self.history.effects[word] = [self.history.notes[word].at] * times
        return judge(self.history)

    def _verdict(self):
        history = self.history
        for server in self.deployment.installation.processes:
            history.counts["tracebacks logged"] += server.log.count("Traceback (most")
            if "left loopback" in server.log:
                history.complaints.append(("protocol", "A connection left loopback"))
        for emulator in (*history.platforms.values(), self._script.model):
            history.complaints += [("protocol", str(each)) for each in emulator.violations]
        findings, allowed = self._judged()
        counts = history.counts + allowed + Counter(f"found: {each.rule}" for each in findings)
        counts["seconds"] = round(history.now)
        lines = [f"Seed {self.plan.seed}: {each.rule}: {each.words}" for each in findings]
        for thread in [*{id(each.thread): each.thread for each in findings if each.thread}.values()][:SHOWN_TIMELINES]:
            lines += [f"\nThread {thread.number}, on {thread.platform} in {thread.chat}", history.timeline(thread)]
        return Verdict(counts, findings, "\n".join(lines))


@asynccontextmanager
async def trial(folder, plan):
    """The servers' logs and the timeline stay in the folder."""
    for name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
        del os.environ[name]
    async with AsyncExitStack() as stack:
        model, platforms = ScriptedModel(), {name: new_emulator(name) for name in PLATFORMS}
        history, sights = History(platforms), Sights(deployment := Deployment(folder, plan))
        for server in (model, *platforms.values()):
            server.middlewares = [note_the_caller]
            await stack.enter_async_context(server)
        ledger = await stack.enter_async_context(Ledger(history, sights))
        await stack.enter_async_context(deployment)
        (deployment.home / "extensions_config.json").write_text(json.dumps({"mcpServers": {"ledger": ledger.entry}}))
        for name in ("slack", "telegram") if deployment.front else ():
            platforms[name].deliver_by_http(deployment.front.url)
        for server in (model, *platforms.values()):
            deployment.installation.env |= server.env
        if "shell" in plan.mix:
            deployment.installation.env |= backend_env("bubblewrap")
        try:
            yield Trial(plan, history, deployment, sights, Script(model, history, sights, plan))
        finally:
            with suppress(OSError):
                (folder / "timeline.txt").write_text(history.timeline())
