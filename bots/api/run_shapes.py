"""A run and its steps as the API gives them. They are made from the trace that `hartline runs export` prints."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from bots.api.shapes import Page
from core import trace
from core.policy import secrets
from core.provenance.history import Part
from core.wording import clip
from core.workstation import links
from storage.records import Json
from storage.traces import TracedRun

RunState = Literal["queued", "running", "done", "failed", "stopped"]


class TokenUsage(BaseModel):
    input_tokens: int
    output_tokens: int
    cached_tokens: int = Field(description="The part of the input that the provider had cached.")
    cost: float | None = Field(description="In dollars. Null where no price is known.")
    estimated: bool = Field(description="The server reported no counts, so these are Hartline's.")


class AgentRun(BaseModel):
    id: int
    state: RunState
    started_at: datetime
    seconds: float | None = Field(description="Null until it has ended.")
    steps: int = Field(description="With those of its sub-agents, as is `usage`.")
    usage: TokenUsage


class RunSummary(AgentRun):
    thread_id: str
    platform: str
    channel: str = Field(description="As PLATFORM:ID.")
    person: str = Field(description="Who asked, as PLATFORM:ID.")
    person_name: str
    request: str = Field(description="The message that started it. A long one loses its middle.")

    @classmethod
    def of(cls, run: TracedRun) -> Self:
        shown = secrets.scrubbed(trace.overview(run))
        request = clip(links.hidden(shown["request"]), 2000)
        own = {"thread_id": run.thread_id, "channel": run.address.place, "request": request}
        return cls.model_validate(shown | own | {"person": run.principal, "person_name": shown["name"]})


class FileChange(BaseModel):
    path: str
    how: str = Field(description="created, changed or removed.")
    certain: bool = Field(description="False if a command that ran beside this one may have done it.")


class Step(BaseModel):
    id: str | None = Field(description="A call's, such as m17 or t42.3.1. A message has none.")
    type: Literal["message", "check", "model", "tool"]
    parent: str | None = Field(description="For a sub-agent's step, the call that started the sub-agent.")
    name: str = Field(description="The model, the tool, or a message's role.")
    started_at: datetime
    seconds: float | None = Field(description="Null for a call that has not finished, or never did.")
    input: str | None = Field(None, description="A tool's arguments, as the model wrote them.")
    output: str | None = Field(description="A result, a message, or a reply. A whole step's reply has its calls too.")
    calls: list[str] = Field([], description="The tools that a reply asks for.")
    reasoning: str | None = None
    error: str | None = None
    is_clipped: bool = Field(False, description="A long text has lost its middle. The step's own route has it whole.")
    purpose: str | None = Field(None, description="Of a model call: reply, summary or review.")
    usage: TokenUsage | None = None
    changes: list[FileChange] = []
    more_changes: int = Field(0, description="How many changed files are not listed.")
    subagent: AgentRun | None = None

    @classmethod
    def of(cls, event: Json, parent: str | None, most_characters: int | None = None) -> Self:
        event = secrets.scrubbed(event | {"subagent": event.get("subagent") and event["subagent"] | {"events": ()}})
        if event["type"] == "message":
            message, kind = event["message"], "check" if event["check"] else "message"
            said = {"type": kind, "name": message["role"], "started_at": event["at"], "output": trace.text_of(message)}
            return cls.model_validate(said | {"id": None, "parent": parent, "seconds": 0})
        if event["type"] == "model":
            reply = event["output"] or {}
            event["calls"] = [each["function"]["name"] for each in reply.get("tool_calls", ())]
            words = trace.text_of(reply) if most_characters is None else reply.get("content")
            texts = {"input": None, "output": words or None, "reasoning": reply.get("reasoning_content")}
        else:
            texts = {"input": event["input"], "output": event["output"]}
        shown = {name: text and clip(text, most_characters or len(text)) for name, text in texts.items()}
        own = {"parent": parent, "name": event.get("model") or event["tool"], "is_clipped": shown != texts}
        return cls.model_validate(event | shown | own)


class GivenMessage(BaseModel):
    role: str
    text: str


class ModelInput(BaseModel):
    system: str
    tools: list[Json] = Field(description="Their definitions, in the chat-completions form.")
    messages: list[GivenMessage]


class WholeStep(Step):
    given: ModelInput | None = Field(None, description="All that a model call was given.")


class RunGoal(BaseModel):
    objective: str
    requirements: list[str]
    dropped: list[str] = Field(description="Requirements that the requester withdrew.")


class GoalCheck(BaseModel):
    name: str
    state: Literal["pending", "met", "unmet", "unverified"]
    detail: str


class CheckRound(BaseModel):
    round: int
    at: datetime
    final: bool = Field(description="False if the work was sent back for repair.")
    checks: list[GoalCheck]


class RunFile(BaseModel):
    path: str
    size: int
    sha256: str
    written_by: list[str] = Field(description="The calls of this run that wrote it.")


class Timeline(Page[Step]):
    total: int = Field(description="How many items there are on all pages.")
    run: RunSummary
    goal: RunGoal | None
    rounds: list[CheckRound]
    files: list[RunFile]
    removed: list[Part] = Field(description="What has passed its age: its messages, its calls, or earlier runs'.")
