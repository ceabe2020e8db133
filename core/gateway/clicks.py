"""What a click on one of our buttons does."""

from core.adapter import Adapter
from core.current import Current
from core.gateway import parts, said
from core.gateway.said import Said
from core.gateway.stopping import NOT_A_GUESTS, may_stop, stop
from core.markdown import literal
from core.messages import Click, Conversation, Incoming
from core.policy import deciding, rules
from core.policy.access import is_admitted, person
from core.policy.cards import ALWAYS, APPROVE, DENY
from core.policy.turning_away import NOT_ALLOWED
from core.schedules.chat import Counter
from core.schedules.draft import Refusal
from core.wording import one_line
from storage.database import Work
from storage.records import OutboxRow


async def act_on(work: Work, adapter: Adapter, click: Click, current: Current, schedules: Counter) -> str:
    """Returns a line for the one who clicked."""
    access, who = await current.access_in(work), person(adapter.platform, click.sender, click.places)
    if not is_admitted(role := access.standing(who)):
        await work.audit.add(who[0], "refused", "a click", reason="they have no role here")
        return NOT_ALLOWED.format(click.sender.id)
    key, _, button = click.action.partition(":")
    row = await work.outbox.find(adapter.platform, key) if key.isalnum() else None
    if row and click.key and not await _is_new(work, row, click):
        return "That click has already been counted."
    if row and row.kind == "panel" and "approval" in row.payload and button in (APPROVE, DENY, ALWAYS):
        try:
            return await deciding.decide(work, access, row.payload["approval"], button, who, click.sender.name)
        except Refusal as refusal:
            return str(refusal)
    command = {"card": "stop", "panel": "schedule"}.get(row.kind) if row else None
    if command and not rules.matches(command, current.settings().rights(role).commands):
        await work.audit.add(who[0], "refused", "a click", reason=f"the role {role} has no command {command}")
        return f"That button is not for the role {role}. Nothing was changed."
    if row:
        await work.conversations.lock(row.conversation_id)
    if row and row.kind == "card" and button == parts.STOP:
        run = await work.runs.latest(row.conversation_id)
        if not run or run.id != row.run_id or run.finished_at is not None:
            return "That has already ended."
        if not await may_stop(work, access, who, row.conversation_id):
            await work.audit.add(who[0], "refused", "the Stop button", run_id=run.id, reason=NOT_A_GUESTS)
            return NOT_A_GUESTS
        await stop(work, row.conversation_id, click.sender.name)
        await work.audit.add(who[0], "commanded", "the Stop button", run_id=run.id)
        return "Stopped."
    if row and row.kind == "panel" and "approval" not in row.payload:
        return await schedules.click(work, adapter, row, click, button)
    if row and row.kind in ("question", "answered"):
        choices = {str(index): choice for index, choice in enumerate(row.payload["choices"])}
        if button in choices:
            return await _choose(work, adapter, row, click, choices[button])
    return "That button no longer works. Write to me instead."


async def _is_new(work: Work, row: OutboxRow, click: Click) -> bool:
    """Only its identity is kept, as for a command."""
    where = Conversation(*(await work.conversations.get(row.conversation_id)).address)
    return await said.store(
        work,
        Incoming(f"clicked:{click.key}", where, "", click.sender, "", work.now, True),
        row.conversation_id,
        "obeyed",
        None,
    )


async def _choose(work: Work, adapter: Adapter, row: OutboxRow, click: Click, choice: str) -> str:
    """The first click counts as that person's reply, and the question then shows it."""
    chosen = literal(f"✓ {choice} ({one_line(click.sender.name, 40)})")
    rendered = parts.notice(adapter, f"{row.payload['markdown']}\n\n{chosen}") if row.payload["markdown"] else []
    if not await work.outbox.answer_question(row, row.payload | (rendered[0][1] if len(rendered) == 1 else {})):
        return "That question has already been answered."
    conversation = await work.conversations.get(row.conversation_id)
    where = Conversation(*conversation.address)
    reply = Incoming(f"click:{row.key}", where, row.reply_to, click.sender, choice, work.now, True, places=click.places)
    await said.store(
        work, reply, conversation.id, "pending", Said(click.sender.name, choice, remark="chosen with a button")
    )
    await work.conversations.touch(conversation.id)
    return f"You chose: {one_line(choice, 150)}"
