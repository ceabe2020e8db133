"""Starting and cancelling runs, through the gateway that the chats use."""

import asyncio
import uuid
from collections.abc import Sequence

from bots.api.langgraph import assistants
from bots.api.langgraph.options import Command, NewRun, Strategy
from bots.api.langgraph.reading import interrupts_in
from bots.api.langgraph.shapes import Interrupt, run_id_of
from bots.http.calls import Call
from bots.http.chats import place_of
from bots.http.errors import Refused
from core.adapter import Receipt
from core.gateway import offerings
from core.gateway.stopping import stop_run
from core.policy import cards, deciding
from core.schedules.draft import Refusal
from core.wording import one_line
from storage.web_runs import UNFINISHED, WebRun
from storage.web_threads import WebThread


async def start(call: Call, thread_id: str | None, order: NewRun) -> WebRun:
    """A client that goes meanwhile does not leave it half done."""
    assistants.check(order.assistant_id)
    model = _model(call, order)
    if order.command and not thread_id:
        raise Refused(422, "command.resume needs the thread that asked.")
    if not thread_id or (order.if_not_exists == "create" and order.input):
        await call.chats.begin(call.caller, thread_id := thread_id or str(uuid.uuid4()), {})
    return await asyncio.shield(_start(call, thread_id, order, model))


async def _start(call: Call, thread_id: str, order: NewRun, model: str | None) -> WebRun:
    details = order.model_dump(include={"metadata", "multitask_strategy", "stream_mode"})
    async with call.chats.lock_of(thread_id):
        thread = await call.chats.own(call.caller, thread_id)
        if order.command:
            async with call.database.read() as work:
                text, decisions = _resumed(order.command, await interrupts_in(work, thread.conversation_id))
        elif order.input:
            text, decisions, details["message_id"] = order.input.text, {}, order.input.messages[-1].id
        await _make_way(call, thread, order.multitask_strategy)
        key = f"approval:{min(decisions)}" if decisions else str(uuid.uuid4())
        refusal = None
        async with call.database.write() as work:
            await work.conversations.lock(thread.conversation_id)
            for index, (number, choice) in enumerate(sorted(decisions.items())):
                access, who = await call.setup.access_in(work), (call.caller.principal,)
                try:
                    await deciding.decide(work, access, number, choice, who, call.caller.name)
                except Refusal as error:
                    # Either all are decided or none is. With none, the audit entry of the refusal can be kept.
                    if index:
                        raise
                    refusal = error
                    break
            else:
                await work.web_runs.note(thread_id, key, details)
                if model or order.input:
                    await work.conversations.choose_model(thread.conversation_id, model)
        if refusal:
            raise refusal
        if not decisions and await call.chats.say(call.caller, thread, text, key, verbatim=True) != Receipt.ACCEPTED:
            raise Refused(429, "You are writing faster than HARTLINE_MAX_MESSAGES_A_MINUTE allows. Wait a minute.")
        call.gateway.signals.everyone()
        async with call.database.read() as work:
            run = await work.web_runs.by_key(thread_id, key)
    if not run:
        raise Refused(409, "The thread was erased meanwhile.")
    return run


def _model(call: Call, order: NewRun) -> str | None:
    if not (word := order.context.model_name or order.config.configurable.model_name):
        return None
    if not (name := offerings.find_model(call.settings, "admin", word)):
        raise Refused(422, f"model_name: There is no model named {one_line(word, 60)}. /api/models lists them.")
    return name


def _resumed(command: Command, interrupts: Sequence[Interrupt]) -> tuple[str, dict[int, str]]:
    """The answer to a question, or else the choice for each approval's number. A lone value is for the newest run's."""
    if not interrupts:
        raise Refused(409, "Nothing in this thread waits for an answer, so there is nothing to resume.")
    by_id, given = {each.id: each.value for each in interrupts}, command.resume
    if not isinstance(given, dict):
        if len(newest := [each.id for each in interrupts if each.number == interrupts[-1].number]) > 1:
            raise Refused(422, f"command.resume: Give an object with a choice for each of {', '.join(newest)}.")
        given = {newest[0]: given}
    decisions = {}
    for name, value in given.items():
        if not (asked := by_id.get(name)):
            raise Refused(409, f"command.resume: {one_line(name, 40)} is not open. These are: {', '.join(by_id)}.")
        if not asked.approval:
            if len(given) > 1 or not isinstance(value, str) or not value.strip():
                raise Refused(422, f"command.resume: {name} takes a text, in a run of its own.")
            return value, {}
        choice = value if isinstance(value, str) else cards.APPROVE if value else cards.DENY
        if choice not in asked.choices:
            raise Refused(422, f"command.resume: {name} takes one of {', '.join(asked.choices)}.")
        decisions[asked.approval] = choice
    return "", decisions


async def _make_way(call: Call, thread: WebThread, strategy: Strategy) -> None:
    if strategy == "enqueue":
        return
    async with call.database.read() as work:
        unfinished = await work.web_runs.newest(thread.id, None, statuses=UNFINISHED)
    if unfinished and strategy == "reject":
        advice = "Wait for it, or set multitask_strategy to interrupt or enqueue."
        raise Refused(409, f"The thread is busy with the run {run_id_of(unfinished[0])}. {advice}")
    for run in unfinished:
        await cancel(call, run)


async def cancel(call: Call, run: WebRun) -> bool:
    """Messages that wait behind it keep their turn. False means that it had ended."""
    request = run.request
    async with call.database.write(urgent=True) as work:
        await work.conversations.lock(request.conversation_id)
        latest, number = await work.runs.latest(request.conversation_id, lock=True), None
        if not await work.web_runs.cancel_pending(request.id):
            number = now.request.run_id if (now := await work.web_runs.get(run.thread_id, request.id)) else None
            if not (latest and latest.id == number and await stop_run(work, latest, call.caller.name)):
                return False
        await work.audit.add(call.caller.principal, "commanded", "cancel", place_of(run.thread_id), number)
    wake(call, run.thread_id)
    return True


def wake(call: Call, thread_id: str) -> None:
    call.gateway.signals.everyone()
    call.gateway.signals.news(thread_id)
