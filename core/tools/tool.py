"""What a tool is: a pydantic model of its arguments, whose docstring is what the model reads about it."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Protocol

from pydantic import BaseModel

from core.policy.settings import Approver, Entry
from core.schedules.orders import Order
from core.settings import AgentSettings
from core.sources.ledger import Ledger
from core.tools.effects import Effect, Exhibit, Ran
from core.wording import one_line
from sandbox.folders import ThreadFolders
from sandbox.grant import Grant
from sandbox.pool import Sandboxes
from sandbox.workstation import Workstation
from skills.library import Library
from storage.blobs import Blobs
from storage.records import Deliverable, Json

if TYPE_CHECKING:
    from core.history.reading import ChatHistory
    from core.knowledge.consulting import Consulting
    from core.policy.authority import Authority


@dataclass(frozen=True)
class Workbench:
    """What one run's tools work with."""

    thread_id: str
    sandboxes: Sandboxes
    blobs: Blobs
    upload_bytes: int
    ledger: Ledger
    settings: AgentSettings
    skills: Library | None = None
    result_tokens: int = 4000
    """How much of a result the model is shown."""
    schedules: "Scheduling | None" = None
    may_use_skill: Callable[[str], bool] = lambda _: True
    grant: Grant = field(default_factory=Grant)
    is_private: bool = False
    """Its sandbox can read the team's own data, in a mount or from a service."""
    history: "ChatHistory | None" = None
    knowledge: "Consulting | None" = None
    authority: "Authority | None" = None
    show_output: Callable[[Sequence[str]], None] = lambda _: None
    """Puts the newest lines of a command's output on the card."""

    @property
    def asking(self) -> "Authority":
        assert self.authority, "Only a run is offered the tools of the team's systems."
        return self.authority

    def declared(self, section: Callable[[AgentSettings], Mapping[str, Entry]], noun: str, name: str) -> Entry:
        """As it is set up now. One that is not for this run is as unknown as one that does not exist."""
        if name not in (entries := self.asking.may_use(section)):
            others = f"There are: {one_line(', '.join(entries), 1000)}." if entries else "There is none."
            raise ToolError(f"No {noun} named {one_line(name, 64)!r} may be used here, by those who asked. {others}")
        return entries[name]

    @property
    def sandbox(self) -> Workstation:
        return Workstation(self.sandboxes, self.thread_id, self.grant)

    @property
    def consulting(self) -> "Consulting":
        assert self.knowledge, "Only a run is offered the tools of memory and knowledge."
        return self.knowledge

    @property
    def folders(self) -> ThreadFolders:
        return self.sandboxes.folders(self.thread_id)


Scheduling = Callable[[Order, Sequence[str] | None, Workbench], Awaitable[str]]
"""Carries out an order, with those of the thread's files, and returns words for the model. Raises Refusal."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    files: tuple[Deliverable, ...] = ()
    effects: tuple[Effect, ...] = ()
    saved: str = ""
    """A file that holds the whole of the text already. Without one, a long text is saved after the call."""


class ToolError(Exception):
    """The call did not work. The message tells the model why."""


@dataclass(frozen=True)
class Concern:
    """Why one call should be approved, though its tool is safe."""

    about: str
    """After the tool's name, this says what "Always allow here" covers."""
    reason: str
    """A clause."""
    approver: Approver | None = None
    """Whom the operator has named for this very thing. Then a rule that allows the whole tool does not settle it."""
    exhibit: Exhibit | None = None


@dataclass(frozen=True)
class Intent:
    """A call as the policy judges it and a person is shown it, by whichever name it came."""

    tool: str
    arguments: Json
    is_safe: bool = True
    """It only reads, or stays in the sandbox."""
    address: str = ""
    """The one that it fetches."""
    is_private: bool = False
    """What it returns is the team's own."""
    in_sandbox: bool = False
    """The address is fetched from there, and so only if its host is allowed."""
    concerns: Sequence[Concern] = ()
    is_audited: bool = True
    """Whether the audit log gets its arguments."""
    objection: str = ""
    """The tool's own reason for not making the call."""


class Invocation(Protocol):
    repeatable: ClassVar[bool]
    """Whether running it twice is as good as running it once, so that a crash half way does no harm."""

    async def intent(self) -> Intent:
        """Raises ToolError if there is nothing that could run."""

    def describe(self) -> str:
        """The step in a few plain words, for the progress card. Empty for what is no step of the work."""

    async def run(self, bench: Workbench) -> ToolResult: ...


class Form(BaseModel):
    name: ClassVar[str]
    concurrent: ClassVar[bool] = False
    """Whether several calls of it in one reply run at the same time."""
    rare: ClassVar[tuple[str, ...]] = ()
    """The arguments that the model is told of only by tool_search."""

    async def intent(self) -> Intent:
        return Intent(self.name, self.model_dump(mode="json", exclude_none=True, by_alias=True))


class Tool(Form):
    """A form that needs nothing but the workbench in order to run."""

    repeatable: ClassVar[bool] = False

    def describe(self) -> str:
        return ""

    async def concerns(self, bench: Workbench) -> Sequence[Concern]:
        """Raises ToolError for a call that must not be made."""
        return ()

    def interrupted(self) -> Ran | None:
        """What people are told if a crash has left its outcome unknown."""
        return None

    @abstractmethod
    async def run(self, bench: Workbench) -> ToolResult: ...
