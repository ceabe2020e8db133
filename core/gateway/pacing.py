"""Staying within a platform's rates, with answers ahead of progress."""

import math
import secrets
from bisect import bisect, insort
from collections.abc import Callable, Sequence

from core.adapter import Rate
from storage.database import Clock
from storage.relay import Relay

PROGRESS_SHARE = 0.6
"""Progress stops at this share of a rate, so that the rest is always there for answers."""
CLOSING_SHARE = 0.8
"""The same for a card's last state, and other tidying up."""
FLIGHT_SECONDS = 5.0
"""A platform counts a call when it arrives, which is some time before it returns. So we count from its return, or
from this long after its start if it hangs."""


class Pacer:
    """It counts this process's calls. Redis counts those of all, as long as it is there."""

    def __init__(self, clock: Clock, relay: Relay | None = None) -> None:
        self._clock = clock
        self._relay = relay
        self._arrivals: dict[Rate, list[float]] = {}
        """The latest that each call can have arrived, in order."""
        self._pauses: dict[str, float] = {}

    def wait(self, channel: str, rates: Sequence[Rate], share: float = 1.0, *, evenly: bool = False) -> float:
        """Seconds until such a call may be made, within that share of the rates. Zero or less means now.

        `evenly` allows a small burst and spreads the rest, so that cards do not all freeze for most of a minute.
        """
        now, free_at = self._clock(), self._pauses.get(channel, 0.0)
        for rate in rates:
            allowed, arrivals = math.ceil(rate.calls * share), self._arrivals.get(rate, [])
            if len(arrivals) >= allowed:
                free_at = max(free_at, arrivals[-allowed] + rate.seconds)
            if evenly and len(arrivals) > allowed // 4 and arrivals[-1 - allowed // 4] + rate.seconds > now:
                free_at = max(free_at, min(arrivals[-1], now) + rate.seconds / allowed)
        return free_at - now

    async def take(self, channel: str, rates: Sequence[Rate], share: float) -> Callable[[], None] | float:
        """As `spend` if every replica's calls leave room for it, and otherwise the seconds to wait."""
        if (wait := self.wait(channel, rates, share)) > 0:
            return wait
        if not (rates and (relay := self._relay)):
            return self.spend(rates)
        call, now, buckets = secrets.token_hex(8), self._clock(), [_name(rate) for rate in rates]
        allowances = [(_name(rate), math.ceil(rate.calls * share), rate.seconds) for rate in rates]
        wait = await relay.take(call, channel, allowances, now, now + FLIGHT_SECONDS)
        # Redis may have failed to answer, and this process have made other calls meanwhile.
        if (wait := max(wait, self.wait(channel, rates, share))) > 0:
            return wait
        returned_here = self.spend(rates)

        def returned() -> None:
            returned_here()
            relay.arrived(call, buckets, min(self._clock(), now + FLIGHT_SECONDS))

        return returned

    def spend(self, rates: Sequence[Rate]) -> Callable[[], None]:
        """Count a call that starts now. Call the result when it has returned."""
        latest = self._clock() + FLIGHT_SECONDS
        for rate in rates:
            insort(self._arrivals.setdefault(rate, []), latest)

        def returned() -> None:
            for rate in rates:
                if latest in (arrivals := self._arrivals.get(rate, [])):
                    arrivals.remove(latest)
                    insort(arrivals, min(self._clock(), latest))

        return returned

    def pause(self, channel: str, seconds: float) -> None:
        self._pauses[channel] = max(self._pauses.get(channel, 0.0), self._clock() + seconds)
        if self._relay:
            self._relay.pause(channel, self._clock(), seconds)

    def forget_the_past(self) -> None:
        now = self._clock()
        recent = ((rate, times[bisect(times, now - rate.seconds) :]) for rate, times in self._arrivals.items())
        # A call seems to lie ahead once the clock has been put back, and would hold up its channel for that long.
        latest = now + FLIGHT_SECONDS
        self._arrivals = {rate: [min(at, latest) for at in times] for rate, times in recent if times}
        self._pauses = {channel: until for channel, until in self._pauses.items() if until > now}


def _name(rate: Rate) -> str:
    return f"{rate.bucket}:{rate.calls}/{rate.seconds}"
