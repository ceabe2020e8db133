"""What storage returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Ending = Literal["done", "failed", "stopped"]
PartKind = Literal[
    "text", "file", "card", "question", "answered", "preview", "discarded", "fetch", "panel", "headline", "queued"
]
"""A question becomes answered. A preview becomes the answer's first text, or is discarded. A fetch adds files.

A panel is a text whose buttons keep working. A headline holds the parts that will follow in its thread.
The notice that a request is queued keeps no place in line, and is dropped once it is untrue.
"""
InboxState = Literal["held", "pending", "taken", "read", "overheard", "noted", "obeyed", "refused", "withdrawn"]
ScheduleState = Literal["active", "paused", "ended", "deleted"]
FiringOutcome = Literal["done", "unmet", "asked", "silent", "unchanged", "missed", "stopped", "failed", "blocked"]
"""One that is blocked has failed in a way that will not pass by itself."""

Person = tuple[str, ...]
"""The ids by which someone may have a role where they wrote, as PLATFORM:ID. The first is their principal."""

TO_PERSON = "(person)"
"""The account of a conversation whose channel is a person's id. Where that reaches them is asked at each send."""
TO_CHANNEL = "(channel)"
"""The account of a conversation that begins with a headline, until that is posted and gives it a place."""
UNPOSTED = "(scheduled)"
"""The account of a scheduled run's conversation, until its headline gives it a place. Nothing is sent there."""


class Address(NamedTuple):
    platform: str
    account: str
    channel: str
    thread: str

    @property
    def place(self) -> str:
        """The channel, as settings name it."""
        return f"{self.platform}:{self.channel}"


@dataclass(frozen=True)
class Scope:
    """The conversations that a process looks after: those of some platforms, or of one account there."""

    platforms: tuple[str, ...]
    account: str | None = None


@dataclass(frozen=True)
class Readership:
    """Who can read a conversation, as of its newest request."""

    who: Literal["sender", "colleagues", "anyone", "outsiders"]
    ids: tuple[str, ...] = ()
    """Those by which anyone there may have a role, as PLATFORM:ID."""
    apart: str = ""

    @classmethod
    def of(cls, stored: Json | None) -> "Readership | None":
        return cls(stored["who"], tuple(stored["ids"]), stored["apart"]) if stored else None


@dataclass(frozen=True)
class ConversationRow:
    id: int
    address: Address
    thread_id: str | None
    aside: bool
    """Whether people here also talk among themselves."""
    joined: bool
    """Whether a message was ever accepted here. A refusal alone does not bring the bot into a conversation."""
    model: str | None
    """The one that was chosen here, if any."""


@dataclass(frozen=True)
class InboxRow:
    id: int
    conversation_id: int
    run_id: int | None
    state: InboxState
    key: str
    source: str | None
    """The key of the message that it was made from, as by an edit or a retry."""
    principal: str
    message_id: str
    payload: Json
    sent_at: float
    not_before: float
    from_bot: bool
    people: tuple[Person, ...]
    """Whose authority it carries. Empty for what only is overheard."""


@dataclass(frozen=True)
class Waiting:
    """Work that could start now: an interrupted run, or with no `run_id`, a conversation with new messages."""

    conversation_id: int
    principal: str
    run_id: int | None = None
    crashes: int = 0


@dataclass(frozen=True)
class Run:
    id: int
    thread_id: str
    conversation_id: int
    address: Address
    history_owed: bool
    """The bot came into this thread part-way, and has not read its earlier messages yet."""
    model: str | None
    principal: str
    reply_to: str
    """As it was at the claim. `Runs.hold` gives the newest."""
    fence: int
    crashes: int
    """How often its process has died since it last finished a tool call."""
    worked: float
    """Seconds spent on it so far, without the time that it lay interrupted."""
    created_at: float

    @property
    def is_scheduled(self) -> bool:
        return self.address.account == UNPOSTED


@dataclass(frozen=True)
class Child:
    """A sub-agent's run."""

    id: int
    state: Literal["delegated"] | Ending
    worked: float


@dataclass(frozen=True)
class RunState:
    """A run, as someone who does not hold it sees it."""

    id: int
    reply_to: str
    created_at: float
    finished_at: float | None


@dataclass(frozen=True)
class Entry:
    """One message of a transcript, in the chat-completions form. `step` counts the run's model replies so far."""

    id: int
    run_id: int
    step: int
    message: Json
    effects: Sequence[Json] = ()
    """What the message means for the run, besides its text."""
    created_at: float = 0.0


@dataclass(frozen=True)
class ModelInput:
    """What a model was given, by reference, so that the trace does not grow with the square of a transcript."""

    purpose: Literal["reply", "summary", "review"]
    model: str
    prompt: str
    """The digest of the system message and the tools."""
    summary_id: int | None
    through_id: int
    """The last of the transcript's messages."""
    extra: Sequence[Json] = ()
    """Messages that followed, for this call alone."""


@dataclass(frozen=True)
class Usage:
    """What one model call took."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    """The part of the input that the provider had cached."""
    cost: float | None = None
    """In dollars. None where no price is known."""
    estimated: bool = False
    """The server reported no counts, so these are ours."""

    @property
    def amount(self) -> "Amount":
        return Amount(self.input_tokens + self.output_tokens, self.cost)


@dataclass(frozen=True)
class Blob:
    digest: str
    size: int


@dataclass(frozen=True)
class Deliverable:
    path: str
    blob: Blob


@dataclass(frozen=True)
class SourceRow:
    number: int
    details: Json
    read_at: float


@dataclass(frozen=True)
class Finding:
    subject: str
    predicate: str
    object: str
    source: str
    """A source's id, or the path of one of the thread's files."""


@dataclass(frozen=True)
class Head:
    """A row that may go next: the first of its conversation's answers, or one that keeps no place in line."""

    id: int
    conversation_id: int
    address: Address
    kind: PartKind
    sending: bool
    posted: bool
    streaming: bool
    in_line: bool
    """It is part of an answer, which keeps its order."""
    interim: bool
    """It shows a run that is still going, so a later state will replace it."""
    principal: str | None
    """Whose run it is of."""
    not_before: float
    sent_at: float | None


@dataclass(frozen=True)
class OutboxRow:
    id: int
    key: str
    conversation_id: int
    run_id: int | None
    kind: PartKind
    payload: Json
    revision: int
    reply_to: str
    fence: int
    failures: int
    """Attempts that were put off since the last success."""
    doubts: int
    """Attempts with an unknown outcome since then."""
    unsure: bool
    """An earlier attempt to post it has an unknown outcome."""
    repeat: bool
    plain: bool
    message_id: str | None
    streaming: bool
    """Its message is a stream that has not been closed."""
    created_at: float
    fallback_id: int | None
    """The conversation to which it goes if it cannot be delivered."""


@dataclass(frozen=True)
class Amount:
    tokens: int
    cost: float | None = None
    """In dollars. None where no price is known, which counts as nothing."""

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, (self.cost or 0) + (other.cost or 0))

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens - other.tokens, (self.cost or 0) - (other.cost or 0))


class LeaseLost(Exception):
    """The run was stopped or now belongs to another worker. Drop it without writing anything."""


class StorageUnavailable(Exception):
    """The database cannot be used now. The transaction may or may not have been committed."""
