"""A person in a thread's sandbox: whether they may be there, and what it reaches meanwhile."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.current import Current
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
            return objection(self.current.settings(), await self.current.access_in(work), given.people, given.place)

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
