"""What someone asks of the schedules, who they are, and what they are told."""

from dataclasses import dataclass, field
from typing import Literal

from core.messages import Readers, Sender
from core.policy import access
from core.schedules.draft import Draft
from core.schedules.terms import Given
from storage.records import Address, Person
from storage.schedules import ScheduleRow

Action = Literal["create", "list", "show", "history", "edit", "pause", "resume", "run", "delete"]
READING: tuple[Action, ...] = ("list", "show", "history")


@dataclass(frozen=True)
class Destination:
    address: Address
    name: str
    places: tuple[str, ...] = ()
    zone: str = ""
    """The owner's, if the platform says."""
    is_outsider: bool = False
    readers: Readers | None = None

    def person(self, owner: str) -> Person:
        platform, _, name = owner.partition(":")
        return access.person(platform, Sender(name, "", is_outsider=self.is_outsider), self.places)


@dataclass(frozen=True)
class Order:
    action: Action
    id: int | None = None
    draft: Draft = field(default_factory=Draft)
    files: tuple[Given, ...] | None = None
    owner: str = ""
    """Whom the operator makes it for."""
    destination: Destination | None = None
    """Once it has been looked up."""
    given: frozenset[str] | None = None
    """If a model that has read private data wrote it, the digests of the addresses that it had been given."""


@dataclass(frozen=True)
class Caller:
    principal: str
    name: str
    here: Address | None = None
    """Where the reply will be read. None for the operator or an admin in the console, who may read everything."""
    conversation_id: int | None = None
    is_alone: bool = False
    """Nobody else will read it."""
    people: tuple[Person, ...] = ()
    """Everyone who has had a say in the request, if that is known by more than the principal."""

    @property
    def others(self) -> bool:
        return any(each[0] != self.principal for each in self.people)

    def sees(self, row: ScheduleRow) -> bool:
        was_written_here = row.origin_id is not None and row.origin_id == self.conversation_id
        return self.is_in(row.address) or was_written_here or self.sees_own(row)

    def sees_own(self, row: ScheduleRow) -> bool:
        return self.is_alone and row.owner == self.principal

    def is_in(self, there: Address) -> bool:
        if (here := self.here) is None:
            return True
        is_within = not there.thread or f"{here.thread}:".startswith(f"{there.thread}:")
        return (here.platform, here.channel) == (there.platform, there.channel) and is_within


@dataclass(frozen=True)
class Reply:
    """Plain text."""

    line: str = ""
    """What was done."""
    details: str = ""
    buttons: tuple[tuple[str, str], ...] = ()
    """Each with its label, and a verb followed by a schedule's id."""
    id: int | None = None
    is_news: bool = False
    """Something has changed."""

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.line, self.details]))
