"""The `status` and `retry` commands, which are about a conversation's last run."""

from dataclasses import replace

from core.cards import Card
from core.gateway import parts, said
from core.markdown import literal
from core.messages import Incoming
from core.policy import resuming
from core.policy.access import is_webhook
from core.policy.matters import Reach, matter_of
from core.wording import duration
from storage.database import Work
from storage.records import ConversationRow

_ENDINGS = {"done": "was done", "stopped": "was stopped", "failed": "failed"}


async def status(work: Work, conversation: ConversationRow) -> str:
    run, waiting = await work.runs.latest(conversation.id), len(await work.inbox.waiting(conversation.id))
    if run and run.finished_at is None:
        stored = await work.outbox.card(run.id)
        card = replace(parts.card(stored) if stored else Card("working", 0), seconds=round(work.now - run.created_at))
        unread = [f"{waiting} more message{'s' * (waiting != 1)} will reach me at my next step."] * bool(waiting)
        return literal("\n".join([f"I have been working for {card.elapsed}.", *card.lines, *unread]))
    if waiting:
        return "Your request is waiting for its turn, behind other work."
    if await work.outbox.is_asking(conversation.id):
        return "I am waiting for an answer to my question."
    shown = await work.approvals.shown_in(conversation.id)
    if approvals := [each for each in shown if not isinstance(matter_of(each).wanted, Reach)]:
        return f"I am waiting for a decision on approval {', '.join(str(each.id) for each in approvals)}."
    if not (run and run.finished_at):
        return "Nothing is running."
    ending = _ENDINGS[await work.runs.last_ending(conversation.id) or "done"]
    ago = work.now - run.finished_at
    when = f"{duration(round(ago) if ago < 60 else ago // 60 * 60)} ago" if ago < 7200 else "some hours ago"
    return f"Nothing is running. The last request {ending} {when}."


async def retry(work: Work, message: Incoming, conversation: ConversationRow) -> str:
    """The model still sees the earlier attempt, so that it does not blindly repeat what that one did."""
    if await work.conversations.busy([conversation.id]):
        return "I am still working. Write `!stop` first."
    if not (rows := await resuming.to_retry(work, await work.inbox.last_requests(conversation.id))):
        return "There is nothing to try again."
    for source, row in {row.source or row.key: row for row in rows}.items():
        again = replace(message, key=f"{message.key}#{row.id}", message_id=row.message_id, sent_at=work.now)
        # A choice is in the model's words, also the second time.
        words = said.load(row)
        words = words if words.remark == "chosen with a button" else replace(words, remark="asked again")
        # A payload is no more to be trusted because a member has asked for a second try.
        webhooks = [each for each in row.people if is_webhook(each[0])]
        await said.store(work, again, conversation.id, "pending", words, source, webhooks)
    await work.conversations.touch(conversation.id)
    return "Trying again."
