"""A run's progress card, and how it reads."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from core.markdown import literal
from core.wording import one_line

SHOWN_TODOS = 7
SHOWN_SUBTASKS = 4
SHOWN_OUTPUT = 4
SHOWN_CHECKS = 12
CARD_CHARACTERS = 1900
_TODO_SIGNS = {"pending": "○", "in_progress": "▸", "completed": "✓"}
_CHECK_SIGNS = {"pending": "☐", "met": "✓", "unmet": "✗", "unverified": "?"}
_SUBTASK_SIGNS = {"working": "↳", "waiting": "○", "done": "✓", "failed": "✗"}


@dataclass(frozen=True)
class Todo:
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"

    @property
    def line(self) -> str:
        return f"{_TODO_SIGNS[self.status]} {one_line(self.content, 80)}"


@dataclass(frozen=True)
class Subtask:
    """A sub-agent's work."""

    key: str
    title: str
    status: Literal["waiting", "working", "done", "failed"] = "waiting"
    step: str = ""

    @property
    def line(self) -> str:
        text = f"{self.title}: {self.step}" if self.step else self.title
        return f"{_SUBTASK_SIGNS[self.status]} {one_line(text, 80)}"


@dataclass(frozen=True)
class Check:
    """One of a goal's requirements, and how the work stands against it."""

    name: str
    state: Literal["pending", "met", "unmet", "unverified"] = "pending"
    detail: str = ""
    """What was found, in our words."""

    @property
    def line(self) -> str:
        return f"{_CHECK_SIGNS[self.state]} {self.name}" + (f": {self.detail}" if self.detail else "")


@dataclass(frozen=True)
class Card:
    """The latest state of a run's one progress message. Its words may quote the model: they are text, not markup."""

    status: Literal["working", "done", "unmet", "asked", "waiting", "failed", "stopped"]
    seconds: int
    steps: tuple[str, ...] = ()
    """The newest steps in plain words, oldest first."""
    count: int = 0
    """How many steps there have been in all."""
    plan: tuple[Todo, ...] = ()
    stopped_by: str = ""
    subtasks: tuple[Subtask, ...] = ()
    goal: str = ""
    checks: tuple[Check, ...] = ()
    cost: str = ""
    """Once the run has ended."""
    output: tuple[str, ...] = ()
    """The newest lines that the current step has printed."""

    @property
    def elapsed(self) -> str:
        minutes, seconds = divmod(self.seconds, 60)
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"

    @property
    def headline(self) -> str:
        elapsed = f"{self.elapsed} ({self.cost})" if self.cost else self.elapsed
        steps = f", {self.count} step{'s' * (self.count != 1)}" if self.count else ""
        left = sum(todo.status != "completed" for todo in self.plan)
        tally = steps + (f", {left} of {len(self.plan)} planned items not ticked off" if left else "")
        if failed := sum(subtask.status == "failed" for subtask in self.subtasks):
            tally += f", {failed} of {len(self.subtasks)} sub-tasks failed"
        is_verified = all(check.state == "met" for check in self.checks)
        verdict = (", goal met" if is_verified else ", not all of it verified") if self.goal else ""
        return {
            "working": f"⏳ Working… {elapsed}",
            "done": f"✅ Done in {elapsed}{tally}{verdict}",
            "unmet": f"⚠️ Goal not met after {elapsed}{tally}",
            "asked": f"❓ Paused for a question after {elapsed}{steps}",
            "waiting": f"❓ Paused for approval after {elapsed}{steps}",
            "failed": f"⚠️ Failed after {elapsed}{tally}",
            "stopped": f"⏹️ Stopped after {elapsed}{steps}" + (f", by {self.stopped_by}" if self.stopped_by else ""),
        }[self.status]

    @property
    def lines(self) -> list[str]:
        """What a chat shows under the headline. Once the run has ended, that is only its goal."""
        work = self._work_lines if self.status == "working" else []
        if not self.goal:
            return work
        room = CARD_CHARACTERS - len(literal("\n".join([self.headline, *work])))
        versions = (self._goal_lines(most) for most in range(SHOWN_CHECKS, -1, -1))
        return [*next((lines for lines in versions if len(literal("\n".join(lines))) < room), []), *work]

    def _goal_lines(self, most: int) -> list[str]:
        """Where not every check fits, those that failed stay."""
        shown = sorted(self.checks, key=lambda check: check.state not in ("unmet", "unverified"))[:most]
        more = len(self.checks) - len(shown)
        lines = [one_line(check.line, 120) for check in self.checks if check in shown]
        return [f"🎯 {one_line(self.goal, 150)}", *lines, *([f"… and {more} more"] if more else [])]

    @property
    def _work_lines(self) -> list[str]:
        """The plan around its current item, and the current step."""
        current = next((index for index, todo in enumerate(self.plan) if todo.status != "completed"), len(self.plan))
        start = max(0, min(current - 2, len(self.plan) - SHOWN_TODOS))
        later = len(self.plan) - start - SHOWN_TODOS
        return [
            *([f"{_TODO_SIGNS['completed']} {start} earlier"] if start else []),
            *(todo.line for todo in self.plan[start : start + SHOWN_TODOS]),
            *([f"{_TODO_SIGNS['pending']} {later} more"] if later > 0 else []),
            *(self._subtask_lines or [f"↳ {step}" for step in self.steps[-1:]]),
            *(f"│ {line}" for line in self.output),
        ]

    @property
    def _subtask_lines(self) -> list[str]:
        working = [subtask.line for subtask in self.subtasks if subtask.status == "working"]
        counts: Counter[str] = Counter(subtask.status for subtask in self.subtasks)
        tally = ", ".join(f"{counts[status]} {status}" for status in _SUBTASK_SIGNS if counts[status])
        return [f"Sub-agents: {tally}", *working[:SHOWN_SUBTASKS]] if working else []

    @property
    def markdown(self) -> str:
        """The card for a chat. It always fits in one message."""
        return literal("\n".join([self.headline, *self.lines]))
