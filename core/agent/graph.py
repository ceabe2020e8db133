"""The graph that the lead and every sub-agent run. It has no checkpointer: every edge asks the journal what is next."""

import asyncio
import sys
from itertools import takewhile
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from core.agent import checking, goal_keeping, model_chain, tool_chain
from core.agent.job import Job
from core.agent.journal import Call, Result
from core.tools.subagent import Task


class State(TypedDict, total=False):
    call: Call


async def work(job: Job, seconds: float) -> Result | None:
    """Carry the job on from its last recorded step. None means that its working time has reached `seconds`."""
    if job.journal.outcome is None:
        try:
            async with asyncio.timeout(seconds - job.journal.worked) as limit:
                # Turns and time are the limits. Graph steps are not.
                await _GRAPH.ainvoke({}, {"recursion_limit": sys.maxsize}, context=job)
        except TimeoutError:
            if not limit.expired():
                raise
    return job.journal.outcome


async def _next(state: State, runtime: Runtime[Job]) -> str | list[Send]:
    job = runtime.context
    if job.journal.outcome:
        return END
    if not (calls := job.journal.unfinished):
        return "check" if job.journal.goal and job.journal.answer and not job.journal.checked else "model"
    # Models write a file and then run it in one reply, so only neighbouring calls of one tool go together.
    first, *rest = calls
    alike = takewhile(lambda call: call.tool == first.tool and job.tools.is_concurrent(call.tool), rest)
    return [Send("tool", {"call": call}) for call in (first, *alike)]


async def _model(state: State, runtime: Runtime[Job]) -> None:
    job = runtime.context
    await model_chain.call_model(model_chain.Request(job, await job.shared.model(job.shared.lineup(job.model)[0])))


async def _tool(state: State, runtime: Runtime[Job]) -> None:
    job, call = runtime.context, state["call"]
    invocation = job.tools.resolve(call.name, call.arguments)
    if isinstance(invocation, Task):
        assert job.delegate, "Only an agent that can delegate is offered the tool."
        invocation = job.delegate(job, invocation, call)
    before = job.journal.goal
    await tool_chain.call_tool(tool_chain.Request(job, call, invocation))
    # The first step shows a goal that came from an earlier run.
    if job.journal.goal != before or call.step == 1:
        goal_keeping.show(job)


async def _check(state: State, runtime: Runtime[Job]) -> None:
    await checking.check(runtime.context)


async def _join(state: State) -> None:
    """Lets the calls that ran together all end before the next edge is taken."""


_builder = StateGraph(State, context_schema=Job)
_builder.add_node("model", _model)
_builder.add_node("tool", _tool)
_builder.add_node("check", _check)
_builder.add_node("join", _join)
_builder.add_edge("tool", "join")
for _node in (START, "model", "join", "check"):
    _builder.add_conditional_edges(_node, _next, ["model", "tool", "check", END])
_GRAPH = _builder.compile()
