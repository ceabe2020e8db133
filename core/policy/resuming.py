"""Bringing a decision into the run that it has started."""

import json
import secrets
from collections.abc import Sequence

from core.agent.journal import Journal, note
from core.gateway import said
from core.gateway.said import Said
from core.policy import budgets
from core.policy.matters import Raise, Reach, matter_of
from core.tools.effects import Approved, Aside, Commanded, Effect, Resumed
from storage.database import Work
from storage.records import InboxRow, Json


async def resume(work: Work, journal: Journal, decisions: Sequence[Said], commanded: Sequence[Json]) -> None:
    """Approved and commanded calls are written as the model's next reply, so they are made first, and once."""
    approved = {}
    for decision in decisions:
        if not (approval := await work.approvals.get(decision.approval or 0)):
            continue
        matter = matter_of(approval)
        if isinstance(wanted := matter.wanted, Raise):
            advice = "Go on with the work from where it stopped. Start again any sub-task that the budget cut short."
            if wanted.is_a_runs:
                await work.spending.lock()
                await work.spending.raise_to(budgets.run_account(journal.run.id), wanted.limit)
        elif isinstance(wanted, Reach):
            advice = "The sandbox may now connect to it. Go on with whatever that held up."
        elif approval.state == "approved":
            advice = "That call is made now, as it was shown. Then go on with the work."
            approved[approval.id] = {"name": wanted.tool, "arguments": json.dumps(wanted.arguments)}
        else:
            advice = "The call was not made. Do not try to do the same in another way: say what is left undone."
        meaning: list[Effect] = (
            [Aside(), Commanded()] if decision.is_command else [Aside(), *[Resumed()] * matter.has_goal]
        )
        await journal.append(work, note(f"{decision.text}. {advice}"), meaning)
    if functions := [*approved.values(), *commanded]:
        calls = [{"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": each} for each in functions]
        await journal.append(
            work, {"role": "assistant", "content": None, "tool_calls": calls}, [Approved(tuple(approved))]
        )


async def to_retry(work: Work, rows: Sequence[InboxRow]) -> list[InboxRow]:
    """A decision is nobody's request, so the one that led to it stands in, unless its call has yet to be made."""
    found = []
    for row in rows:
        approval = await work.approvals.get(number) if (number := said.load(row).approval) else None
        if not number or (approval and approval.state == "approved"):
            found.append(row)
        elif approval:
            found += await to_retry(work, await work.inbox.requests_of(approval.run_id))
    return found
