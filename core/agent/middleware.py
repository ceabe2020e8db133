"""What surrounds every model call and every tool call: two ordered chains of plain functions."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import structlog

from core.agent.context import RunContext, RunFailed
from core.agent.journal import Call
from core.models.errors import Empty, Overflow, TryAgain
from core.tools.effects import Planned
from core.tools.files import PresentFiles
from core.tools.tool import Invocation, ToolError, ToolResult
from core.wording import clip
from sandbox.folders import FolderError
from sandbox.pool import SandboxError
from storage.records import Json

log = structlog.get_logger()

In = TypeVar("In")
Out = TypeVar("Out")
Next = Callable[[In], Awaitable[Out]]

RETRY_WAITS = (0.5, 2.0, 6.0)
RESULT_CHARACTERS = 12_000
OUTCOME_UNKNOWN = (
    "Hartline was restarted while this call was running, so its outcome is unknown: it may have done all, part or "
    "none of its work. Check before you repeat anything that must not happen twice."
)


@dataclass(frozen=True)
class ModelRequest:
    context: RunContext
    window: int
    max_turns: int


@dataclass(frozen=True)
class ToolRequest:
    context: RunContext
    call: Call
    invocation: Invocation


def chain(links: Sequence[Callable[[In, Next[In, Out]], Awaitable[Out]]], last: Next[In, Out]) -> Next[In, Out]:
    """Join the links, outermost first."""
    if not links:
        return last
    return partial(_through, links[0], chain(links[1:], last))


def _through(link: Callable[[In, Next[In, Out]], Awaitable[Out]], rest: Next[In, Out], request: In) -> Awaitable[Out]:
    return link(request, rest)


async def limit_turns(request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
    if request.context.journal.step >= request.max_turns:
        raise RunFailed(
            f"I stopped at my limit of {request.max_turns} turns for one request. Tell me to go on if I should."
        )
    return await proceed(request)


async def read_new_messages(request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
    await request.context.read_inbox()
    return await proceed(request)


async def record_reply(request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
    """Journal the reply, with an id for each call that no other has. Some servers number them from 0 every time."""
    journal = request.context.journal
    reply = await proceed(request)
    taken = {call["id"] for entry in journal.entries for call in entry.message.get("tool_calls", ())}
    for call in reply.get("tool_calls", ()):
        if not call.get("id") or call["id"] in taken:
            call["id"] = f"call_{secrets.token_hex(8)}"
        taken.add(call["id"])
    await journal.record_reply(reply)
    return reply


async def shrink_on_overflow(request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
    """The window may be smaller than we were told, and a long thread must not become unusable for that."""
    for share in (1, 2):
        try:
            return await proceed(replace(request, window=request.window // share))
        except Overflow:
            log.warning("The model's window is smaller than assumed. Set HARTLINE_MODEL_CONTEXT_TOKENS")
    return await proceed(replace(request, window=0))


async def retry(request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
    for wait in RETRY_WAITS:
        try:
            return await proceed(request)
        except TryAgain:
            await asyncio.sleep(wait)
    return await proceed(request)


async def accept_earlier_answer(request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
    """Some models answer in the reply that presents their files, and then have nothing to add."""
    try:
        return await proceed(request)
    except Empty:
        journal = request.context.journal
        tools = {call["function"]["name"] for call in journal.reply.get("tool_calls", ())}
        text = journal.reply.get("content") or ""
        if tools != {PresentFiles.name} or not text.strip() or journal.entries[-1].message["role"] != "tool":
            raise
        return {"role": "assistant", "content": text}


async def at_most_once(request: ToolRequest, proceed: Next[ToolRequest, ToolResult]) -> ToolResult:
    """Journal the call as started, then as finished. One with side effects is never started twice."""
    journal = request.context.journal
    run_it = await journal.start(request.call) or request.invocation.repeatable
    result = await proceed(request) if run_it else ToolResult(OUTCOME_UNKNOWN)
    await journal.finish(request.call, result, ran=run_it)
    return result


async def show_step(request: ToolRequest, proceed: Next[ToolRequest, ToolResult]) -> ToolResult:
    watcher = request.context.watcher
    if description := request.invocation.describe():
        watcher.step(description)
    result = await proceed(request)
    for effect in result.effects:
        if isinstance(effect, Planned):
            watcher.plan(effect.todos)
    return result


async def clip_result(request: ToolRequest, proceed: Next[ToolRequest, ToolResult]) -> ToolResult:
    result = await proceed(request)
    return replace(result, text=clip(result.text, RESULT_CHARACTERS))


async def report_errors(request: ToolRequest, proceed: Next[ToolRequest, ToolResult]) -> ToolResult:
    """A tool that fails is the model's to work round."""
    try:
        return await proceed(request)
    except (ToolError, FolderError, SandboxError) as error:
        return ToolResult(f"Error: {error}")
    except Exception:
        log.exception("A tool failed", tool=request.call.name)
        return ToolResult("Error: the tool failed unexpectedly. The operator's log has the details.")


MODEL_CHAIN = (limit_turns, read_new_messages, record_reply, shrink_on_overflow, retry, accept_earlier_answer)
TOOL_CHAIN = (at_most_once, show_step, clip_result, report_errors)
