"""Bringing a decision into the run that it has started."""

import json
import secrets
from collections.abc import Sequence

from core.agent.job import note
from core.agent.journal import Journal
from core.gateway.said import Said
from core.policy import budgets
from core.tools.effects import Approved, Aside, Effect, Resumed
from storage.database import Work
from storage.records import Amount


async def resume(work: Work, journal: Journal, decisions: Sequence[Said]) -> None:
    """Approved calls are written as the model's next reply, so they are made first, and once, as any others are."""
    approved = []
    for decision in decisions:
        if not (approval := await work.approvals.get(decision.approval or 0)):
            continue
        if approval.is_budget:
            advice = "Go on with the work from where it stopped."
            if approval.details["account"][0].startswith("run:"):
                await work.spending.lock()
                await work.spending.raise_to(budgets.run_account(journal.run.id), Amount(**approval.details["limit"]))
        elif approval.state == "approved":
            advice = "That call is made now, as it was shown. Then go on with the work."
            approved.append(approval)
        else:
            advice = "The call was not made. Do not try to do the same in another way: say what is left undone."
        meaning: list[Effect] = [Aside(), *[Resumed()] * approval.details["has_goal"]]
        await journal.append(work, note(f"{decision.text}. {advice}"), meaning)
    if approved:
        functions = [{"name": each.subject, "arguments": json.dumps(each.details["arguments"])} for each in approved]
        calls = [{"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": each} for each in functions]
        reply = {"role": "assistant", "content": None, "tool_calls": calls}
        await journal.append(work, reply, [Approved(tuple(each.id for each in approved))])
