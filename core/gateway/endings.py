"""How a run has ended, and what people are told of that in our own words."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from core.agent.failures import RunFailed
from core.agent.journal import Journal, Result
from core.cards import Card
from core.gateway import receipts
from core.goals import notices
from core.tools.effects import GoalSet, Presented, Warned
from storage.records import LeaseLost, Run, StorageUnavailable

log = structlog.get_logger()

MAX_CRASHES = 8
MOST_WARNINGS = 3
LAST_STEPS = 5

Outcome = Result | RunFailed
Returned = TypeVar("Returned")


async def guarded(run: Run, work: Callable[[], Awaitable[Returned]]) -> Returned | RunFailed:
    """The work's result, or why there is none."""
    if run.crashes >= MAX_CRASHES:
        return RunFailed(
            f"I was interrupted {run.crashes} times at the same point of this work, so I have given it up."
        )
    try:
        return await work()
    except RunFailed as failure:
        return failure
    except (LeaseLost, StorageUnavailable):
        raise
    except Exception:
        log.exception("The run failed")
        return RunFailed(f"Something went wrong on my side. The log has the details, as run {run.id}.")


def is_unmet(journal: Journal) -> bool:
    return journal.checked is not None and any(check.state == "unmet" for check in journal.checked.checks)


def verdict(journal: Journal, outcome: Outcome) -> str:
    """How the work stands against its goal and its data, unless all is well."""
    return "\n\n".join(filter(None, [_against_goal(journal, outcome), *receipts.doubts(journal)]))


def _against_goal(journal: Journal, outcome: Outcome) -> str:
    if not journal.goal:
        return ""
    if journal.checked and journal.checked.final:
        is_changed = any(isinstance(effect, GoalSet) for effect in journal.effects)
        return notices.for_people(journal.checked.checks, journal.goal.dropped if is_changed else ())
    return notices.UNCHECKED if isinstance(outcome, RunFailed) else ""


def so_far(card: Card) -> str:
    """What a run that was stopped at a budget has got done, in plain text."""
    lines = [todo.line for todo in card.plan] or [f"↳ {step}" for step in card.steps[-LAST_STEPS:]]
    if not lines:
        return ""
    return "\n".join(["", "So far:", *lines, "Its files are kept. To see them, write: !files"])


def problems(journal: Journal) -> list[str]:
    """What people are told in our words, since the model may not mention it."""
    warned = [effect.text for effect in journal.effects if isinstance(effect, Warned)]
    more = [f"{len(warned) - MOST_WARNINGS} more did not finish either."] * (len(warned) > MOST_WARNINGS)
    # A file that an earlier call could not present has been mended or replaced since.
    presented = [effect for effect in journal.effects if isinstance(effect, Presented)]
    return [*warned[:MOST_WARNINGS], *more, *(presented[-1].problems if presented else ())]
