"""Where a conversation stands, worked out from its messages alone."""

import re
from dataclasses import dataclass, field

from bots.starter.steps import Described, Executed, Presented, Unfinished, read_step
from bots.starter.wire import Message
from core.attachments.listing import ATTACHED, FAILED, SPOKEN, VOICE_NOTE

HEADER = re.compile(r"\A\[\d{4}-[^\]\n]*\] [^\n]*:(\n|\Z)")
OVERHEARD = re.compile(r"\A\[\d{4}-[^\]\n]*\] Other people's words[^\n]*:\n>")
QUOTATION = re.compile(r"^[^\n]* \(quoted words\):(\n>[^\n]*)*$", re.MULTILINE)
FAILED_ATTACHMENTS = re.compile(rf"(?:\A|\n){FAILED}\n- ")
ATTACHMENTS = re.compile(rf"(?:\A|\n){ATTACHED}((?:\n[- ] [^\n]*)+)\s*\Z")
ATTACHMENT = re.compile(r"^- (/.+) \([^()]*\)$", re.MULTILINE)
VOICE = re.compile(rf"^- [^\n]*\n  {re.escape(VOICE_NOTE)}$", re.MULTILINE)
NOTE = "[Hartline"
"""Starts a summary or a nudge, which a model this small would take for the request."""
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class Exchange:
    asked: str
    answered: str


@dataclass
class Job:
    """Everything that people have said since the last answer, and the work done on it."""

    earlier: list[Exchange] = field(default_factory=list)
    tables: tuple[str, ...] = ()
    """The tables attached to this job, or else the last ones that the thread used."""
    said: list[str] = field(default_factory=list)
    attached: list[str] = field(default_factory=list)
    described: Described | None = None
    attempts: list[Executed] = field(default_factory=list)
    unfinished: list[Unfinished] = field(default_factory=list)
    """The calls since the last one that finished."""
    presented: bool = False
    lost_a_file: bool = False

    @property
    def request(self) -> str:
        return "\n".join(self.said)

    @property
    def attached_tables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for path in self.attached if path.lower().endswith(TABLE_SUFFIXES)))

    def hear(self, message: str) -> None:
        text, *failures = FAILED_ATTACHMENTS.split(HEADER.sub("", message))
        paths = []
        if (listing := ATTACHMENTS.search(text)) and ATTACHMENT.search(listing[1]):
            text, paths = text[: listing.start()], ATTACHMENT.findall(VOICE.sub("", listing[1]))
        # A model this small would take other people's words for the request. Their tables may be what it is about.
        if OVERHEARD.match(message):
            text, paths = "", [path for path in paths if path.lower().endswith(TABLE_SUFFIXES)]
        else:
            text = QUOTATION.sub("", text).replace(SPOKEN, "")
            self.lost_a_file |= bool(failures)
        if paths:
            self.attached += paths
            self.tables = self.attached_tables or self.tables
            self.described = None
        if text.strip():
            self.said.append(text.strip())
        # Code that was written before this message does not answer it.
        self.attempts, self.unfinished, self.presented = [], [], False


def read_job(messages: list[Message]) -> Job:
    job = Job()
    calls = {}
    for message in messages:
        if message.role == "user":
            for text in message.texts:
                if not text.startswith(NOTE):
                    job.hear(text)
        elif message.role == "assistant" and message.tool_calls:
            calls = {call.id: call.function for call in message.tool_calls}
        elif message.role == "assistant":
            job = Job([*job.earlier, Exchange(job.request, message.text)], job.tables)
        elif message.role == "tool" and message.tool_call_id in calls:
            match read_step(calls[message.tool_call_id], message.text):
                case Described() as described:
                    # This also keeps the tables known once the message that brought them has left the context.
                    job.described, job.tables, job.unfinished = described, described.paths, []
                case Executed() as executed:
                    job.attempts, job.unfinished = [*job.attempts, executed], []
                case Unfinished() as unfinished:
                    job.unfinished.append(unfinished)
                case Presented():
                    job.presented = True
    return job
