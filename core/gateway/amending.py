"""Edits and deletions of messages that are in the inbox."""

import secrets
from dataclasses import replace

from core.gateway import said
from core.gateway.stopping import stop_run
from core.messages import Incoming
from storage.database import Work


async def revise(work: Work, message: Incoming, *, mentions: bool) -> None:
    """What is unread is replaced. Of what was read, the model hears the new text at its next step, whenever that is."""
    conversation = message.conversation
    row = await work.inbox.find(conversation.platform, conversation.account, message.key)
    if row is None or row.state in ("obeyed", "refused", "withdrawn"):
        return
    before = said.load(row)
    after = replace(before, text=message.text, attachments=message.attachments)
    if row.state in ("overheard", "noted") and mentions and not before.addressed:
        await work.inbox.rewrite(row, "pending", after.payload)
        return
    await work.inbox.rewrite(row, row.state, after.payload)
    if row.state in ("read", "noted") and after.text != before.text and not message.sender.is_bot:
        edit = replace(message, key=f"{message.key}#{secrets.token_hex(8)}", sent_at=work.now, linger=0)
        await said.store(
            work, edit, row.conversation_id, "overheard", said.Said(before.name, after.text, remark="edited")
        )


async def withdraw(work: Work, platform: str, account: str, key: str) -> None:
    """Forget the message, and stop a run that has nothing else to answer. A transcript that has read it keeps it."""
    row = await work.inbox.find(platform, account, key)
    if row is None or row.state in ("obeyed", "refused"):
        return
    await work.inbox.rewrite(row, "withdrawn", {})
    run = await work.runs.latest(row.conversation_id)
    if run and run.id == row.run_id and not await work.inbox.requests_of(run.id):
        await stop_run(work, run)
