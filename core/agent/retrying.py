"""Making a model call again after a failure that may pass."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from core.models.errors import TryAgain, Unusable

Out = TypeVar("Out")

WAITS = (1.0, 4.0, 15.0, 40.0)
LONGEST_WAIT = 120.0
"""A provider that asks for more has, for this run, failed."""
IMPATIENT_WAIT = 10.0
UNUSABLE_REPLIES = 3
"""Each is paid for, and waiting does not help."""


async def with_retries(attempt: Callable[[str], Awaitable[Out]], *, patient: bool) -> Out:
    """`attempt` is given advice for the model, if there is any. With another way left, one is not `patient`."""
    advice, unusable = "", 0
    for wait in WAITS if patient else WAITS[:1]:
        try:
            return await attempt(advice)
        except Unusable as failure:
            advice, unusable = failure.advice, unusable + 1
            if unusable == UNUSABLE_REPLIES:
                raise
        except TryAgain as failure:
            if (failure.seconds or 0) > (LONGEST_WAIT if patient else IMPATIENT_WAIT):
                raise
            # A dozen sub-agents that were refused together should not come back together.
            await asyncio.sleep((failure.seconds or wait) * random.uniform(1, 1.25))
    return await attempt(advice)
