"""What the settings, and admins' decisions, let one thread's sandbox reach."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from core.current import Current
from core.policy.access import Standing, is_admitted
from core.policy.rules import matches
from core.policy.settings import Role, within
from core.settings import AgentSettings
from core.systems.repositories import SUFFIX
from core.workstation.settings import Mount, NamedService
from sandbox.addresses import Policy
from sandbox.backend import Bind
from sandbox.egress.hosts import Hosts
from sandbox.egress.rules import Network, Visit
from storage.approvals import thread_place
from storage.audit import AuditAction
from storage.database import Database, Work

HOST = "host "
"""With a host after it, the subject of an approval or an allowance."""


def hosts_in(settings: AgentSettings, place: str) -> tuple[str, ...]:
    channel = settings.channels.get(place)
    return (*settings.network_allow, *(channel.network_allow if channel else ()))


def services_in(settings: AgentSettings, place: str, role: Role) -> dict[str, NamedService]:
    """With the repositories, which are fetched in the same way."""
    repositories = {name + SUFFIX: each for name, each in settings.repositories.items()}
    return within({**settings.services, **repositories}, place, role)


def mounts_in(settings: AgentSettings, place: str) -> dict[str, Mount]:
    """By their paths in the sandbox."""
    return {f"/mnt/{name}": each for name, each in settings.mounts.items() if matches(place, each.channels)}


def binds_in(settings: AgentSettings, place: str) -> tuple[Bind, ...]:
    """A share that is away costs the sandbox that folder, and not its start."""
    mounts = mounts_in(settings, place).items()
    return tuple(
        Bind(inside, each.path, each.writable) for inside, each in mounts if os.access(f"{each.path}/.", os.R_OK)
    )


@dataclass(frozen=True)
class Doorkeeper:
    """For the proxy. It goes on deciding for background processes after the run has ended."""

    current: Current
    database: Database
    thread_id: str
    place: str
    actor: str
    standing: Callable[[Work], Awaitable[Standing]]
    run_id: int | None = None

    async def network(self) -> Network:
        async with self.database.read() as work:
            role = await self.standing(work)
            if not (is_admitted(role) and await work.retention.has_thread(self.thread_id)):
                return Network()
            approved = await work.allowances.subjects([self.place, thread_place(self.thread_id)], HOST)
        settings = self.current.settings()
        return Network(
            Hosts(hosts_in(settings, self.place)),
            Hosts(each.removeprefix(HOST) for each in approved),
            Policy(settings.network_private),
            services_in(settings, self.place, role),
            settings.web_proxy_resolves,
        )

    async def record(self, visit: Visit) -> None:
        detail = {"reason": visit.refusal or None, "arguments": visit.request or None}
        async with self.database.write() as work:
            action: AuditAction = "refused" if visit.refusal else "connected"
            # An erased person's id must not come back into the log.
            if await work.retention.has_thread(self.thread_id):
                await work.audit.add(self.actor, action, visit.subject, self.place, self.run_id, **detail)
