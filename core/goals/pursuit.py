"""Where a thread stands with its goal, from one run to the next."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from core.goals.goal import Goal


@dataclass(frozen=True)
class Pursuit:
    goal: Goal
    since: int
    """The id of the message with which it was first set."""
    stage: Literal["active", "asked", "resting"] = "active"
    """An active one is checked before its run ends. One that has `asked` a question is active in the next run."""
    met: bool = False

    def in_next_run(self) -> "Pursuit":
        return replace(self, stage="active" if self.stage == "asked" else "resting")

    def after_question(self) -> "Pursuit":
        return replace(self, stage="asked") if self.stage == "active" else self

    def after_decision(self) -> "Pursuit":
        return self if self.met else replace(self, stage="active")

    def after_presenting(self, paths: Collection[str]) -> "Pursuit":
        """A later version of a goal's file is checked like the first."""
        again = not set(paths).isdisjoint(self.goal.files) if self.goal.files else bool(paths) and not self.met
        return replace(self, stage="active") if again and self.stage == "resting" else self

    def binds(self, later: Goal) -> bool:
        """Whether a later goal is a change to this one, rather than new work."""
        if self.stage != "resting":
            return True
        return not self.met and not set(later.files).isdisjoint(self.goal.files)
