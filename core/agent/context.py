"""What the gateway and the agent know of each other. It loads neither the graph nor the model library."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from core.agent.journal import Journal
from core.attachments.receiving import Receiver
from core.messages import Todo
from core.tools.effects import Asked, Silent
from core.tools.tool import Workbench
from sandbox.pool import Sandboxes


class Watcher(Protocol):
    """Whatever shows the run to people while it goes. None of these waits."""

    def step(self, description: str) -> None: ...

    def plan(self, todos: tuple[Todo, ...]) -> None: ...

    def write(self, text: str) -> None:
        """All that the model has written of what may be the answer. Empty when that proves to be none."""


@dataclass(frozen=True)
class RunContext:
    journal: Journal
    bench: Workbench
    read_inbox: Callable[[], Awaitable[None]]
    """Adds to the transcript whatever people have written since the last call."""
    watcher: Watcher


class Agent(Protocol):
    @property
    def sandboxes(self) -> Sandboxes: ...

    @property
    def receiver(self) -> Receiver: ...

    async def answer(self, context: RunContext) -> str | Asked | Silent:
        """Carry the run on from its last recorded step to its end. An answer is Markdown."""


class RunFailed(Exception):
    """The run cannot go on. The message is plain text for the people in the thread."""
