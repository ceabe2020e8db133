"""No check may hang the others, or end them with an error of its own."""

import asyncio
from collections.abc import Awaitable, Sequence

from core.checkup import Finding
from core.wording import duration, one_line

SECONDS = 30


async def limited(
    check: str, job: Awaitable[Sequence[Finding]], seconds: float = SECONDS, remedy: str = ""
) -> Sequence[Finding]:
    """`remedy` says where to look if the job gives no verdict."""
    remedy = remedy or "Try again when the machine is less busy."
    try:
        async with asyncio.timeout(seconds):
            return await job
    except TimeoutError:
        return [Finding(check, "failure", f"There was no answer within {duration(seconds)}.", remedy)]
    except Exception as error:  # noqa: BLE001 - Whatever answers at a wrong address can break an SDK in any way.
        return [Finding(check, "failure", f"The check broke off: {one_line(repr(error), 200)}", remedy)]
