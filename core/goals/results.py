"""What a check is given, and what it finds."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from core.cards import Check
from core.inspection.report import Inspected
from core.wording import one_line

ANSWER = "the answer"


@dataclass(frozen=True)
class Piece:
    """A file that is to be delivered, or the answer."""

    path: str
    found: Inspected

    @property
    def name(self) -> str:
        return one_line(posixpath.basename(self.path), 80)

    @property
    def is_prose(self) -> bool:
        return self.found.kind in ("document", "deck") and not self.found.problem


@dataclass(frozen=True)
class Result:
    check: Check
    advice: str = ""
    """What the agent is told besides, if the work goes back."""
    trace: str = ""
    """Whatever else would be different if the work had come any further."""


def met(name: str, detail: str = "") -> Result:
    return Result(Check(name, "met", detail))


def unmet(name: str, detail: str, advice: str = "", trace: str = "") -> Result:
    return Result(Check(name, "unmet", detail), advice, trace)


def some_of(items: Sequence[str], most: int = 5, joint: str = "; ") -> str:
    return joint.join(items[:most]) + (f"{joint}and {len(items) - most} more" if len(items) > most else "")
