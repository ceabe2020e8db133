"""What a scheduled run is told besides its goal. Its size does not depend on how often the schedule has run."""

from core.goals.goal import Goal
from core.schedules.belongings import KEPT
from core.schedules.terms import Carried, Terms
from core.wording import clip, one_line

RESULT_CHARACTERS = 1500
CHECK_CHARACTERS = 2000


def goal_of(terms: Terms, owner: str) -> Goal:
    return Goal(one_line(terms.goal, 400), min_charts=terms.min_charts, criteria=terms.criteria, requester=owner)


def briefing(terms: Terms, goal: Goal, carried: Carried, due: float, now: float, printed: str | None) -> str:
    shown, names = terms.timing.shown, ", ".join(file.name for file in carried.folder)
    sections = [
        f"That request is on a schedule: {terms.timing.words}. This is its run for {shown(due)}, and it is now "
        f"{shown(now)} there. Count “today” and “yesterday” from the time that the run is for.",
        f"{KEPT} lasts from run to run, and nothing else does. It holds: {one_line(names, 400) or 'nothing yet'}",
    ]
    if goal.requirements:
        sections.append(goal.text)
    if carried.result:
        sections.append(f"The last result, for {shown(carried.result_at)}, was:\n{_quoted(carried.result)}")
    if printed is not None:
        sections.append(f"The schedule's check command has just printed:\n{_quoted(clip(printed, CHECK_CHARACTERS))}")
    return "\n\n".join(sections)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
