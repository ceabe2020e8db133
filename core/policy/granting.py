"""Giving and taking roles, and pairing strangers. The `access` command and the command line both come here."""

import secrets
from dataclasses import dataclass
from typing import cast, get_args

from core.current import Current
from core.policy import telling
from core.policy.access import Access, is_admitted
from core.policy.settings import PersonsRole, Role
from core.schedules.draft import Refusal
from core.wording import one_line
from storage.access import Granted, Pairing
from storage.database import Work
from storage.records import Person

MOST_CODES = 50
"""At one time, so that a crowd of strangers cannot make the bot write to each."""
CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
CODE_LENGTH = 8
MOST_LISTED = 40
HELP = """\
!access accept CODE admits a stranger as a member. Add guest or admin for another role.
!access grant ID ROLE gives a person, a channel or a server the role guest, member or admin.
!access revoke ID shuts them out, and !access clear ID leaves them to the settings again."""


def new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))


async def pair(work: Work, principal: str, name: str, conversation_id: int, hours: float) -> str | None:
    """A new code. Empty if they have one still, and None if they can have none."""
    live = await work.pairings.live()
    if any(each.principal == principal for each in live):
        return ""
    if not hours or len(live) >= MOST_CODES:
        return None
    code = new_code()
    pairing = Pairing(principal, code, one_line(name, 80), conversation_id, work.now + hours * 3600)
    return code if await work.pairings.add(pairing) else ""


@dataclass(frozen=True)
class Registrar:
    """Acts for an admin. Each method returns plain text for them, or raises Refusal before it has changed anything."""

    work: Work
    current: Current
    by: str

    async def accept(self, code: str, role: PersonsRole) -> str:
        wanted = code.upper().replace("-", "")
        if not (pairing := next((each for each in await self.work.pairings.live() if each.code == wanted), None)):
            raise Refusal(f"There is no pairing code “{one_line(code, 20)}”. It may have expired, or been used.")
        return f"{await self.grant(pairing.principal, role)} They go by “{pairing.name}”."

    async def grant(self, subject: str, role: Granted) -> str:
        self._check(subject)
        await self.work.grants.set(subject, role, self.by)
        pairing = await self.work.pairings.take(subject)
        await self.work.audit.add(self.by, "granted", subject, role=role, paired=bool(pairing) or None)
        if role == "revoked":
            return f"{subject} is shut out. Their work stops, and their schedules pause when they are next due."
        if pairing:
            welcome = telling.plainly("An admin has let you in. Please send your request again.")
            await self.work.outbox.add(pairing.conversation_id, welcome, "")
        return f"{subject} is now {_named(role)}."

    async def clear(self, subject: str) -> str:
        if not await self.work.grants.remove(subject):
            raise Refusal(f"{one_line(subject, 60)} has no grant. What the settings give is changed there.")
        await self.work.audit.add(self.by, "granted", subject, role="as in the settings")
        return f"{subject} is left to the settings again."

    def _check(self, subject: str) -> None:
        if not self.current.is_id(subject):
            raise Refusal(f"“{one_line(subject, 60)}” should be a platform and an id, like slack:U012 or telegram:42.")
        if subject in self.current.access().admins:
            raise Refusal(f"{subject} is an admin in HARTLINE_ADMINS. Change that there.")


async def reply(work: Work, current: Current, access: Access, who: Person, words: str, *, is_alone: bool) -> str:
    """To the `access` command, in plain text."""
    role, (verb, *rest) = access.standing(who), words.split() or [""]
    own = f"You are {who[0]}, and here you are {_named(role)}." if is_admitted(role) else ""
    if role != "admin":
        if verb:
            await work.audit.add(who[0], "refused", "!access", reason="only an admin can change access")
        return own + " Only an admin can change who has access." * bool(verb)
    registrar = Registrar(work, current, who[0])
    subject = "" if not rest else rest[0] if ":" in rest[0] else f"{who[0].partition(':')[0]}:{rest[0]}"
    try:
        match verb.lower(), [word.lower() for word in rest[1:]]:
            case "accept", [] | [_] as named if rest:
                return await registrar.accept(rest[0], _role(named[0]) if named else "member")
            case "grant", [named_role]:
                return await registrar.grant(subject, _role(named_role))
            case "revoke", [] if rest:
                return await registrar.grant(subject, "revoked")
            case "clear", [] if rest:
                return await registrar.clear(subject)
    except Refusal as refusal:
        return str(refusal)
    return "\n\n".join([own, *(await _overview(work) if is_alone else []), HELP])


async def _overview(work: Work) -> list[str]:
    grants = [f"{each.subject}: {each.role}" for each in await work.grants.everything()]
    codes = [f"{each.code}: {each.principal}, “{one_line(each.name, 40)}”" for each in await work.pairings.live()]
    return [
        "\n".join(
            [title, *lines[:MOST_LISTED], *[f"And {len(lines) - MOST_LISTED} more."] * (len(lines) > MOST_LISTED)]
        )
        for title, lines in (("Given by admins:", grants), ("Waiting to be paired:", codes))
        if lines
    ]


def _role(word: str) -> PersonsRole:
    if word not in get_args(PersonsRole):
        raise Refusal(f"There is no role “{one_line(word, 20)}”. There are: guest, member and admin.")
    return cast(PersonsRole, word)


def _named(role: Role) -> str:
    return "an admin" if role == "admin" else f"a {role}"
