"""What a tool is: a pydantic model of its arguments, whose docstring is what the model reads about it."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from pydantic import BaseModel, ValidationError

from core.tools.effects import Effect
from sandbox.folders import ThreadFolders
from sandbox.pool import Sandboxes
from storage.blobs import Blobs
from storage.records import Deliverable, Json

_ADVICE = "Call it again with valid arguments. If your output limit cut them off, do the work in smaller pieces."


@dataclass(frozen=True)
class Workbench:
    """What one run's tools work with."""

    thread_id: str
    sandboxes: Sandboxes
    blobs: Blobs
    upload_bytes: int

    @property
    def folders(self) -> ThreadFolders:
        return self.sandboxes.folders(self.thread_id)


@dataclass(frozen=True)
class ToolResult:
    text: str
    files: tuple[Deliverable, ...] = ()
    effects: tuple[Effect, ...] = ()
    saved: str = ""
    """A file that holds the whole of the text already. Without one, a long text is saved after the call."""


class ToolError(Exception):
    """The call did not work. The message tells the model why."""


class Invocation(Protocol):
    repeatable: ClassVar[bool]
    """Whether running it twice is as good as running it once, so that a crash half way does no harm."""

    def describe(self) -> str:
        """The step in a few plain words, for the progress card. Empty for what is no step of the work."""

    async def run(self, bench: Workbench) -> ToolResult: ...


class Tool(BaseModel):
    name: ClassVar[str]
    repeatable: ClassVar[bool] = False
    concurrent: ClassVar[bool] = False
    """Whether several calls of it in one reply run at the same time."""

    def describe(self) -> str:
        return ""

    @abstractmethod
    async def run(self, bench: Workbench) -> ToolResult: ...


@dataclass(frozen=True)
class Malformed:
    """A call that names no tool, or does not fit its arguments."""

    repeatable: ClassVar[bool] = True
    problem: str

    def describe(self) -> str:
        return "Correcting a mistaken step"

    async def run(self, bench: Workbench) -> ToolResult:
        raise ToolError(self.problem)


class Toolset:
    def __init__(self, tools: Sequence[type[Tool]]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self.schemas = [_schema(tool) for tool in tools]

    def is_concurrent(self, name: str) -> bool:
        return name in self._tools and self._tools[name].concurrent

    def parse(self, name: str, arguments: str) -> Invocation:
        if name not in self._tools:
            return Malformed(f"There is no tool named {name!r}. The tools are: {', '.join(self._tools)}.")
        try:
            return self._tools[name].model_validate_json(arguments or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors())
            return Malformed(f"{name} was not run. {'; '.join(faults)}. {_ADVICE}")


def _schema(tool: type[Tool]) -> Json:
    """The tool as the model sees it, without what would cost tokens on every call and tell it nothing."""
    schema = tool.model_json_schema()
    parameters = _lean({**schema, "description": None}, schema.get("$defs", {}))
    description = " ".join((inspect.getdoc(tool) or "").split())
    return {"type": "function", "function": {"name": tool.name, "description": description, "parameters": parameters}}


def _lean(node: Json, definitions: Json) -> Json:
    node = {**node, **node.get("anyOf", [{}])[0]}
    node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    lean = {key: node[key] for key in ("type", "enum", "description", "required") if node.get(key)}
    if "items" in node:
        lean["items"] = _lean(node["items"], definitions)
    if "properties" in node:
        lean["properties"] = {name: _lean(field, definitions) for name, field in node["properties"].items()}
    return lean
