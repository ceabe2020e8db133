"""What the agent asks of a platform that lets it read a channel's history."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from core.messages import Conversation, Sender


@dataclass(frozen=True)
class Wanted:
    """What to read: the message of a link with its thread, the thread of `here`, or a channel with its threads."""

    here: Conversation
    """Where the answer lands. Its account may be none of the platform's."""
    reply_to: str
    askers: tuple[str, ...]
    channel: str = ""
    """As people name it. Empty for that of `here`."""
    link: str = ""
    thread: bool = False
    since: float = 0
    until: float | None = None


@dataclass(frozen=True)
class Written:
    """A message in an Archive."""

    link: str
    at: float
    sender: Sender
    text: str
    """As a person would read it, with what it forwards and the names of its files."""
    thread: str
    """The same for a thread's first message and its replies."""
    is_reply: bool = False


@dataclass(frozen=True)
class Gap:
    """Something that a reading could not find, as a sentence."""

    text: str
    is_usual: bool = False
    """Every such reading has it, so people are not warned."""


@dataclass(frozen=True)
class Opened:
    name: str
    link: str
    messages: AsyncGenerator[Written | Gap, None]
    """A channel's top level from the newest back, then its threads, the last active first. Raises PlatformError."""


_Result = TypeVar("_Result")


class Patience(Protocol):
    async def __call__(self, request: Callable[[], Awaitable[_Result]]) -> _Result:
        """Make one call, waiting out RetryAfter. Raises PlatformError once the reading's calls or time are spent."""


@runtime_checkable
class Archive(Protocol):
    """Reading channels for the agent, with the bot's own posts and those of other bots."""

    async def zone_of(self, person: str) -> str:
        """Their IANA time zone, if the platform says."""

    async def open(self, wanted: Wanted, patiently: Patience) -> Opened:
        """Raises NotForHere unless the askers, and all who can read `here`, surely may read it."""


class NotForHere(Exception):
    """It has no reason, since one could show that a private channel exists."""
