"""What the API's shapes have in common."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")
Number = Annotated[int, Field(ge=1, le=2**63 - 1)]
"""A row's id."""
ThreadId = Annotated[str, Field(pattern="^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]


class Given(BaseModel):
    """A body or a query. A misspelt field is refused, and not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Paging(Given):
    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)

    @property
    def asked(self) -> int:
        """How many to ask storage for. The one too many shows that there is another page."""
        return self.limit + 1


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_offset: int | None = Field(description="The `offset` of the next page, if there is one.")

    @classmethod
    def of(cls, found: Sequence[Item], paging: Paging) -> Self:
        """`found` begins at the offset, and may be longer than the page."""
        more = len(found) > paging.limit
        return cls(items=list(found[: paging.limit]), next_offset=paging.offset + paging.limit if more else None)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
