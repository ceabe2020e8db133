"""Edits and deletions of messages that are in the inbox."""

import secrets
from dataclasses import replace

from core.gateway import said
from core.gateway.said import Said
from core.gateway.stopping import stop_run
from core.messages import Incoming
from core.policy import deciding
from storage.database import Work
from storage.records import InboxRow

_UNREAD = ("pending", "taken", "overheard")


async def revise(work: Work, message: Incoming, conversation_id: int, *, mentions: bool) -> None:
    """What is unread is replaced. Of what was read, the model hears the new text at its next step, whenever that is."""
    await work.conversations.lock(conversation_id)
    where = message.conversation
    first, *copies = await work.inbox.family(where.platform, where.account, message.key, lock=True)
    if first.state in ("obeyed", "refused", "withdrawn"):
        return
    before = said.load(first)
    if first.state in ("overheard", "noted") and mentions and not before.addressed:
        await work.inbox.rewrite(first, "pending", replace(_edited(first, message), addressed=True).payload)
        await work.inbox.set_people([first], [said.author(message)])
        await said.audit(work, message)
        return
    for row in (first, *copies):
        await work.inbox.rewrite(row, row.state, _edited(row, message).payload)
    unread = any(row.state in _UNREAD for row in (first, *copies))
    if not unread and message.text != before.text and not message.sender.is_bot:
        edit = replace(message, key=f"{message.key}#{secrets.token_hex(8)}", sent_at=work.now, linger=0)
        words = Said(before.name, message.text, remark="correcting their message" if first.state == "read" else "")
        await said.store(work, edit, conversation_id, "overheard", words, message.key)
        await work.lessons.owe(conversation_id)


def _edited(row: InboxRow, message: Incoming) -> Said:
    return replace(said.load(row), text=message.text, attachments=message.attachments)


async def withdraw(work: Work, platform: str, account: str, key: str, conversation_id: int) -> None:
    """Forget the message and its facts, and stop a run that has nothing else to answer. A transcript keeps it."""
    await work.conversations.lock(conversation_id)
    run = await work.runs.latest(conversation_id, lock=True)
    rows = await work.inbox.family(platform, account, key, lock=True)
    for row in rows:
        if row.state not in ("obeyed", "refused"):
            await work.inbox.rewrite(row, "withdrawn", {})
    await work.facts.remove_said_in([row.id for row in rows])
    for run_id in {row.run_id for row in rows if row.run_id}:
        if not await work.inbox.requests_of(run_id):
            await deciding.withdraw_all(work, run_id)
            if run and run.id == run_id:
                await stop_run(work, run)
