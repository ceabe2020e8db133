"""A person in a thread's sandbox: whether they may be there, and what it reaches meanwhile."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from core.adapter import Channels, PlatformError
from core.current import Current
from core.messages import Conversation
from core.policy import rules
from core.policy.access import Access, Standing, is_admitted
from core.policy.settings import PolicySettings
from core.workstation import links
from core.workstation.links import EDITOR, Pass, Use
from core.workstation.reach import Doorkeeper, binds_in
from sandbox.grant import Grant
from storage.database import Database, Work
from storage.records import Person

EXPIRED = "it has expired"
ERASED = "its thread has been erased"
LEFT = "you may no longer write in its channel"
MEMBERSHIP_SECONDS = 60
_LOOKUP_SECONDS = 5


def objection(settings: PolicySettings, access: Access, people: Iterable[Person], place: str) -> str:
    """A clause, or nothing. Any server in a sandbox may be a shell, and nobody can be asked about its commands."""
    if not is_admitted(role := access.least(people)):
        return "you no longer have access"
    if not rules.matches("code", settings.rights(role).commands):
        return f"the command code is not for the role {role}"
    if (ruling := rules.ruling(settings, role, place, "bash")).verdict == "allow":
        return ""
    return f"it gives a shell, and bash {'needs approval' if ruling.verdict == 'ask' else 'is not allowed'} here"


@dataclass(frozen=True)
class Visits:
    database: Database
    current: Current
    chats: dict[str, Channels] = field(default_factory=dict)
    """By platform, those that this process is connected to."""
    _lookups: dict[tuple[str, str], tuple[float, asyncio.Task[bool]]] = field(default_factory=dict)

    async def find(self, texts: Iterable[str], use: Use, label: str) -> Pass | None:
        """Of those that are genuine and for that host, the one that lasts longest."""
        async with self.database.read() as work:
            found = [await links.unseal(work, text, use, label) for text in texts]
        return max(filter(None, found), key=lambda each: each.expires_at, default=None)

    async def objection_to(self, given: Pass) -> str:
        async with self.database.read() as work:
            if not await work.retention.has_thread(given.thread_id):
                return ERASED
            if work.now >= given.expires_at:
                return EXPIRED
            access = await self.current.access_in(work)
        reason = objection(self.current.settings(), access, given.people, given.place)
        return reason or LEFT * await self._has_left(given)

    async def _has_left(self, given: Pass) -> bool:
        """A pass holds the ids that admitted its owner, and they stay the same when that person is removed."""
        now, key = self.database.clock(), (given.principal, given.place)
        for stale in [each for each, (at, _) in self._lookups.items() if now - at > MEMBERSHIP_SECONDS]:
            del self._lookups[stale]
        if key not in self._lookups:
            self._lookups[key] = now, asyncio.create_task(self._look_up(*key))
        return await asyncio.shield(self._lookups[key][1])

    async def _look_up(self, principal: str, place: str) -> bool:
        """A platform that does not answer locks nobody out."""
        (platform, _, channel), person = place.partition(":"), principal.partition(":")[2]
        with suppress(PlatformError, TimeoutError):
            if chat := self.chats.get(platform):
                found = await asyncio.wait_for(chat.place(Conversation(platform, "", channel), person), _LOOKUP_SECONDS)
                return found is not None and found.is_member is False
        return False

    async def admit(self, link: Pass, browser: str) -> tuple[str, int]:
        """Returns the cookie for a link, and the seconds that it lasts."""
        seconds = round(self.current.settings().link_session_hours * 3600)
        async with self.database.write() as work:
            await work.audit.add(link.principal, "opened", link.subject, link.place, None, browser=browser or None)
            if link.port == EDITOR:
                # Files can be put there, as they can be attached.
                await work.transcript.mark_private(link.thread_id)
            return await links.seal(work, replace(link, expires_at=int(work.now) + seconds), "cookie"), seconds

    async def note_refusal(self, given: Pass, reason: str) -> None:
        # An erased person's id must not come back into the log.
        if reason != ERASED:
            async with self.database.write() as work:
                await work.audit.add(given.principal, "refused", given.subject, given.place, None, reason=reason)

    async def is_at_work(self, given: Pass) -> bool:
        async with self.database.read() as work:
            return bool(await work.erasure.unfinished([given.thread_id]))

    def grant(self, given: Pass) -> Grant:
        async def standing(work: Work) -> Standing:
            return (await self.current.access_in(work)).least(given.people)

        doorkeeper = Doorkeeper(self.current, self.database, given.thread_id, given.place, given.principal, standing)
        return Grant(binds_in(self.current.settings(), given.place), doorkeeper)
