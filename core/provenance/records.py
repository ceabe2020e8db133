"""The effects that say what became of a thread's files. Each holds a bounded difference, never a whole listing."""

from dataclasses import dataclass
from typing import Literal

How = Literal["created", "changed", "removed"]
Form = Literal["file", "program", "folder", "link"]
Role = Literal["command", "edit", "fetch"]


@dataclass(frozen=True)
class Change:
    path: str
    how: How
    stamp: int = 0
    """Tells this state of the file from its others, without reading it."""
    shared: bool = False
    """Another command was running, and may be the one that did it."""


@dataclass(frozen=True)
class Changed:
    """The call was watched, and this happened to the files meanwhile."""

    began: float
    ended: float
    role: Role
    changes: tuple[Change, ...] = ()
    more: int = 0
    """How many changes are not listed."""
    partial: bool = False
    """The folders held too much for all of it to be looked at."""
    kind: Literal["changed"] = "changed"

    @property
    def replayable(self) -> bool:
        """Whether it needs nothing from outside the thread's folders."""
        return self.role != "fetch"


@dataclass(frozen=True)
class Input:
    path: str
    form: Form
    size: int
    stamp: int
    digest: str = ""
    """Of its copy in the blob store. A file that could not be copied has none."""
    target: str = ""
    """Of a link."""


@dataclass(frozen=True)
class Found:
    """What lay ready for a command, and had not been recorded before: from outside, or from an earlier run."""

    at: float
    inputs: tuple[Input, ...] = ()
    gone: tuple[str, ...] = ()
    """Earlier inputs that are no longer there."""
    more: int = 0
    """How many inputs are not listed."""
    kind: Literal["found"] = "found"


@dataclass(frozen=True)
class Copied:
    """These bytes were taken for delivery, so later calls have no part in them."""

    at: float
    digests: dict[str, str]
    """By path."""
    kind: Literal["copied"] = "copied"
