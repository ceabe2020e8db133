"""From a call's name and arguments to what runs. Tools from outside, and rarely used ones of ours, are found and called
through two fixed ones, so the list that a model gets stays short, and stays the same while servers come and go.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field, Json, TypeAdapter, ValidationError

from core.tools import schemas
from core.tools.meant import USE_TOOL
from core.tools.ranking import ranked
from core.tools.remote import Listing, RemoteTool, RemoteTools
from core.tools.subagent import Task
from core.tools.tool import Form, Intent, Invocation, Tool, ToolError, ToolResult, Workbench
from core.wording import one_line
from sandbox.workstation import Workstation
from skills.library import Skill

MOST_FOUND = 5
_ADVICE = "Call it again with valid arguments. If your output limit cut them off, do the work in smaller pieces."
_ARGUMENTS = TypeAdapter(dict[str, Any])


class ToolSearch(Form):
    """Find skills, and tools that are not in your list."""

    name = "tool_search"

    query: str


class UseTool(Form):
    """Call a tool that tool_search found."""

    name = USE_TOOL

    tool: str = Field(alias="name")
    arguments: dict[str, Any] | Json[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Findable:
    """One of the things that a tool can be called on."""

    name: str
    description: str
    text: str


Found = Skill | RemoteTool | Findable


class Dispatcher:
    def __init__(
        self,
        tools: Sequence[type[Form]],
        findable: Sequence[Skill | Findable],
        remote: RemoteTools | None,
        allows: Callable[[str], bool],
        *,
        searchable: bool,
        offers: Callable[[str], bool] = lambda _: True,
        unlisted: Sequence[type[Form]] = (),
        sandbox: Workstation | None = None,
    ) -> None:
        """`allows` says which tools from outside may be used. The model is told only of those that it `offers`,
        and a call of another is the gate's to refuse.
        """
        self._unlisted = [_findable(tool) for tool in unlisted if offers(tool.name)]
        self._abridged = [_findable(tool) for tool in tools if tool.rare and offers(tool.name)]
        has_more = bool(remote or self._unlisted or self._abridged)
        tools = [*tools, *[ToolSearch] * (searchable or has_more), *[UseTool] * has_more]
        self.schemas = [schemas.listed(tool) for tool in tools if tool is UseTool or offers(tool.name)]
        self._offers = offers
        self._tools = {tool.name: tool for tool in (*tools, *unlisted)}
        self._findable = findable
        self._remote = remote
        self._allows = allows
        self._sandbox = sandbox

    def is_concurrent(self, name: str) -> bool:
        return name in self._tools and self._tools[name].concurrent

    def resolve(self, name: str, arguments: str) -> Invocation | Task:
        """Every call passes here, by whichever name, so what is not allowed has no way round."""
        try:
            if name in self._tools:
                form = self._tools[name].model_validate_json(arguments or "{}")
            elif self._remote and self._allows(name) and self._remote.owns(name):
                return _RemoteCall(self._remote, name, _ARGUMENTS.validate_json(arguments or "{}"), self._sandbox)
            else:
                listed = (schema["function"]["name"] for schema in self.schemas)
                names = ", ".join([*listed, *(tool.name for tool in self._unlisted)])
                return Mistake(f"There is no tool named {one_line(name)!r}. The tools are: {names}.")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors())
            return Mistake(f"{one_line(name)} was not run. {'; '.join(faults)}. {_ADVICE}")
        if isinstance(form, UseTool):
            return self.resolve(form.tool, json.dumps(form.arguments or {}))
        if isinstance(form, ToolSearch):
            ours: list[Found] = [*self._findable, *self._unlisted, *self._abridged]
            return _Search(form.query, ours, self._remote, lambda each: self._allows(each) and self._offers(each))
        assert isinstance(form, Tool | Task)
        return form


@dataclass(frozen=True)
class Mistake:
    """A call that names no tool, or does not fit its arguments."""

    repeatable: ClassVar[bool] = True
    problem: str

    async def intent(self) -> Intent:
        raise ToolError(self.problem)

    def describe(self) -> str:
        return "Correcting a mistaken step"

    async def run(self, bench: Workbench) -> ToolResult:
        raise ToolError(self.problem)


@dataclass(frozen=True)
class _RemoteCall:
    repeatable: ClassVar[bool] = False
    remote: RemoteTools
    name: str
    arguments: dict[str, Any]
    sandbox: Workstation | None

    async def intent(self) -> Intent:
        try:
            json.dumps(self.arguments, allow_nan=False)
        except ValueError:
            raise ToolError(f"{one_line(self.name)} was not run. JSON has no NaN and no Infinity.") from None
        return await self.remote.intent(self.name, self.arguments, self.sandbox)

    def describe(self) -> str:
        return f"Using {one_line(self.name, 70)}"

    async def run(self, bench: Workbench) -> ToolResult:
        return await self.remote.call(self.name, self.arguments, bench)


@dataclass(frozen=True)
class _Search:
    repeatable: ClassVar[bool] = True
    query: str
    ours: Sequence[Found]
    remote: RemoteTools | None
    allows: Callable[[str], bool]

    async def intent(self) -> Intent:
        return Intent(ToolSearch.name, {"query": self.query})

    def describe(self) -> str:
        return one_line(f"Looking for a skill or a tool: {self.query}")

    async def run(self, bench: Workbench) -> ToolResult:
        listing = await self.remote.listing(bench.sandbox) if self.remote else Listing()
        everything: list[Found] = [*self.ours, *(t for t in listing.tools if self.allows(t.name))]
        found = ranked(everything, self.query)
        room, shown = bench.result_tokens * 2, list[str]()
        for item in found[:MOST_FOUND]:
            if (room := room - len(text := _described(item))) < 0 and shown:
                break
            shown.append(text)
        rest = one_line(", ".join(item.name for item in (found[len(shown) :] if found else everything)), 600)
        if found:
            shown += [f"These match too. Search for one by name to see it: {rest}"] * bool(rest)
        else:
            shown.append("Nothing matches." + f" There are: {rest}" * bool(rest))
        return ToolResult("\n\n".join([*listing.problems, *shown]))


def _findable(tool: type[Form]) -> RemoteTool:
    schema = schemas.of(tool)["function"]
    return RemoteTool(tool.name, "", schema["description"], schema["parameters"])


def _described(item: Found) -> str:
    if isinstance(item, Findable):
        return item.text
    if isinstance(item, Skill):
        return f"Skill {item.name}: {item.description}\nRead {item.path}"
    parameters = json.dumps(item.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"Tool {item.name}: {one_line(item.description, 1500)}\nCall it with use_tool. Parameters: {parameters}"
