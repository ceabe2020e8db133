"""Giving an agent its prompt and its tools, from the settings and skills of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from core.agent import prompt
from core.agent.job import Prompt, Shared
from core.agent.skill_index import skill_index
from core.policy import rules
from core.settings import SubagentKind
from core.tools import systems
from core.tools.browser import BROWSER_TOOLS
from core.tools.channel import ReadChannel
from core.tools.dispatch import Dispatcher
from core.tools.files import PresentFiles, ReadFile, StrReplace, WriteFile
from core.tools.finding import Glob, Grep, Ls
from core.tools.findings import NoteFindings
from core.tools.goal import SetGoal
from core.tools.images import ViewImage
from core.tools.knowledge import KnowledgeGraph, SearchKnowledge
from core.tools.memory import Forget, Remember
from core.tools.remote import RemoteTools
from core.tools.schedule import Schedule
from core.tools.shell import Bash, Process
from core.tools.shelving import AddKnowledge, RemoveKnowledge
from core.tools.subagent import HandBack, Task
from core.tools.talk import AskClarification, StaySilent, WriteTodos
from core.tools.tool import Form, Workbench
from core.tools.web_fetch import WebFetch
from core.tools.web_search import WebSearch
from skills.library import Catalogue
from storage.records import Address

_WORK: tuple[type[Form], ...] = (
    Bash,
    ReadFile,
    WriteFile,
    StrReplace,
    ViewImage,
    WebSearch,
    WebFetch,
    NoteFindings,
    SearchKnowledge,
    KnowledgeGraph,
    ReadChannel,
)
_IN_A_SANDBOX: tuple[type[Form], ...] = (Process, Ls, Glob, Grep, *BROWSER_TOOLS)
_RARE = (*_IN_A_SANDBOX, NoteFindings, Schedule, Forget, AddKnowledge, RemoveKnowledge, KnowledgeGraph, ReadChannel)
"""These are left to tool_search, unless a kind of sub-agent names them. A call by name works too."""
CRAMPED_TOKENS = 8000
"""With a smaller window, so are those of memory and knowledge."""


@dataclass(frozen=True)
class Outfit:
    model: str
    prompt: Prompt
    tools: Dispatcher
    bench: Workbench
    room: int
    """About how many tokens the messages may take."""
    sees: bool


@dataclass(frozen=True)
class Outfitter:
    shared: Shared
    bench: Workbench
    skills: Catalogue
    remote: RemoteTools
    address: Address

    async def lead(self, model: str, *, is_scheduled: bool) -> Outfit:
        settings = self.shared.settings
        own: list[type[Form]] = [SetGoal, PresentFiles, WriteTodos, StaySilent]
        if not is_scheduled:
            own += [AskClarification, Remember, Forget, AddKnowledge, RemoveKnowledge]
        if self.bench.schedules:
            own.append(Schedule)
        if settings.max_subagents:
            own.append(Task)
        return await self._outfit(model, prompt.lead(settings, is_scheduled=is_scheduled), own, ["*"])

    async def subagent(self, model: str, kind: SubagentKind | None) -> Outfit:
        allowed = kind.tools if kind and kind.tools is not None else ["*"]
        return await self._outfit(model, prompt.subagent(kind), [HandBack], allowed)

    async def _outfit(self, name: str, role: str, own: Sequence[type[Form]], allowed: Sequence[str]) -> Outfit:
        model, settings = await self.shared.model(self.shared.lineup(name)[0]), self.shared.settings
        window = self.shared.windows.of(model)

        def allows(tool: str) -> bool:
            return any(fnmatchcase(tool, pattern) for pattern in allowed)

        policy = self.shared.authority.current.settings()

        def offers(tool: str) -> bool:
            return rules.ruling(policy, self.shared.authority.role, self.address.place, tool).verdict != "deny"

        missing = {Bash.name: not self.bench.sandboxes.backend, ViewImage.name: not model.sees}
        missing |= {WebSearch.name: not settings.web, WebFetch.name: not settings.web}
        work = [tool for tool in _WORK if allows(tool.name) and not missing.get(tool.name)]
        if has_sandbox := bool(self.bench.sandboxes.backend):
            # Whoever may start a process may look after it.
            work += [tool for tool in _IN_A_SANDBOX if allows((Bash if tool is Process else tool).name)]
        rare = _RARE + (Remember, SearchKnowledge) * (model.window < CRAMPED_TOKENS)
        unlisted = [tool for tool in (*work, *own) if tool in rare and tool.name not in allowed]
        is_lead = HandBack not in own
        theirs = systems.within_reach(
            self.shared.authority, lambda tool: allows(tool) and offers(tool), is_lead=is_lead
        )
        unlisted += theirs.tools
        skills = self.skills.skills if ReadFile in work and offers(ReadFile.name) else ()
        index = skill_index(skills, model.window)
        # A kind that lists only tools of ours has no use for the servers.
        ours = {HandBack.name, *(tool.name for tool in (*_WORK, *_IN_A_SANDBOX, *theirs.tools))}
        remote = self.remote if self.remote.overview and not ours.issuperset(allowed) else None
        searchable = bool(remote) or not index.is_whole
        tools = Dispatcher(
            [tool for tool in (*work, *own) if tool not in unlisted],
            [*skills, *theirs.findable],
            remote,
            allows,
            searchable=searchable,
            offers=offers,
            unlisted=unlisted,
            sandbox=self.bench.sandbox,
        )
        has_shell = Bash in work and offers(Bash.name)
        channel = settings.channels.get(self.address.place)
        sections = [
            role,
            prompt.workplace(has_sandbox=has_sandbox, has_shell=has_shell),
            prompt.reach(settings, self.address.place, self.shared.authority.role) if has_shell else "",
            prompt.more_tools([tool.name for tool in unlisted if offers(tool.name)], self.bench.history),
            index.text,
            theirs.overview,
            prompt.servers(remote.overview if remote else {}),
            prompt.instructions(settings.instructions, channel.instructions if channel else ""),
        ]
        fixed = Prompt("\n\n".join(filter(None, sections)), tools.schemas)
        bench = replace(self.bench, result_tokens=window.result_tokens(fixed.text))
        return Outfit(name, fixed, tools, bench, window.steady_room(fixed.text), model.sees)
