"""Keeping the agent to its goal. It may add to one. Only the requester's own words can take anything away."""

from dataclasses import replace

from core.agent import reviewing
from core.agent.job import Job
from core.attachments.listing import without_excerpts
from core.cards import Check
from core.goals.goal import Goal
from core.goals.pursuit import Pursuit
from core.tools import effects
from core.tools.effects import From, GoalSet, Presented, Silent
from core.tools.tool import ToolResult


async def kept(job: Job, result: ToolResult) -> ToolResult:
    """A tool's result, once the goal has had its say."""
    journal = job.journal
    # A schedule's goal is set before anyone knows whether there will be anything to report.
    binding = (Presented,) if journal.run.is_scheduled else (GoalSet, Presented)
    match result.effects:
        case (GoalSet(goal), *_):
            return await _set(job, replace(goal, requester=journal.run.principal), result)
        case (Silent(), *_) if journal.goal and any(isinstance(each, binding) for each in journal.effects):
            return ToolResult("Error: the goal is still open, so you cannot stay silent. Go on with the work.")
        case _:
            return result


def show(job: Job) -> None:
    """Put the goal on the card, with its requirements still to be checked."""
    if goal := job.journal.goal:
        job.watcher.goal(goal.objective, tuple(map(Check, goal.requirements)))


async def _set(job: Job, goal: Goal, result: ToolResult) -> ToolResult:
    if not (pursuit := job.journal.pursuit) or not pursuit.binds(goal):
        return replace(result, effects=(GoalSet(goal),))
    earlier = pursuit.goal
    lost, words = earlier.lost_in(goal), await requesters_words(job, pursuit)
    wanted = await reviewing.still_wanted(job, words, lost) if lost and words else lost
    if lost and not wanted:
        changed = replace(goal, requester=earlier.requester, dropped=(*earlier.dropped, *lost))
        return replace(result, effects=(GoalSet(changed, amends=True),))
    both = earlier.along_with(goal)
    if words and not lost:
        both = replace(both, objective=goal.objective)
    refusal = (
        f"Nothing was taken out, because the requester has not let go of: {'; '.join(wanted)}. "
        "Set the goal again with those, word for word, or ask the requester.\n"
    )
    return ToolResult(refusal * bool(lost) + both.text, effects=(GoalSet(both, amends=True),))


async def requesters_words(job: Job, pursuit: Pursuit) -> list[str]:
    """What they have written since the goal was set, without what their files say."""
    async with job.journal.database.read() as work:
        entries = await work.transcript.everything(job.journal.run.thread_id, after=pursuit.since)
    theirs = (entry for entry in entries if From(pursuit.goal.requester) in effects.load(entry.effects))
    return [without_excerpts(entry.message["content"]) for entry in theirs]
