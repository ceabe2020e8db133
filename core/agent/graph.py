"""The lead agent's graph. It has no checkpointer and next to no state: every edge asks the journal what is next."""

import asyncio
import sys
from itertools import takewhile
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from core.agent import history
from core.agent.context import RunContext, RunFailed
from core.agent.journal import Call
from core.agent.middleware import MODEL_CHAIN, TOOL_CHAIN, ModelRequest, ToolRequest, chain
from core.agent.prompt import system_prompt
from core.agent.sight import Sight
from core.attachments.preparing import Preparer
from core.attachments.receiving import Receiver
from core.attachments.speech import Transcriber
from core.models.model import Model
from core.models.settings import ModelSettings
from core.settings import RunSettings
from core.tools.effects import Asked, Silent
from core.tools.files import PresentFiles, ReadFile, StrReplace, WriteFile
from core.tools.images import ViewImage
from core.tools.shell import Bash
from core.tools.talk import AskClarification, StaySilent, WriteTodos
from core.tools.tool import Tool, ToolResult, Toolset
from core.wording import duration
from sandbox.pool import Sandboxes
from storage.records import Json

REPLY_TOKENS = 8192
"""Room kept in the window for the reply, or a quarter of the window if that is less."""


class State(TypedDict, total=False):
    call: Call


class LeadAgent:
    def __init__(
        self, model: ModelSettings, limits: RunSettings, sandboxes: Sandboxes, transcriber: Transcriber | None
    ) -> None:
        self.sandboxes = sandboxes
        self._model = Model(model.model or "", model.named(model.model or ""))
        self.receiver = Receiver(Preparer(self._model.sees, transcriber), self._model.window)
        self._limits = limits
        shell: list[type[Tool]] = [Bash] if sandboxes.backend else []
        files: list[type[Tool]] = [ReadFile, WriteFile, StrReplace, PresentFiles]
        images: list[type[Tool]] = [ViewImage] if self._model.sees else []
        self._tools = Toolset([*shell, *files, *images, WriteTodos, AskClarification, StaySilent])
        self._system = {"role": "system", "content": system_prompt(shell=bool(shell))}
        self._fixed_tokens = history.tokens([self._system, self._tools.schemas])
        self._sight = Sight(sees=self._model.sees)
        self._call_model = chain((self._sight.do_without_refused, *MODEL_CHAIN), self._ask)
        self._call_tool = chain(TOOL_CHAIN, _invoke)

        graph = StateGraph(State, context_schema=RunContext)
        graph.add_node("model", self._model_node)
        graph.add_node("tool", self._tool_node)
        graph.add_node("join", _join)
        graph.add_edge("tool", "join")
        for node in (START, "model", "join"):
            graph.add_conditional_edges(node, self._next, ["model", "tool", END])
        self._graph = graph.compile()

    async def answer(self, context: RunContext) -> str | Asked | Silent:
        journal = context.journal
        try:
            async with asyncio.timeout(self._limits.max_run_seconds - journal.worked):
                # Turns and time are the limits. Graph steps are not.
                await self._graph.ainvoke({}, {"recursion_limit": sys.maxsize}, context=context)
        except TimeoutError:
            if journal.outcome is None:
                limit = duration(self._limits.max_run_seconds)
                raise RunFailed(
                    f"I stopped at my limit of {limit} for one request. Tell me to go on if I should."
                ) from None
        return journal.outcome or ""

    async def _next(self, state: State, runtime: Runtime[RunContext]) -> str | list[Send]:
        journal = runtime.context.journal
        if journal.outcome:
            return END
        if not (calls := journal.unfinished):
            return "model"
        # Models write a file and then run it in one reply, so only neighbouring calls of one tool go together.
        first, *rest = calls
        alike = takewhile(lambda call: call.name == first.name and self._tools.is_concurrent(call.name), rest)
        return [Send("tool", {"call": call}) for call in (first, *alike)]

    async def _model_node(self, state: State, runtime: Runtime[RunContext]) -> None:
        await self._call_model(ModelRequest(runtime.context, self._model.window, self._limits.max_turns))

    async def _tool_node(self, state: State, runtime: Runtime[RunContext]) -> None:
        call = state["call"]
        await self._call_tool(ToolRequest(runtime.context, call, self._tools.parse(call.name, call.arguments)))

    async def _ask(self, request: ModelRequest) -> Json:
        budget = request.window - min(request.window // 4, REPLY_TOKENS) - self._fixed_tokens
        messages = await self._sight.messages(request.context, budget)
        reply = await self._model.reply([self._system, *messages], self._tools.schemas, request.context.watcher.write)
        if reply.cut_off and not reply.message.get("tool_calls"):
            reply.message["content"] += "\n\n*(The model reached its output limit here. Ask me to continue.)*"
        return reply.message


async def _join(state: State) -> None:
    """Lets the calls that ran together all end before the next edge is taken."""


async def _invoke(request: ToolRequest) -> ToolResult:
    return await request.invocation.run(request.context.bench)
