"""One agent's work, the lead's or a sub-agent's: everything that the graph needs in order to do it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from core.agent.context import ReadInbox, Watcher
from core.agent.failures import RunFailed
from core.agent.journal import Call, Journal
from core.agent.windows import Windows
from core.models.model import Model
from core.policy import rules
from core.policy.authority import Authority
from core.policy.gate import Gate
from core.policy.purse import Purse
from core.settings import AgentSettings
from core.tools.dispatch import Dispatcher
from core.tools.subagent import Task
from core.tools.tool import Invocation, Workbench
from storage.records import Json


@dataclass(frozen=True)
class Prompt:
    """The part of a request that is the same at every step."""

    system: str
    tools: Sequence[Json] = ()

    @cached_property
    def text(self) -> str:
        return self.system + json.dumps(self.tools)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest()[:32]


@dataclass
class Shared:
    """What the lead and the sub-agents of one run have in common."""

    settings: AgentSettings
    windows: Windows
    authority: Authority
    purse: Purse
    turns: int = 0
    resting: dict[str, float] = field(default_factory=dict)
    """The models that have just failed, each with the time until which its fallbacks go first."""
    prompts: set[str] = field(default_factory=set)
    """The digests of those that the trace has."""

    @property
    def gate(self) -> Gate:
        return Gate(self.authority)

    def lineup(self, wanted: str) -> list[str]:
        """The models to try for a call, of those that the run's role may use."""
        role, now = self.authority.role, self.authority.current.settings()
        settings = now if now is self.settings else self.settings.model_copy(update={"roles": now.roles})
        if not (first := rules.model_for(settings, role, wanted)):
            raise RunFailed(rules.NO_MODEL.format(role))
        return list(dict.fromkeys([first, *filter(self.may_fall_back_on, settings.fallback_models)]))

    def may_fall_back_on(self, name: str) -> bool:
        return rules.may_fall_back_on(self.authority.current.settings(), self.authority.role, name)

    async def model(self, name: str) -> Model:
        return await self.windows.models.get(name, self.settings.named(name))


@dataclass(frozen=True)
class Job:
    shared: Shared
    journal: Journal
    bench: Workbench
    watcher: Watcher
    model: str
    prompt: Prompt
    tools: Dispatcher
    read_inbox: ReadInbox | None = None
    delegate: Callable[["Job", Task, Call], Invocation] | None = None
    max_turns: int | None = None
    """A sub-agent's own limit. The lead has only the run's."""
    weights: dict[tuple[int, int, bool], tuple[Json, int]] = field(default_factory=dict)
    """Messages as they were last sized for the window, so that none is counted twice."""
