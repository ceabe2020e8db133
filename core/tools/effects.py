"""What a tool's result means for the run, besides its text. It is stored with that text, so it survives a restart."""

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


Effect = Asked | Silent | Planned | Presented | Seen
_EFFECTS: TypeAdapter[list[Effect]] = TypeAdapter(list[Annotated[Effect, Field(discriminator="kind")]])


def dump(effects: Sequence[Effect]) -> list[Json]:
    return [asdict(effect) for effect in effects]


def load(stored: Sequence[Json]) -> list[Effect]:
    return _EFFECTS.validate_python(stored)
