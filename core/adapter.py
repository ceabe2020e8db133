"""What the gateway asks of a platform, and what it offers in return."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, Protocol, runtime_checkable

from core.messages import Attachment, Click, Conversation, Document, Incoming, Outgoing, Readers, Text


@dataclass(frozen=True)
class Limits:
    upload_bytes: int
    download_bytes: int
    progress_after: float = 3.0
    """Seconds that a run lasts before it gets a progress card. With 0, every run that takes a step gets one."""
    progress_every: float = 3.0
    """Least seconds between two states of one card."""
    preview_every: float | None = None
    """Likewise for a preview, where that can be less than a chat's second."""
    per_method: bool = False
    """Being told to slow down on edits or streams says nothing about posts."""
    prints: bool = False
    """A text that it has shown cannot be changed."""
    private_threads: bool = False
    """A thread may be hidden from some who can read its channel."""
    remembers: bool = False
    """Its History is what this process has seen, so intake keeps that for a run on any replica."""


@dataclass(frozen=True)
class Rate:
    """At most `calls` in any `seconds`, counted over everything that names the same bucket."""

    bucket: str
    calls: int
    seconds: float


Action = Literal["post", "upload", "edit", "signal", "open", "append", "close", "delete"]
"""The last five are those of Signalling and Streaming."""

WEBHOOKS = "/platforms/"
"""With a platform's name, the path at which it delivers by HTTP."""
Take = Callable[[Sequence[bytes]], Awaitable[None]]

COMMANDS = {
    "help": "What I can do, and these commands",
    "new": "Start afresh here, without the earlier messages and files",
    "stop": "Stop what I am doing here",
    "status": "What I am doing here",
    "model": "Which model answers here, or change to the one that you name",
    "skills": "List my skills, or those that match your words",
    "memory": "What I remember here, or the facts that have your words",
    "forget": "Remove a fact from my memory, by its number or its words",
    "files": "List this thread's files, or send the one that you name",
    "code": "Get a private link to this thread's editor, or to the port that you name",
    "run": "Run a runbook with no model, or list them",
    "retry": "Try the last request again",
    "schedule": "Do something regularly or later, or manage a schedule",
    "schedules": "List the schedules here",
    "usage": "What you have spent, and your budgets",
    "access": "Your role here. An admin can admit someone, or shut them out",
    "console": "Get a private link that signs an admin in to the web console",
}
"""What a platform offers as native commands."""


@dataclass(frozen=True)
class Place:
    """Somewhere that the bot can post unasked, and how one person stands there."""

    top: Conversation
    """The channel's top level. It is a thread or a topic only where that has an audience or a standing of its own."""
    name: str
    ids: tuple[str, ...] = ()
    """As `Incoming.places`, for a message that the person wrote there."""
    is_member: bool | None = None
    """Whether they may write there. None if the platform does not say."""
    zone: str = ""
    """Their IANA time zone, if the platform says."""
    is_outsider: bool = False
    """As for a Sender."""
    readers: Readers | None = None
    """With that person as the sender."""


class Receipt(Enum):
    ACCEPTED = auto()
    DUPLICATE = auto()
    REFUSED = auto()
    IGNORED = auto()
    """It asks nothing of the bot, and gets no reply."""
    OBEYED = auto()
    """It was a command. Its reply is queued, for `origin` if there is one, and it starts no conversation."""


class Inbox(Protocol):
    """The gateway, as one adapter sees it."""

    async def alone(self, account: str, listen: Callable[[], Awaitable[None]]) -> None:
        """Run `listen` once this is the one replica that listens to that bot, which may be never.

        If it loses that place, `listen` is cancelled and this raises ConnectionError.
        """

    async def posted(self, take: Take, wait: float) -> bool:
        """Give `take` the oldest bodies that the webhook brought to any replica. False if none came in `wait` seconds.

        They are given again unless it returns.
        """

    async def accept(self, message: Incoming) -> Receipt:
        """Commit the message. Acknowledge it, or move a cursor past it, only after this returns."""

    async def revise(self, message: Incoming) -> None:
        """Commit an edit: the whole message as it is now, under its first key and time. A repeat changes nothing."""

    async def withdraw(self, account: str, key: str) -> None:
        """Commit the deletion of a message, whether or not it was ever accepted."""

    async def click(self, click: Click) -> str:
        """Commit a button's click, and return a line of plain text for the one who clicked, and nobody else."""

    async def moved(self, account: str, old: str, new: str) -> None:
        """Commit a channel's change of id, under which its messages are numbered afresh. A repeat changes nothing.

        Its conversations move with it. Their threads, and the message ids kept for them, get the prefix "OLD/".
        """

    def disconnected(self, reason: str) -> None:
        """Report that the connection is lost or has gone silent, and is being replaced."""

    def connected(self, name: str) -> None:
        """Report that the platform is now listening, as the bot called `name`."""

    async def conversations(self, account: str, since: float) -> Sequence[Conversation]:
        """The conversations with an accepted message at or after `since`, most recently active first."""

    async def recall(self, key: str) -> str | None:
        """Read one of the adapter's durable notes, such as a cursor."""

    async def note(self, key: str, value: str | None) -> None:
        """Commit a durable note, or delete it with None."""


class Adapter(Protocol):
    """One platform. It never retries or waits out a rate limit: it raises an error that says what to do."""

    @property
    def platform(self) -> str: ...

    @property
    def limits(self) -> Limits: ...

    def render(self, markdown: str) -> Sequence[Text | Document]:
        """Turn Markdown into messages that fit, with room for REPEAT_MARK, then files for what is too large. Pure."""

    def rates(self, conversation: Conversation, action: Action) -> Sequence[Rate]:
        """The documented rates that such a call counts against. Pure."""

    async def receive(self, inbox: Inbox) -> None:
        """Sign in, then within `inbox.alone`, catch up and hand over messages. Cancelled, it closes what it opened.

        After any exception but Misconfigured it is called again, with a back-off. The methods below are called
        while it runs, whether or not it listens, and raise RetryAfter until it has signed in.
        """

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        """Yield the file's bytes. Raises RetryAfter, or GiveUp with a reason that the sender can be shown."""

    async def send(self, message: Outgoing) -> str:
        """Post one part, and return its message id."""

    async def edit(self, message: Outgoing, message_id: str) -> None:
        """Replace a message with this text or card, and its buttons with these."""

    async def find(self, message: Outgoing) -> str | None:
        """Settle a send whose outcome is unknown: its message id, or None if it surely did not arrive.

        Raises OutcomeUnknown when the platform cannot tell, and RetryAfter when it may tell later.
        """


@runtime_checkable
class Hooked(Protocol):
    """A platform that can deliver by HTTP, to any replica. None of this needs the adapter to be signed in."""

    @property
    def has_webhook(self) -> bool:
        """Whether it is set up to."""

    @property
    def secret(self) -> str:
        """One that every replica has, with or without the webhook."""

    def check(self, headers: Mapping[str, str], body: bytes) -> str | None:
        """The answer to a request that needs no more, or None if it is to be kept. Raises Forged or Unreadable."""


def has_webhook(adapter: Adapter) -> bool:
    return isinstance(adapter, Hooked) and adapter.has_webhook


@runtime_checkable
class Signalling(Protocol):
    """Signs of life. They are never stored or tried again, and are shed when their rates are used up."""

    async def signal(self, conversation: Conversation, message_id: str, *, first: bool) -> float | None:
        """Show that the message is being dealt with. Returns the seconds until the sign needs renewing, if it does."""

    async def unsignal(self, conversation: Conversation, message_id: str) -> None:
        """Take away a sign that would not fade by itself."""


@runtime_checkable
class Streaming(Protocol):
    """Showing an answer as it is written.

    Once the answer is whole, a preview that is a message is closed and then edited into the answer's first part.
    After one that is not, the answer is sent as usual. A preview of what proves to be no answer is deleted.
    """

    def streams(self, conversation: Conversation, reply_to: str) -> bool:
        """Whether a preview can be shown there. Pure."""

    async def stream(self, message: Outgoing, message_id: str | None) -> str | None:
        """Open a Preview, or with an id, append to it. Returns its id, or None if it is no message and will fade.

        Raises StreamEnded when it can no longer be appended to. Later states then come to `edit`, as a Preview.
        """

    async def close(self, message: Outgoing, message_id: str) -> None:
        """End the stream, if it has not ended, so that its message can be edited."""

    async def delete(self, message: Outgoing, message_id: str) -> None:
        """Remove a closed preview, if it is still there."""


@runtime_checkable
class History(Protocol):
    async def earlier(self, conversation: Conversation, message_id: str, limit: int) -> Sequence[Incoming]:
        """The thread's first message and the newest before that one, oldest first, and at most `limit` in all.

        Each has the key that it would have had live. The bot's own are left out. Raises RetryAfter or GiveUp.
        """


@runtime_checkable
class Channels(Protocol):
    """Posting where nobody has just asked. Each method may be repeated, and raises RetryAfter or GiveUp."""

    async def place(self, near: Conversation, person: str, named: str = "") -> Place | None:
        """The channel of `near`, whose account may be empty, or the one `named` as people there name it.

        None if no channel that the bot can see has that name or id. With no `person`, nobody is looked up.
        """

    async def under(self, top: Conversation, message_id: str, title: str) -> Conversation:
        """The conversation that a post of ours at `top` begins."""

    async def direct(self, person: str) -> Conversation:
        """Where a text reaches that person alone."""


class Misconfigured(Exception):
    """Connecting cannot work until the operator acts. The message says what is wrong and what to do."""


class Forged(Exception):
    """A request does not prove that the platform sent it."""


class Unreadable(Exception):
    """A request's body is nothing that the platform sends."""


class PlatformError(Exception):
    """A call failed. Each subclass is named for what the caller should do. No message holds a secret."""


class RetryAfter(PlatformError):
    """Nothing happened. Call again after `seconds`, or after a back-off if the platform named no time."""

    def __init__(self, reason: str, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Reformat(PlatformError):
    """The markup was refused. Send it plain."""


class Repost(PlatformError):
    """The message is gone, or cannot be edited into this. Post a new one. A preview is deleted first."""


class StreamEnded(PlatformError):
    """The stream has expired, or cannot take this text, and is closed. Edit its message instead."""


class OutcomeUnknown(PlatformError):
    """The call may have taken effect. Find out before sending again."""


class GiveUp(PlatformError):
    """It will never work. The message says why, in words for the person in the chat."""
