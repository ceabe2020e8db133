"""What a supervisor may send. Any of it may have been forged by a command."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from sandbox.results import Cap


class Ok(BaseModel):
    kind: Literal["ok"]
    id: int


class Result(BaseModel):
    kind: Literal["result"]
    id: int
    exit_code: int
    output: str
    omitted_bytes: int = 0
    ended_by: Cap | None = None
    saved: bool = False
    strays: frozenset[Cap] = frozenset()
    """The limits at which processes were ended that had outlived their commands."""
    is_busy: bool | None = None
    """Whether other processes are still running. None if nothing has run."""
    is_full: bool = False


class Accepted(BaseModel):
    """A command has connected to the proxy's port."""

    kind: Literal["accepted"]
    id: int = Field(lt=0)


class Piece(BaseModel):
    kind: Literal["data", "credit", "eof", "deaf"]
    id: int
    data: str = ""
    size: int = Field(0, ge=0)


Reply = Ok | Result
FRAME: TypeAdapter[Reply | Accepted | Piece] = TypeAdapter(
    Annotated[Reply | Accepted | Piece, Field(discriminator="kind")]
)
