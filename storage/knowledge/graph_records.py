"""What the graph's tables take and return."""

from dataclasses import dataclass
from typing import Literal

from storage.knowledge.records import Passage

Kind = Literal["document", "link", "person", "tag", "thing"]
"""A `link` is an address or a path at which the audience has no document."""
Basis = Literal["statement", "link", "label"]
"""A `label` is an author, a reply or a tag. Those are many and say little, so they are looked up apart."""


@dataclass(frozen=True)
class Entity:
    key: str
    """The same however its name is written."""
    name: str
    kind: Kind


@dataclass(frozen=True)
class Triple:
    """A relation, before it has a passage."""

    subject: Entity
    predicate: str
    object: Entity
    basis: Basis
    nearby_key: str | None = None
    """The handle that a link means if there is one, before any other with the object's key."""


@dataclass(frozen=True)
class Handle:
    """A path, an address or a name by which a link can mean a document, or the part of it that starts at a passage."""

    key: str
    rank: int
    """Of those with one key, the lowest is meant. Below PART, it stands for the whole document."""
    entity: Entity
    passage: Passage


FILE, TITLE, PART = range(3)


@dataclass(frozen=True)
class Place:
    """A passage's whole document, or the passages from it on that have its title and address."""

    passage_id: int
    is_whole: bool


@dataclass(frozen=True)
class Relation:
    subject: Entity
    predicate: str
    object: Entity
    basis: Basis
    passage_id: int
    """Of the passage that states it."""
    target: Place | None = None
    """Where a link leads, if the audience has a document there."""
    times: int = 1
    """How many passages state it, where they are counted. `passage_id` is then the first."""

    def __str__(self) -> str:
        return f"{self.subject.name} → {self.predicate} → {self.object.name}"

    def other(self, key: str) -> Entity:
        return self.object if self.subject.key == key else self.subject


@dataclass(frozen=True)
class Sourced:
    relation: Relation
    is_mined: bool
    scope: str
    origin: str
    page: int | None
    heading: str
