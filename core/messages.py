"""What passes between the gateway and an adapter, in both directions."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from core.wording import one_line

REPEAT_MARK = "(Possible repeat: I could not confirm that this was delivered.)"
SHOWN_TODOS = 7
SHOWN_SUBTASKS = 4
SHOWN_OUTPUT = 4
SHOWN_CHECKS = 12
CARD_CHARACTERS = 1900
_TODO_SIGNS = {"pending": "○", "in_progress": "▸", "completed": "✓"}
_CHECK_SIGNS = {"pending": "☐", "met": "✓", "unmet": "✗", "unverified": "?"}
_SUBTASK_SIGNS = {"working": "↳", "waiting": "○", "done": "✓", "failed": "✗"}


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


@dataclass(frozen=True)
class Todo:
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"

    @property
    def line(self) -> str:
        return f"{_TODO_SIGNS[self.status]} {one_line(self.content, 80)}"


@dataclass(frozen=True)
class Subtask:
    """A sub-agent's work."""

    key: str
    title: str
    status: Literal["waiting", "working", "done", "failed"] = "waiting"
    step: str = ""

    @property
    def line(self) -> str:
        text = f"{self.title}: {self.step}" if self.step else self.title
        return f"{_SUBTASK_SIGNS[self.status]} {one_line(text, 80)}"


@dataclass(frozen=True)
class Check:
    """One of a goal's requirements, and how the work stands against it."""

    name: str
    state: Literal["pending", "met", "unmet", "unverified"] = "pending"
    detail: str = ""
    """What was found, in our words."""

    @property
    def line(self) -> str:
        return f"{_CHECK_SIGNS[self.state]} {self.name}" + (f": {self.detail}" if self.detail else "")


@dataclass(frozen=True)
class Card:
    """The latest state of a run's one progress message. Its words may quote the model: they are text, not markup."""

    status: Literal["working", "done", "unmet", "asked", "waiting", "failed", "stopped"]
    seconds: int
    steps: tuple[str, ...] = ()
    """The newest steps in plain words, oldest first."""
    count: int = 0
    """How many steps there have been in all."""
    plan: tuple[Todo, ...] = ()
    stopped_by: str = ""
    subtasks: tuple[Subtask, ...] = ()
    goal: str = ""
    checks: tuple[Check, ...] = ()
    cost: str = ""
    """Once the run has ended."""
    output: tuple[str, ...] = ()
    """The newest lines that the current step has printed."""

    @property
    def elapsed(self) -> str:
        minutes, seconds = divmod(self.seconds, 60)
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"

    @property
    def headline(self) -> str:
        elapsed = f"{self.elapsed} ({self.cost})" if self.cost else self.elapsed
        steps = f", {self.count} step{'s' * (self.count != 1)}" if self.count else ""
        left = sum(todo.status != "completed" for todo in self.plan)
        tally = steps + (f", {left} of {len(self.plan)} planned items not ticked off" if left else "")
        if failed := sum(subtask.status == "failed" for subtask in self.subtasks):
            tally += f", {failed} of {len(self.subtasks)} sub-tasks failed"
        is_verified = all(check.state == "met" for check in self.checks)
        verdict = (", goal met" if is_verified else ", not all of it verified") if self.goal else ""
        return {
            "working": f"⏳ Working… {elapsed}",
            "done": f"✅ Done in {elapsed}{tally}{verdict}",
            "unmet": f"⚠️ Goal not met after {elapsed}{tally}",
            "asked": f"❓ Paused for a question after {elapsed}{steps}",
            "waiting": f"❓ Paused for approval after {elapsed}{steps}",
            "failed": f"⚠️ Failed after {elapsed}{tally}",
            "stopped": f"⏹️ Stopped after {elapsed}{steps}" + (f", by {self.stopped_by}" if self.stopped_by else ""),
        }[self.status]

    @property
    def lines(self) -> list[str]:
        """What a chat shows under the headline. Once the run has ended, that is only its goal."""
        work = self._work_lines if self.status == "working" else []
        if not self.goal:
            return work
        room = CARD_CHARACTERS - len(literal("\n".join([self.headline, *work])))
        versions = (self._goal_lines(most) for most in range(SHOWN_CHECKS, -1, -1))
        return [*next((lines for lines in versions if len(literal("\n".join(lines))) < room), []), *work]

    def _goal_lines(self, most: int) -> list[str]:
        """Where not every check fits, those that failed stay."""
        shown = sorted(self.checks, key=lambda check: check.state not in ("unmet", "unverified"))[:most]
        more = len(self.checks) - len(shown)
        lines = [one_line(check.line, 120) for check in self.checks if check in shown]
        return [f"🎯 {one_line(self.goal, 150)}", *lines, *([f"… and {more} more"] if more else [])]

    @property
    def _work_lines(self) -> list[str]:
        """The plan around its current item, and the current step."""
        current = next((index for index, todo in enumerate(self.plan) if todo.status != "completed"), len(self.plan))
        start = max(0, min(current - 2, len(self.plan) - SHOWN_TODOS))
        later = len(self.plan) - start - SHOWN_TODOS
        return [
            *([f"{_TODO_SIGNS['completed']} {start} earlier"] if start else []),
            *(todo.line for todo in self.plan[start : start + SHOWN_TODOS]),
            *([f"{_TODO_SIGNS['pending']} {later} more"] if later > 0 else []),
            *(self._subtask_lines or [f"↳ {step}" for step in self.steps[-1:]]),
            *(f"│ {line}" for line in self.output),
        ]

    @property
    def _subtask_lines(self) -> list[str]:
        working = [subtask.line for subtask in self.subtasks if subtask.status == "working"]
        counts: Counter[str] = Counter(subtask.status for subtask in self.subtasks)
        tally = ", ".join(f"{counts[status]} {status}" for status in _SUBTASK_SIGNS if counts[status])
        return [f"Sub-agents: {tally}", *working[:SHOWN_SUBTASKS]] if working else []

    @property
    def markdown(self) -> str:
        """The card for a chat. It always fits in one message."""
        return literal("\n".join([self.headline, *self.lines]))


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


# Each sign only where it could be markup, because a pipe shows Markdown as it is.
_SIGNS = re.compile(r"[\\`*\[\]<>&~|]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])", re.MULTILINE)


def literal(text: str) -> str:
    """Escape text so that it reads as itself inside Markdown. Lines lose their indentation."""
    lines = "\n".join(line.strip() for line in text.splitlines())
    return _LIST_NUMBER.sub(r"\1\\\2", _SIGNS.sub(r"\\\g<0>", lines))


def fenced(text: str, language: str = "") -> str:
    """Text as a block of code in Markdown, which nothing inside can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
