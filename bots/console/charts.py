"""The geometry of what pages draw. Widths are percentages, so that a narrow screen does not shrink the labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from bots.api.run_shapes import AgentRun, Step


@dataclass(frozen=True)
class Span:
    """The stretch of a run that one page of its steps covers, in seconds from the run's start."""

    run: AgentRun
    first: float
    last: float

    @classmethod
    def of(cls, run: AgentRun, steps: Sequence[Step], now: datetime) -> Self:
        starts = [(step.started_at - run.started_at).total_seconds() for step in steps]
        ends = [start + (step.seconds or 0) for start, step in zip(starts, steps, strict=True)]
        if run.seconds is None and any(step.seconds is None for step in steps):
            ends.append((now - run.started_at).total_seconds())
        first = min(starts, default=0)
        return cls(run, first, max([*ends, first + 0.001]))

    def bar(self, step: Step) -> tuple[float, float]:
        """Its left edge and its width. A call that a run's end cut short has no known length."""
        start = (step.started_at - self.run.started_at).total_seconds()
        is_going = step.seconds is None and self.run.seconds is None
        scale = 100 / (self.last - self.first)
        width = max((self.last - start if is_going else step.seconds or 0) * scale, 1)
        return round(min((start - self.first) * scale, 100 - width), 2), round(width, 2)


def ticks(highest: float, least_step: float) -> list[float]:
    """Round values for an axis, from zero to at least the highest."""
    rough = max(highest / 4, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
    return [number * step for number in range(max(math.ceil(highest / step), 1) + 1)]
