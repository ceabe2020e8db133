"""Staying within a platform's rates, with answers ahead of progress."""

import math
from collections import deque
from collections.abc import Sequence

from core.adapter import Rate
from storage.database import Clock

PROGRESS_SHARE = 0.6
"""Progress stops at this share of a rate, so that the rest is always there for answers."""
CLOSING_SHARE = 0.8
"""The same for a card's last state, and other tidying up."""
MARGIN_SECONDS = 0.1
"""The platform counts a call when it arrives, a little after we do."""


class Pacer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._expiries: dict[Rate, deque[float]] = {}
        self._pauses: dict[str, float] = {}

    def wait(self, channel: str, rates: Sequence[Rate], share: float = 1.0, *, evenly: bool = False) -> float:
        """Seconds until such a call may be made, within that share of the rates. Zero or less means now.

        `evenly` allows a small burst and spreads the rest, so that cards do not all freeze for most of a minute.
        """
        now, free_at = self._clock(), self._pauses.get(channel, 0.0)
        for rate in rates:
            allowed, expiries = math.ceil(rate.calls * share), self._expiries.get(rate) or deque()
            if len(expiries) >= allowed:
                free_at = max(free_at, expiries[-allowed])
            if evenly and len(expiries) > allowed // 4 and expiries[-1 - allowed // 4] > now:
                free_at = max(free_at, expiries[-1] - rate.seconds - MARGIN_SECONDS + rate.seconds / allowed)
        return free_at - now

    def spend(self, rates: Sequence[Rate]) -> None:
        for rate in rates:
            expiries = self._expiries.setdefault(rate, deque(maxlen=rate.calls))
            expiries.append(self._clock() + rate.seconds + MARGIN_SECONDS)

    def pause(self, channel: str, seconds: float) -> None:
        self._pauses[channel] = max(self._pauses.get(channel, 0.0), self._clock() + seconds)

    def forget_the_past(self) -> None:
        now = self._clock()
        self._expiries = {rate: expiries for rate, expiries in self._expiries.items() if expiries[-1] > now}
        self._pauses = {channel: until for channel, until in self._pauses.items() if until > now}
