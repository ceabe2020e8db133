"""The tools for the team's own systems. A run has them only where it may use one, and they are found on demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from core.policy.authority import Authority
from core.policy.settings import Limited
from core.settings import AgentSettings
from core.tools.databases import DescribeDatabase, QueryDatabase
from core.tools.dispatch import Findable
from core.tools.repository import CloneRepository, ProposeChange
from core.tools.runbook import RunRunbook
from core.tools.tool import Tool
from core.wording import one_line

MOST_DESCRIBED = 12
"""Of one kind, in the system prompt. Of the others it has only the names."""


@dataclass(frozen=True)
class Kind:
    title: str
    section: Callable[[AgentSettings], Mapping[str, Limited]]
    tools: Sequence[type[Tool]]
    for_the_lead: Sequence[type[Tool]] = ()
    """More tools, which may ask for approval."""


KINDS = (
    Kind("Runbooks", lambda settings: settings.runbooks, (), [RunRunbook]),
    Kind("Databases", lambda settings: settings.databases, [DescribeDatabase, QueryDatabase]),
    Kind("Git repositories", lambda settings: settings.repositories, [CloneRepository], [ProposeChange]),
)


@dataclass(frozen=True)
class Systems:
    tools: Sequence[type[Tool]]
    overview: str
    """For the system prompt."""
    findable: Sequence[Findable]


def within_reach(authority: Authority, has: Callable[[str], bool], *, is_lead: bool) -> Systems:
    tools, lines = list[type[Tool]](), list[str]()
    for kind in KINDS:
        usable = [tool for tool in (*kind.tools, *(kind.for_the_lead if is_lead else ())) if has(tool.name)]
        if usable and (entries := authority.may_use(kind.section)):
            tools += usable
            named = [f"{name} ({one_line(each.description, 100)})" for name, each in entries.items()]
            listed = ", ".join([*named[:MOST_DESCRIBED], *list(entries)[MOST_DESCRIBED:]]).replace(" ()", "")
            lines.append(f"- {kind.title}, for {' and '.join(tool.name for tool in usable)}: {one_line(listed, 2500)}")
    overview = "\n".join(["The team's own systems. tool_search says how to call their tools:", *lines]) if lines else ""
    return Systems(tools, overview, _runbooks(authority) if RunRunbook in tools else ())


def _runbooks(authority: Authority) -> list[Findable]:
    found = []
    for name, runbook in authority.may_use(lambda settings: settings.runbooks).items():
        call = f'Call use_tool with the name runbook, and the arguments {{"name": "{name}", "arguments": {{...}}}}.'
        usage = ["Its parameters:", *runbook.usage] if runbook.parameters else ["It has no parameters."]
        text = "\n".join([f"Runbook {name}: {runbook.description}", call, *usage])
        found.append(Findable(name, f"runbook {runbook.description}", text))
    return found
