"""What surrounds every tool call. `CHAIN` has the links, outermost first."""

import asyncio
from dataclasses import dataclass, replace

import structlog

from core.agent import excerpts, goal_keeping, loops
from core.agent.chain import Next, chain
from core.agent.job import Job
from core.agent.journal import Call
from core.gateway import receipts
from core.models import tokens
from core.policy import secrets
from core.provenance.recording import recorded
from core.telemetry import observing
from core.tools.dispatch import Mistake
from core.tools.effects import Blocked, Effect, Planned, Private
from core.tools.tool import Invocation, Tool, ToolError, ToolResult
from sandbox.folders import FolderError
from sandbox.pool import SandboxError
from skills.library import SkillError
from storage.records import LeaseLost, StorageUnavailable

log = structlog.get_logger()

OUTCOME_UNKNOWN = (
    "Hartline was restarted while this call was running, so its outcome is unknown: it may have done all, part or "
    "none of its work. Check before you repeat anything that must not happen twice."
)
ASK_AN_ADMIN = (
    "Do not try to get round that. If you need it, say so and end your turn: unless an admin has denied it, they "
    "get a card to allow it, and you then go on."
)


@dataclass(frozen=True)
class Request:
    job: Job
    call: Call
    invocation: Invocation
    tool: str = "unknown"
    """The one that the gate has let through. The call's own name is whatever the model wrote."""


Proceed = Next[Request, ToolResult]


async def pass_the_gate_once(request: Request, proceed: Proceed) -> ToolResult:
    """Journal the call as started, with the policy's leave, then as finished. One with side effects is never started
    twice, and one that is held back is started and finished at once.
    """
    job, call, journal = request.job, request.call, request.job.journal
    is_repeatable, intent = request.invocation.repeatable, None
    interrupted = request.invocation.interrupted() if isinstance(request.invocation, Tool) else None
    try:
        intent = await request.invocation.intent()
        if isinstance(request.invocation, Tool):
            intent = replace(intent, concerns=await request.invocation.concerns(job.bench))
    except ToolError as error:
        intent = intent and replace(intent, objection=str(error))
        request = replace(request, invocation=Mistake(str(error)))
    async with journal.transaction() as work:
        is_new, gate = await journal.start(work, call), job.shared.gate
        if is_new and intent and (held := await gate.held(work, intent, call.approval_id, is_lead=journal.is_lead)):
            await journal.finish(work, call, held := _with_loop_warning(request, held), tokens.roughly(held.text))
            return held
    request = replace(request, tool=intent.tool) if intent else request
    unknown = ToolResult(OUTCOME_UNKNOWN, effects=(interrupted,) if interrupted else ())
    result = await proceed(request) if is_new or is_repeatable else unknown
    if intent and intent.is_private:
        result = replace(result, effects=(*result.effects, Private()))
    count = await asyncio.to_thread(tokens.count, result.text)
    async with journal.transaction(forgive=is_new or is_repeatable) as work:
        await journal.finish(work, call, result, count)
        await receipts.record(work, journal, result.effects)
    return result


async def show_step(request: Request, proceed: Proceed) -> ToolResult:
    watcher = request.job.watcher
    if description := request.invocation.describe():
        watcher.step(description)
    result = await proceed(request)
    for effect in result.effects:
        if isinstance(effect, Planned):
            watcher.plan(effect.todos)
    return result


async def save_long_result(request: Request, proceed: Proceed) -> ToolResult:
    result, bench = await proceed(request), request.job.bench
    if not result.saved and len(result.text) * 4 <= bench.result_tokens:
        return result
    text = await asyncio.to_thread(excerpts.excerpt, result.text, bench.result_tokens, bench, result.saved)
    return replace(result, text=text)


async def hide_secrets(request: Request, proceed: Proceed) -> ToolResult:
    """Before a long result is saved, or cut in the middle of one."""
    result = await proceed(request)
    return replace(result, text=secrets.scrubbed(result.text))


async def warn_of_loops(request: Request, proceed: Proceed) -> ToolResult:
    return _with_loop_warning(request, await proceed(request))


def _with_loop_warning(request: Request, result: ToolResult) -> ToolResult:
    fingerprint = loops.fingerprint(request.call, result.text)
    count = loops.repeats(request.job.journal, fingerprint)
    warning = loops.WARNING.format(count=count, most=loops.STOP_AT) if count >= loops.WARN_AT else ""
    return replace(result, text=result.text + warning, effects=(*result.effects, fingerprint))


async def keep_goal(request: Request, proceed: Proceed) -> ToolResult:
    return await goal_keeping.kept(request.job, await proceed(request))


async def record_files(request: Request, proceed: Proceed) -> ToolResult:
    journal, bench = request.job.journal, request.job.bench
    return await recorded(journal.run, journal.database, bench, request.invocation, lambda: proceed(request))


async def tell_the_news(request: Request, proceed: Proceed) -> ToolResult:
    """A program seldom says which host it was refused, and nobody hears of a stray process that was stopped."""
    result, bench = await proceed(request), request.job.bench
    news = bench.sandbox.take_news()
    effects: list[Effect] = [Blocked(each.host) for each in news if each.host]
    advice = [ASK_AN_ADMIN] * bool(effects)
    if bench.is_private and bench.sandboxes.live(bench.thread_id):
        effects.append(Private())
    text = "\n".join([result.text, *(f"[{line}]" for line in [*(each.text for each in news), *advice])])
    return replace(result, text=text, effects=(*result.effects, *effects))


async def report_errors(request: Request, proceed: Proceed) -> ToolResult:
    """A tool that fails is the model's to work round."""
    try:
        return await proceed(request)
    except (ToolError, FolderError, SandboxError, SkillError) as error:
        return ToolResult(f"Error: {error}")
    except (LeaseLost, StorageUnavailable):
        raise
    except Exception:
        log.exception("A tool failed", tool=request.call.name)
        return ToolResult("Error: the tool failed unexpectedly. The operator's log has the details.")


async def _invoke(request: Request) -> ToolResult:
    with observing.tool(request.tool):
        return await request.invocation.run(request.job.bench)


CHAIN = (
    pass_the_gate_once,
    show_step,
    save_long_result,
    hide_secrets,
    warn_of_loops,
    keep_goal,
    tell_the_news,
    record_files,
    report_errors,
)
call_tool = chain(CHAIN, _invoke)
