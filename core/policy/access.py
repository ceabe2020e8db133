"""Who may talk to the bot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.messages import Sender

EVERYONE = "*"


@dataclass(frozen=True)
class Access:
    """Closed by default: a platform with no list admits nobody."""

    allowed: Mapping[str, frozenset[str]]
    """By platform, the ids of people, channels and servers."""
    bot_turns: int
    """How many messages in a row from admitted bots are answered in one conversation."""
    admins: tuple[str, ...] = ()
    """As principals."""
    operator: str = ""
    """The principal of whoever is at the terminal."""

    def is_admin(self, principal: str) -> bool:
        return principal == self.operator or principal in self.admins

    def admits(self, platform: str, sender: Sender, places: Sequence[str]) -> bool:
        """Another bot is admitted only by its own id."""
        names = (sender.id,) if sender.is_bot else (sender.id, *places, *[EVERYONE] * (not sender.is_outsider))
        return not self.allowed.get(platform, frozenset()).isdisjoint(names)


def allow_setting(platform: str) -> str:
    return f"{platform.upper()}_ALLOW"
