"""Links to the console, and the sessions that they become. Only a digest of each secret is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, and_, delete, insert, select

from storage.queries import Queries, record
from storage.web_schema import sign_ins

Use = Literal["link", "session"]


@dataclass(frozen=True)
class SignIn:
    principal: str
    name: str


class SignIns(Queries):
    async def add(self, use: Use, who: SignIn, seconds: float) -> str:
        """Returns the secret."""
        secret = secrets.token_hex(24)
        await self._db.execute(delete(sign_ins).where(sign_ins.c.expires_at <= self._now))
        values = {"digest": _digest(secret), "use": use, "expires_at": self._now + seconds}
        await self._db.execute(insert(sign_ins).values(principal=who.principal, name=who.name, **values))
        return secret

    async def find(self, use: Use, secret: str) -> SignIn | None:
        row = (await self._db.execute(select(sign_ins).where(self._holds(use, secret)))).first()
        return record(SignIn, row) if row else None

    async def use_up(self, use: Use, secret: str) -> SignIn | None:
        """Of two who try at once, one gets None."""
        row = (await self._db.execute(delete(sign_ins).where(self._holds(use, secret)).returning(sign_ins))).first()
        return record(SignIn, row) if row else None

    def _holds(self, use: Use, secret: str) -> ColumnElement[bool]:
        c = sign_ins.c
        return and_(c.digest == _digest(secret), c.use == use, c.expires_at > self._now)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
