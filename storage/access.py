"""Roles that admins have given or taken away, and the codes with which strangers ask for one."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import delete, select

from storage.policy_schema import grants, pairings
from storage.queries import Queries, record

_ROLES = select(grants.c.subject, grants.c.role)


Granted = Literal["guest", "member", "admin", "revoked"]


@dataclass(frozen=True)
class Grant:
    subject: str
    role: Granted
    granted_by: str
    granted_at: float


@dataclass(frozen=True)
class Pairing:
    principal: str
    code: str
    name: str
    conversation_id: int
    expires_at: float


class Grants(Queries):
    async def roles(self) -> dict[str, Granted]:
        return {row.subject: row.role for row in await self._db.execute(_ROLES)}

    async def everything(self) -> list[Grant]:
        return [record(Grant, row) for row in await self._db.execute(select(grants).order_by(grants.c.subject))]

    async def set(self, subject: str, role: Granted, by: str) -> None:
        values = {"role": role, "granted_by": by, "granted_at": self._now}
        query = self._insert(grants).values(subject=subject, **values)
        await self._db.execute(query.on_conflict_do_update(index_elements=["subject"], set_=values))

    async def remove(self, subject: str) -> bool:
        return bool((await self._db.execute(delete(grants).where(grants.c.subject == subject))).rowcount)


class Pairings(Queries):
    async def live(self) -> list[Pairing]:
        query = select(pairings).where(pairings.c.expires_at > self._now).order_by(pairings.c.expires_at)
        return [record(Pairing, row) for row in await self._db.execute(query)]

    async def add(self, pairing: Pairing) -> bool:
        """False means that the person has a code already."""
        await self._db.execute(delete(pairings).where(pairings.c.expires_at <= self._now))
        query = self._insert(pairings).values(vars(pairing)).on_conflict_do_nothing()
        return await self._db.scalar(query.returning(pairings.c.code)) is not None

    async def take(self, principal: str) -> Pairing | None:
        query = delete(pairings).where(pairings.c.principal == principal).returning(pairings)
        row = (await self._db.execute(query)).first()
        return record(Pairing, row) if row else None
