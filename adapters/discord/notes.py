"""What the adapter must remember across restarts."""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from core.adapter import Inbox

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Notes:
    """The inbox's durable notes, kept apart for each bot account."""

    inbox: Inbox
    account: str

    async def read_id(self, key: str) -> int:
        """The id stored under `key`, or 0, which is older than any id."""
        return int(await self.read_text(key) or 0)

    async def read_text(self, key: str) -> str | None:
        return await self.inbox.recall(f"{self.account}:{key}")

    async def read(self, key: str, kind: type[Record]) -> Record | None:
        stored = await self.read_text(key)
        return kind.model_validate_json(stored) if stored else None

    async def write(self, key: str, value: BaseModel | int | str) -> None:
        stored = value.model_dump_json(exclude_defaults=True) if isinstance(value, BaseModel) else str(value)
        await self.inbox.note(f"{self.account}:{key}", stored)

    async def delete(self, key: str) -> None:
        await self.inbox.note(f"{self.account}:{key}", None)
