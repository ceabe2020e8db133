"""What a message means for the run, besides its text. It is stored with that text, so it survives a restart."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from core.messages import Todo
from storage.records import Json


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
class Planned:
    todos: tuple[Todo, ...]
    kind: Literal["planned"] = "planned"


@dataclass(frozen=True)
class Presented:
    """Files were presented. `problems` tells the people in the chat of each that will not be sent."""

    problems: tuple[str, ...] = ()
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
class Summarised:
    """The message is a summary. For the model, it replaces all up to the id `through`, except those `kept`."""

    through: int
    kept: tuple[int, ...]
    notes: str
    plan: tuple[Todo, ...]
    kind: Literal["summarised"] = "summarised"

    def leaves(self, entry_id: int) -> bool:
        return entry_id > self.through or entry_id in self.kept


Effect = Asked | Silent | Planned | Presented | Seen | Wrote | Warned | Fingerprint | Aside | Summarised
_EFFECTS: TypeAdapter[list[Effect]] = TypeAdapter(list[Annotated[Effect, Field(discriminator="kind")]])


def dump(effects: Sequence[Effect]) -> list[Json]:
    return [asdict(effect) for effect in effects]


def load(stored: Sequence[Json]) -> list[Effect]:
    return _EFFECTS.validate_python(stored)
