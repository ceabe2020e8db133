"""What goes wrong on the platforms' side, and the boundaries that only they can see."""

import asyncio
import json
import random
from contextlib import suppress

from tests.chaos.history import NOTE
from tests.emulators.base import Fault

REFUSALS = {"rate_limit": 3, "unavailable": 3}
SENDING = REFUSALS | {"drop": 4, "hang_before": 1, "hang_after": 1}
SHARES = {
    "post": SENDING,
    "upload": SENDING,
    "edit": SENDING,
    "stream": SENDING,
    "download": REFUSALS | {"drop": 4},
    "history": REFUSALS,
}
RARE = ("upload", "download", "stream")
"""These calls are few, so they fail more often."""
SQUALLS = {"redelivery": 6, "disconnection": 3, "outage": 1, "silence": 0.3, "expired session": 1}
OUTAGE_SECONDS = 8
SLACK_CHANNELS = 6


class Weather:
    def __init__(self, history, sights, plan):
        self._history, self._sights, self._chance = history, sights, plan.weather
        self._random = random.Random(f"{plan.seed} weather")
        self._outages = {}
        self.is_calm = True
        for platform in history.platforms.values():
            platform.take_fault = self._fault_taker(platform.platform)
        self._watch_slack(history.platforms["slack"])
        self._watch_telegram(history.platforms["telegram"])

    async def blow(self):
        """Until cancelled."""
        while self._chance:
            await asyncio.sleep(self._random.expovariate(10 * self._chance))
            name, squall = self._random.choice([*self._history.platforms]), self._pick(SQUALLS)
            if await self._squall(self._history.platforms[name], squall):
                self._history.fault(squall, name)
        await asyncio.Event().wait()

    async def _squall(self, platform, squall):
        has_socket = platform.connections and not platform.public_url
        match squall:
            case "redelivery" if platform.connections:
                await platform.redeliver()
            case "disconnection" if has_socket:
                await platform.disconnect()
            case "silence" if has_socket:
                await platform.go_silent()
            case "expired session" if has_socket and platform.platform == "discord":
                await platform.expire_sessions()
            case "outage":
                self._outages[platform.platform] = self._history.now + OUTAGE_SECONDS
            case _:
                return False
        return True

    def _pick(self, shares):
        return self._random.choices([*shares], [*shares.values()])[0]

    def _fault_taker(self, platform):
        def take_fault(call, channel=None):
            if self._sights.passing(f"before {call}"):
                return Fault(call, "unavailable")
            # The call takes effect, and its answer is never read.
            if self._sights.passing(f"after {call}") or self._sights.passing(f"during {call}") or call not in SHARES:
                return None
            if self._history.now < self._outages.get(platform, 0):
                kind = "unavailable"
            elif self.is_calm or self._random.random() >= self._chance * (3 if call in RARE else 1):
                return None
            else:
                kind = self._pick(SHARES[call])
            # Hartline would give that five minutes.
            if (platform, call) == ("telegram", "upload") and kind.startswith("hang"):
                kind = "drop"
            self._history.fault(f"{call} {kind}", platform, channel)
            return Fault(call, kind, seconds=self._random.randint(1, 4))

        return take_fault

    def _watch_slack(self, slack):
        slack.keep_channels(SLACK_CHANNELS)
        slack.webhooks.retry_after = (0, 15, 60)
        deliver, acknowledge = slack.courier.deliver, slack.sockets.acknowledge

        async def late(payload):
            await asyncio.sleep(self._random.uniform(1, 3))
            await deliver(payload)

        async def in_any_order(payload, attempt=0):
            event = payload["event"]
            found = "bot_id" not in event and NOTE.search(event.get("text", ""))
            is_held = found and not self.is_calm and self._random.random() < self._chance
            if found and (attempt or is_held):
                self._history.notes[found[0]].is_displaced = True
            if is_held and not attempt:
                self._history.fault("late delivery", "slack", event["channel"])
                slack.spawn(late(payload))
            else:
                await deliver(payload, attempt)

        def acknowledged(envelope_id):
            if self._sights.is_on("before slack acknowledgement") or self._sights.is_on("after slack acknowledgement"):
                with suppress(StopIteration):
                    sent = next(each for each in reversed(slack.sockets.sent) if each["envelope_id"] == envelope_id)
                    if "bot_id" not in json.dumps(sent):
                        if self._sights.passing("before slack acknowledgement"):
                            return
                        self._sights.passing("after slack acknowledgement")
            acknowledge(envelope_id)

        slack.courier.deliver, slack.sockets.acknowledge = in_any_order, acknowledged

    def _watch_telegram(self, telegram):
        get = telegram.updates.get

        async def confirming(request, offset, limit, timeout):
            if offset:
                self._sights.passing("after telegram acknowledgement")
            return await get(request, offset, limit, timeout)

        telegram.updates.get = confirming
