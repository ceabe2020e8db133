"""Ending a run from outside. Its worker learns of it as a lost lease, so it works from any process."""

from dataclasses import asdict, replace

from core.gateway import parts
from core.policy import budgets, deciding
from core.policy.access import Access
from core.wording import one_line
from storage.database import Work
from storage.records import Person, RunState

NOT_A_GUESTS = "A guest cannot stop or clear what a member has asked for."


async def stop(work: Work, conversation_id: int, by: str = "") -> bool:
    """Stop the conversation's run, the messages that wait behind it, and what it has asked. False if there was none."""
    await work.conversations.lock(conversation_id)
    run = await work.runs.latest(conversation_id)
    stopped = run is not None and await stop_run(work, run, by)
    waiting = await work.runs.cancel_waiting(conversation_id, run.id if run and stopped else None)
    for approval in (approvals := await work.approvals.shown_in(conversation_id)):
        await deciding.close(work, approval, "cancelled", deciding.WITHDRAWN)
    return await work.outbox.close_questions(conversation_id) or stopped or bool(waiting or approvals)


async def may_stop(work: Work, access: Access, who: Person, conversation_id: int, cleared: str | None = None) -> bool:
    """A guest may not end, or clear away, what a member has asked for. `cleared` is the thread that would go."""
    if access.standing(who) != "guest":
        return True
    run = await work.runs.latest(conversation_id)
    people = [*(await work.inbox.people_of(run.id) if run else ()), *await work.inbox.people_waiting(conversation_id)]
    people += [each for approval in await work.approvals.shown_in(conversation_id) for each in approval.people]
    people += await work.inbox.people_in(cleared) if cleared else []
    return all(each[0] == who[0] or access.standing(each) not in ("member", "admin") for each in people)


async def stop_run(work: Work, run: RunState, by: str = "") -> bool:
    if not await work.runs.stop(run.id):
        return False
    await work.outbox.discard_preview(run.id)
    if stored := await work.outbox.card(run.id):
        seconds = max(0, round(work.now - run.created_at))
        card = replace(parts.card(stored), status="stopped", seconds=seconds, stopped_by=one_line(by, 40))
        await work.outbox.revise_card(run.id, asdict(replace(card, cost=await budgets.cost_of(work, run.id))))
    return True
