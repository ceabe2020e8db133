"""What passes between the gateway and an adapter, in both directions."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from core.cards import Card

REPEAT_MARK = "(Possible repeat: I could not confirm that this was delivered.)"


@dataclass(frozen=True)
class Conversation:
    """A place on a platform that maps to one agent thread. `thread` is empty where the channel is the place."""

    platform: str
    account: str
    channel: str
    thread: str = ""


@dataclass(frozen=True)
class Sender:
    id: str
    name: str
    is_bot: bool = False
    is_outsider: bool = False
    """They belong to another organisation. Their `places` then hold only that organisation's id, if it is known."""
    platform: str = ""
    """Where their id belongs, if they have signed in here with an account from elsewhere."""


@dataclass(frozen=True)
class Attachment:
    """A file on the platform. `ref` is stored, so it holds no secret and must still work after a restart."""

    name: str
    ref: str
    size: int | None = None
    voice: bool = False
    """It was recorded in the chat, in place of typing."""


@dataclass(frozen=True)
class Quote:
    """Words that a message carries or points to, which its sender did not write for it."""

    kind: Literal["reply", "forward"]
    author: str
    """A name. Empty where the platform hides it."""
    text: str
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Readers:
    """Who can read a place. It decides what the bot may recall there."""

    who: Literal["sender", "colleagues", "anyone", "outsiders"]
    """One person alone; only people of the organisation that installed the bot; whoever has joined; or others too."""
    apart: str = ""
    """The id of a thread that some who can read its channel cannot."""


@dataclass(frozen=True)
class Incoming:
    """One message that a person wrote."""

    key: str
    """The message's identity within the account: the same for every redelivery, and when read from history."""
    conversation: Conversation
    message_id: str
    """What an answer replies to, in any form that the adapter likes. It comes back as `Outgoing.reply_to`."""
    sender: Sender
    text: str
    """As the person would read it: names for ids, and no mention of the bot. A native command is "/name argument"."""
    sent_at: float
    addressed: bool
    """A mention, a direct message or a command. Anything else counts only in a conversation that the bot is in."""
    attachments: tuple[Attachment, ...] = ()
    places: tuple[str, ...] = ()
    """The ids, besides the sender's, by which an allow-list may admit this message: channel, server."""
    continues: str | None = None
    """Where reply chains make the conversation: the id of the message replied to. If known, its conversation wins."""
    origin: Conversation | None = None
    """Where it was written, if that is the top of a channel. Refusals and replies to commands go here."""
    quotes: tuple[Quote, ...] = ()
    to_others: bool = False
    """It mentions a person or a group, or replies to another person."""
    midway: bool = False
    """It was written in a thread that was there before it."""
    linger: float = 0.0
    """More of the same act may follow, as in an album or a split paste. No run reads it for this many seconds."""
    readers: Readers | None = None
    """None where the adapter cannot tell."""
    verbatim: bool = False
    """A program sent it as a request, so it is one even if it reads like a command."""

    @property
    def is_direct(self) -> bool:
        """Nobody but its sender and the bot can read it."""
        return not (self.origin or self.conversation.thread)


@dataclass(frozen=True)
class Button:
    label: str
    """Plain text of at most 60 characters."""
    action: str
    """At most 40 ASCII characters, which a click brings back."""
    danger: bool = False
    decides: bool = False
    """It settles a request for approval, so writing its label would not do."""
    is_optional: bool = False
    """No work waits for that decision."""


@dataclass(frozen=True)
class Click:
    action: str
    sender: Sender
    places: tuple[str, ...]
    """As for a message that the same person wrote in the same place."""
    key: str = field(default="", compare=False)
    """The platform's identity for it, wherever it may be delivered or read again."""


@dataclass(frozen=True)
class Text:
    """One message's worth of text: in the platform's markup, and plain for when that markup is refused."""

    body: str
    plain: str
    rich: str = ""
    """If it has a native table, the same content in the platform's richer form, to be sent in place of `body`."""


@dataclass(frozen=True)
class Document:
    """What is too large to read in a chat, and goes as a file."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Preview:
    """The answer so far. It ends at a word's end, perhaps with markup still open, and only ever grows."""

    markdown: str
    recipient: str
    """The id of the person who asked."""


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    size: int


Part = Text | File | Card | Preview


@dataclass(frozen=True)
class Outgoing:
    """One outbox row, as an adapter sees it."""

    key: str
    """Unique, stable across attempts and restarts, and at most 25 letters and digits."""
    conversation: Conversation
    part: Part
    queued_at: float
    """No earlier attempt can be older than this, which bounds a search of history."""
    reply_to: str = ""
    plain: bool = False
    """The markup was refused: send `Text.plain` with no formatting."""
    repeat: bool = False
    """An earlier attempt may have arrived: show REPEAT_MARK with the part, whatever its kind."""
    buttons: tuple[Button, ...] = ()
    """At most 10, under a text or a card, also when it is sent plain. An edit replaces them, so none removes them."""

    def marked(self, body: str) -> str:
        """The text to send, with the mark if it is due. Renderers leave room for it."""
        return f"{body}\n{REPEAT_MARK}" if self.repeat else body
