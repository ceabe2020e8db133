"""What a message means for the run, besides its text. It is stored with that text, so it survives a restart."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from core.cards import Check, Todo
from core.goals.goal import Goal
from core.goals.pursuit import Pursuit
from core.policy.settings import Approver
from core.provenance.records import Changed, Copied, Found
from storage.records import Json

AGENT = "agent"
"""Whom a sub-agent's task is `From`."""


@dataclass(frozen=True)
class Asked:
    """The run ends with this question."""

    question: str
    choices: tuple[str, ...] = ()
    kind: Literal["asked"] = "asked"


@dataclass(frozen=True)
class Silent:
    """The run ends with no message."""

    kind: Literal["silent"] = "silent"


@dataclass(frozen=True)
class Exhibit:
    """What a call would do, where its arguments do not say. An approval holds only while this stays the same."""

    name: str
    """Of the file in which it is sent, if it is too long for the card."""
    text: str


@dataclass(frozen=True)
class Proposed:
    """The call was not made, since it needs approval. A lead's run ends with the request for that."""

    tool: str
    arguments: Json
    reason: str
    approver: Approver
    subject: str
    """What "Always allow here" is about."""
    exhibit: Exhibit | None = None
    kind: Literal["proposed"] = "proposed"


@dataclass(frozen=True)
class Blocked:
    """The sandbox was refused this host. When the run ends, an admin is offered a card to allow it."""

    host: str
    kind: Literal["blocked"] = "blocked"


@dataclass(frozen=True)
class Approved:
    """The message is ours, and makes the calls that people have approved. These are the approvals, in that order."""

    ids: tuple[int, ...]
    kind: Literal["approved"] = "approved"


@dataclass(frozen=True)
class Resumed:
    """The message tells of a person's decision, so the goal that waited for it is taken up again."""

    kind: Literal["resumed"] = "resumed"


@dataclass(frozen=True)
class Commanded:
    """The message is a person's `run` command, or the decision on one."""

    kind: Literal["commanded"] = "commanded"


@dataclass(frozen=True)
class Obeyed:
    """The message is our own answer to commands."""

    kind: Literal["obeyed"] = "obeyed"


@dataclass(frozen=True)
class Ran:
    """A runbook was started, or a change was proposed to a repository."""

    name: str
    how: str
    """How it ended, as the rest of a sentence."""
    has_worked: bool
    output: str = ""
    """Unless that is sent as a file."""
    noun: str = "runbook"
    kind: Literal["ran"] = "ran"

    @property
    def line(self) -> str:
        return f"{'✓' if self.has_worked else '⚠️'} The {self.noun} {self.name} {self.how}."


@dataclass(frozen=True)
class Queried:
    database: str
    sql: str
    rows: int
    is_cut: bool
    kind: Literal["queried"] = "queried"


@dataclass(frozen=True)
class Private:
    """The message holds data from one of the team's own systems."""

    kind: Literal["private"] = "private"


@dataclass(frozen=True)
class Consulted:
    """The message holds passages from these scopes of the knowledge bank."""

    scopes: tuple[str, ...]
    kind: Literal["consulted"] = "consulted"


@dataclass(frozen=True)
class Linked:
    """The message gives these addresses, which the model had no part in."""

    digests: tuple[str, ...]
    kind: Literal["linked"] = "linked"


@dataclass(frozen=True)
class Planned:
    todos: tuple[Todo, ...]
    kind: Literal["planned"] = "planned"


@dataclass(frozen=True)
class Presented:
    """Files were presented. `problems` tells the people in the chat of each that will not be sent."""

    problems: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    kind: Literal["presented"] = "presented"


@dataclass(frozen=True)
class Seen:
    """The model is to be shown this image, from the blob store."""

    path: str
    digest: str
    media_type: str
    kind: Literal["seen"] = "seen"


@dataclass(frozen=True)
class Wrote:
    path: str
    kind: Literal["wrote"] = "wrote"


@dataclass(frozen=True)
class Warned:
    """The people in the chat are told this with the answer, whatever the model says."""

    text: str
    kind: Literal["warned"] = "warned"


@dataclass(frozen=True)
class Fingerprint:
    """Of a call together with its result."""

    step: int
    digest: str
    kind: Literal["fingerprint"] = "fingerprint"


@dataclass(frozen=True)
class Aside:
    """The message came in as a user's, and is not a request."""

    kind: Literal["aside"] = "aside"


@dataclass(frozen=True)
class From:
    """The message is a request, and this principal wrote it."""

    principal: str
    kind: Literal["from"] = "from"


@dataclass(frozen=True)
class Attached:
    """These files came with the message."""

    paths: tuple[str, ...]
    kind: Literal["attached"] = "attached"


@dataclass(frozen=True)
class Probed:
    """A digest of what a schedule's check command printed before the run."""

    digest: str
    kind: Literal["probed"] = "probed"


@dataclass(frozen=True)
class GoalSet:
    goal: Goal
    amends: bool = False
    """It is the thread's earlier goal, changed."""
    kind: Literal["goal_set"] = "goal_set"


@dataclass(frozen=True)
class Checked:
    """The message is the outcome of the goal's check. Unless that is `final`, the answer went back for repair."""

    checks: tuple[Check, ...]
    final: bool
    standing: str
    """A digest of what was wrong, which is the same again if a repair achieved nothing."""
    figures: tuple[str, ...] = ()
    """Those that nothing bore out."""
    commands: tuple[str, ...] = ()
    """Those that the check ran in the thread's sandbox."""
    kind: Literal["checked"] = "checked"


@dataclass(frozen=True)
class Summarised:
    """The message is a summary. For the model, it replaces all up to the id `through`, except those `kept`."""

    through: int
    kept: tuple[int, ...]
    notes: str
    plan: tuple[Todo, ...]
    pursuit: Pursuit | None = None
    kind: Literal["summarised"] = "summarised"

    def leaves(self, entry_id: int) -> bool:
        return entry_id > self.through or entry_id in self.kept


Effect = (
    Asked
    | Silent
    | Proposed
    | Blocked
    | Approved
    | Resumed
    | Commanded
    | Obeyed
    | Ran
    | Queried
    | Private
    | Consulted
    | Linked
    | Planned
    | Presented
    | Seen
    | Wrote
    | Changed
    | Found
    | Copied
    | Warned
    | Fingerprint
    | Aside
    | From
    | Attached
    | Probed
    | GoalSet
    | Checked
    | Summarised
)
_EFFECTS: TypeAdapter[list[Effect]] = TypeAdapter(list[Annotated[Effect, Field(discriminator="kind")]])


def dump(effects: Sequence[Effect]) -> list[Json]:
    return [asdict(effect) for effect in effects]


def load(stored: Sequence[Json]) -> list[Effect]:
    return _EFFECTS.validate_python(stored)
