"""What surrounds every tool call. `CHAIN` has the links, outermost first."""

import asyncio
from dataclasses import dataclass, replace

import structlog

from core.agent import excerpts, goal_keeping, loops
from core.agent.chain import Next, chain
from core.agent.job import Job
from core.agent.journal import Call
from core.models import tokens
from core.provenance.recording import recorded
from core.tools.effects import Planned
from core.tools.tool import Invocation, ToolError, ToolResult
from sandbox.folders import FolderError
from sandbox.pool import SandboxError
from skills.library import SkillError
from storage.records import LeaseLost, StorageUnavailable

log = structlog.get_logger()

OUTCOME_UNKNOWN = (
    "Hartline was restarted while this call was running, so its outcome is unknown: it may have done all, part or "
    "none of its work. Check before you repeat anything that must not happen twice."
)


@dataclass(frozen=True)
class Request:
    job: Job
    call: Call
    invocation: Invocation


Proceed = Next[Request, ToolResult]


async def at_most_once(request: Request, proceed: Proceed) -> ToolResult:
    """Journal the call as started, then as finished. One with side effects is never started twice."""
    journal = request.job.journal
    run_it = await journal.start(request.call) or request.invocation.repeatable
    result = await proceed(request) if run_it else ToolResult(OUTCOME_UNKNOWN)
    await journal.finish(request.call, result, await asyncio.to_thread(tokens.count, result.text), ran=run_it)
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


async def warn_of_loops(request: Request, proceed: Proceed) -> ToolResult:
    result = await proceed(request)
    fingerprint = loops.fingerprint(request.call, result.text)
    count = loops.repeats(request.job.journal, fingerprint)
    warning = loops.WARNING.format(count=count, most=loops.STOP_AT) if count >= loops.WARN_AT else ""
    return replace(result, text=result.text + warning, effects=(*result.effects, fingerprint))


async def keep_goal(request: Request, proceed: Proceed) -> ToolResult:
    return await goal_keeping.kept(request.job, await proceed(request))


async def record_files(request: Request, proceed: Proceed) -> ToolResult:
    journal, bench = request.job.journal, request.job.bench
    return await recorded(journal.run, journal.database, bench, request.invocation, lambda: proceed(request))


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
    return await request.invocation.run(request.job.bench)


CHAIN = (at_most_once, show_step, save_long_result, warn_of_loops, keep_goal, record_files, report_errors)
call_tool = chain(CHAIN, _invoke)
