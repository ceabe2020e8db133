"""What the gateway and the agent know of each other. It loads neither the graph nor the model library."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from core.agent.journal import Journal, Result
from core.attachments.receiving import Receiver
from core.cards import Check, Subtask, Todo
from core.history.reading import ChatHistory
from core.policy.gate import Gate
from core.tools.tool import Scheduling, Workbench
from storage.blobs import Blobs

ReadInbox = Callable[[], Awaitable[None]]
"""Adds to the transcript whatever people have written since the last call."""


class Watcher(Protocol):
    """Whatever shows the run to people while it goes. None of these waits."""

    def step(self, description: str) -> None: ...

    def output(self, lines: Sequence[str]) -> None: ...

    def plan(self, todos: tuple[Todo, ...]) -> None: ...

    def subtask(self, subtask: Subtask) -> None: ...

    def goal(self, objective: str, checks: tuple[Check, ...]) -> None: ...

    def write(self, text: str) -> None:
        """All that the model has written of what may be the answer. Empty when that proves to be none."""


class Unwatched:
    """The watcher of a run that nobody attends."""

    def step(self, description: str) -> None: ...

    def output(self, lines: Sequence[str]) -> None: ...

    def plan(self, todos: tuple[Todo, ...]) -> None: ...

    def subtask(self, subtask: Subtask) -> None: ...

    def goal(self, objective: str, checks: tuple[Check, ...]) -> None: ...

    def write(self, text: str) -> None: ...


class Lead(Protocol):
    """The lead agent of one run, with the settings as they were at its start."""

    @property
    def bench(self) -> Workbench: ...

    @property
    def receiver(self) -> Receiver: ...

    @property
    def gate(self) -> Gate: ...

    async def objection_to(self, text: str) -> str:
        """Why moderation keeps these words of a person's from the model, if it does."""

    def forced_skill(self, request: str) -> str:
        """What the model is told after a request that starts with a skill's name. Empty after any other."""

    async def answer(self, journal: Journal, read_inbox: ReadInbox | None, watcher: Watcher) -> Result:
        """Carry the run on from its last recorded step to its end."""


class Agent(Protocol):
    async def lead(
        self,
        journal: Journal,
        blobs: Blobs,
        upload_bytes: int,
        history: ChatHistory,
        schedules: Scheduling | None = None,
    ) -> Lead: ...
