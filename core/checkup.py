"""What `hartline doctor` and `hartline setup` ask of a platform, and the form of everything that they find."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

State = Literal["ok", "skipped", "warning", "failure"]

Recall = Callable[[str], Awaitable[str | None]]
"""Reads one of the adapter's durable notes."""


@dataclass(frozen=True)
class Finding:
    check: str
    """A name that stays the same between releases, such as `slack.scopes`."""
    state: State
    detail: str
    remedy: str = ""
    """Every warning and failure has one."""


@dataclass(frozen=True)
class Token:
    field: str
    """Its name in the platform's settings. The finding on it is named PLATFORM.FIELD."""
    label: str
    directions: Sequence[str]
    """The steps by which a person gets one."""


@dataclass(frozen=True)
class Bot:
    how_to_send: Callable[[str], str]
    """How a person sends it that code in a direct message. The code is shown after these words."""
    teams: Mapping[str, str]
    """Ids for the allow-list that admit a whole team, each with the words for who that is."""


@dataclass(frozen=True)
class Checkup:
    findings: Sequence[Finding]
    bot: Bot | None = None
    """None if the platform did not accept the bot's token."""


class Guide(Protocol):
    """The module `guide` in a platform's package."""

    @property
    def TOKENS(self) -> Sequence[Token]: ...

    async def examine(self, settings: Any, server: Recall | None) -> Checkup:
        """Ask the platform about the bot. It changes nothing, and takes or confirms no message.

        `server` is given while our own server is running, which must then be left undisturbed.
        """


@runtime_checkable
class HookedGuide(Protocol):
    """The guide of a platform that takes another last token if it is to deliver by HTTP."""

    def hooked_tokens(self, public_url: str | None) -> Sequence[Token]: ...
