"""The API's routes for roles, and for strangers who wait to be paired."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from bots.api.shapes import Given, Page, Paging, moment
from bots.http.calls import Call
from bots.http.routing import Routes
from bots.policy import roles
from core.policy.access import Standing
from core.policy.granting import Registrar
from core.policy.settings import PersonsRole
from storage.access import Granted

routes = Routes("access")

Subject = Annotated[str, Field(max_length=200, description="A person, a channel or a server, as PLATFORM:ID.")]


class RoleHolder(BaseModel):
    subject: Subject
    role: Standing
    setting: str | None = Field(description="The setting that gives the role, unless a grant does.")
    granted_by: str | None
    granted_at: datetime | None


class RoleQuery(Paging):
    search: str = Field("", max_length=200, description="A part of the subject.")


class RoleGrant(Given):
    role: Granted = Field(description="`revoked` shuts them out, whatever the lists in the settings say.")


class PairingRequest(BaseModel):
    code: str
    person: str
    name: str = Field(description="Anyone can choose any name.")
    expires_at: datetime


class Admission(Given):
    role: PersonsRole = "member"


class AccessChange(BaseModel):
    message: str = Field(description="What was done, for a person to read.")


@routes.on("GET /api/access/roles")
async def list_roles(call: Call, query: RoleQuery) -> Page[RoleHolder]:
    """List who has which role, and from where."""
    async with call.database.read() as work:
        found = [each for each in await roles.holders(work, call.setup) if query.search.lower() in each.subject.lower()]
    return Page[RoleHolder].of(list(map(_holder, found[query.offset :][: query.asked])), query)


@routes.on("PUT /api/access/roles/{subject}")
async def grant_role(call: Call, subject: Subject, body: RoleGrant) -> AccessChange:
    """Grant a role, or revoke access."""
    async with call.database.write() as work:
        return AccessChange(message=await Registrar(work, call.setup, call.caller.principal).grant(subject, body.role))


@routes.on("DELETE /api/access/roles/{subject}")
async def clear_role(call: Call, subject: Subject) -> AccessChange:
    """Remove a grant, which leaves them to the settings again."""
    async with call.database.write() as work:
        return AccessChange(message=await Registrar(work, call.setup, call.caller.principal).clear(subject))


@routes.on("GET /api/access/pairings")
async def list_pairings(call: Call, query: Paging) -> Page[PairingRequest]:
    """List the strangers who wait to be let in."""
    async with call.database.read() as work:
        waiting = (await work.pairings.live())[query.offset :]
    found = [
        PairingRequest(code=each.code, person=each.principal, name=each.name, expires_at=moment(each.expires_at))
        for each in waiting
    ]
    return Page[PairingRequest].of(found, query)


@routes.on("POST /api/access/pairings/{code}/accept")
async def accept_pairing(call: Call, code: Annotated[str, Field(max_length=40)], body: Admission) -> AccessChange:
    """Let in the stranger who has that code."""
    async with call.database.write() as work:
        return AccessChange(message=await Registrar(work, call.setup, call.caller.principal).accept(code, body.role))


def _holder(holder: roles.Holder) -> RoleHolder:
    grant = None if isinstance(holder.source, str) else holder.source
    return RoleHolder(
        subject=holder.subject,
        role=holder.role,
        setting=holder.source if isinstance(holder.source, str) else None,
        granted_by=grant.granted_by if grant else None,
        granted_at=moment(grant.granted_at) if grant else None,
    )
