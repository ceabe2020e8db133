"""Who may talk to the bot, and in which role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeGuard

from core.messages import Sender
from core.policy.settings import Role
from storage.access import Granted
from storage.records import Person

EVERYONE = "*"
WEBHOOK = "webhook"
"""With a colon and its name, a webhook's principal."""
Standing = Role | Literal["stranger", "revoked"]
_LEAST_FIRST: tuple[Standing, ...] = ("revoked", "stranger", "guest", "webhook", "member", "admin")
UNTRUSTED: tuple[Role, ...] = ("guest", "webhook")
"""What these ask for, any member may approve."""


def person(platform: str, sender: Sender, places: Sequence[str]) -> Person:
    """Another bot is known only by its own id."""
    others = () if sender.is_bot else (*places, *[EVERYONE] * (not sender.is_outsider))
    return tuple(f"{sender.platform or platform}:{name}" for name in dict.fromkeys([sender.id, *others]))


def is_webhook(principal: str) -> bool:
    return principal.startswith(f"{WEBHOOK}:")


def is_admitted(standing: Standing) -> TypeGuard[Role]:
    return standing not in ("stranger", "revoked")


def rank(standing: Standing) -> int:
    return _LEAST_FIRST.index(standing)


@dataclass(frozen=True)
class Access:
    """Closed by default: a platform with no list admits nobody."""

    allowed: Mapping[str, frozenset[str]]
    """For each platform that is on, the ids of the people, channels and servers that are members."""
    guests: Mapping[str, frozenset[str]]
    admins: tuple[str, ...]
    """Each as PLATFORM:ID."""
    operator: str
    """The principal of whoever is at the terminal."""
    granted: Mapping[str, Granted] = field(default_factory=dict)
    webhooks: frozenset[str] = frozenset()

    def standing(self, who: Person) -> Standing:
        """The most specific id decides: the person's, then the channel's, then the server's."""
        return next(filter(None, map(self._of, who)), "stranger")

    def least(self, people: Iterable[Person]) -> Standing:
        return min(map(self.standing, people), key=rank)

    @property
    def reachable_admins(self) -> list[str]:
        named = [*self.admins, *(subject for subject, role in self.granted.items() if role == "admin")]
        return [subject for subject in dict.fromkeys(named) if subject.partition(":")[0] in self.allowed]

    def _of(self, subject: str) -> Standing | None:
        """A grant wins over the lists, but not over the admins in the settings, who so cannot be locked out."""
        platform, _, name = subject.partition(":")
        if subject == self.operator or subject in self.admins:
            return "admin"
        if platform == WEBHOOK:
            return "webhook" if name in self.webhooks else None
        if subject in self.granted:
            return self.granted[subject]
        if name in self.guests.get(platform, ()):
            return "guest"
        return "member" if name in self.allowed.get(platform, ()) else None


def allow_setting(platform: str) -> str:
    return f"{platform.upper()}_ALLOW"


def guests_setting(platform: str) -> str:
    return f"{platform.upper()}_GUESTS"
