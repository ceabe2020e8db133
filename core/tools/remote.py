"""What the dispatcher needs from tools that live outside Hartline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from core.tools.tool import Intent, ToolResult, Workbench
from sandbox.workstation import Workstation
from storage.records import Json


@dataclass(frozen=True)
class RemoteTool:
    name: str
    """SERVER_TOOL, in letters, digits, `_` and `-`, and unique."""
    server: str
    description: str
    parameters: Json
    """The JSON schema of its arguments."""


@dataclass(frozen=True)
class Listing:
    tools: Sequence[RemoteTool] = ()
    problems: Sequence[str] = ()
    """For the model: a sentence on each server whose tools are missing."""


class RemoteTools(Protocol):
    @property
    def overview(self) -> Mapping[str, str]:
        """Each enabled server's description, by its name. It is in the system prompt, so only settings change it."""

    def owns(self, name: str) -> bool:
        """Whether a tool of this name could be one of a server's."""

    async def listing(self, sandbox: Workstation | None = None) -> Listing:
        """It waits only a short while for a server that is slow."""

    async def intent(self, name: str, arguments: Json, sandbox: Workstation | None = None) -> Intent:
        """Raises ToolError, as `call` would, for a tool that cannot be called now."""

    async def call(self, name: str, arguments: Json, bench: Workbench) -> ToolResult:
        """Raises ToolError, also for a name that no server has. It waits for no server but the tool's own."""
