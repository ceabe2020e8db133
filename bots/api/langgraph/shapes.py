"""Threads, runs and messages, in the forms of LangGraph and LangChain."""

import uuid
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from bots.api.langgraph.options import Strategy
from bots.api.shapes import moment
from core.cards import Todo
from storage.records import Json
from storage.web_runs import RunStatus, WebRun
from storage.web_threads import ThreadStatus

ASSISTANT = "lead_agent"
_DIGITS = 12


class Message(BaseModel):
    type: Literal["human", "ai", "tool", "AIMessageChunk", "remove"]
    id: str
    content: str = ""
    name: str | None = None
    additional_kwargs: Json = Field({})
    response_metadata: Json = Field({})


class AIMessage(Message):
    type: Literal["ai", "AIMessageChunk"] = "ai"
    tool_calls: list[Json] = Field([], description="Each has `id`, `name` and `args`.")
    invalid_tool_calls: list[Json] = Field([], description="Those whose arguments are no JSON object.")


class ToolMessage(Message):
    type: Literal["tool"] = "tool"
    tool_call_id: str


class Values(BaseModel):
    messages: list[AIMessage | ToolMessage | Message]
    title: str = Field(description="The start of the first message.")
    todos: list[Todo] = Field(description="The newest plan.")
    artifacts: list[str] = Field(description="The paths of the files that were presented.")


class Titled(BaseModel):
    title: str


class Asked(BaseModel):
    type: Literal["question", "approval"]
    text: str = Field(description="What a person would be shown, in Markdown.")
    choices: list[str] = Field(description="What `resume` takes. A question takes any other text too.")
    approval: int | None = Field(None, description="Its number in /api/approvals.")
    tool: str | None = None
    arguments: Json | None = None


class Interrupt(BaseModel):
    id: str
    value: Asked
    number: int | None = Field(description="Of the run that asked, in /api/runs.")


class Thread(BaseModel):
    thread_id: str
    created_at: datetime
    updated_at: datetime
    metadata: Json
    status: ThreadStatus
    values: Values | Titled = Field(description="A search gives only the title.")
    interrupts: dict[str, list[Interrupt]] = Field(description="Under the assistant's id, if there are any.")


class Checkpoint(BaseModel):
    thread_id: str
    checkpoint_ns: str = ""
    checkpoint_id: None = Field(None, description="Earlier states cannot be returned to.")
    checkpoint_map: None = None


class Task(BaseModel):
    id: str = ASSISTANT
    name: str = ASSISTANT
    interrupts: list[Interrupt]
    error: None = None
    checkpoint: None = None
    state: None = None
    result: None = None


class State(BaseModel):
    values: Values
    next: list[str] = Field(description="The assistant's id while it works or waits for an answer.")
    tasks: list[Task]
    interrupts: list[Interrupt]
    checkpoint: Checkpoint
    parent_checkpoint: None = None
    metadata: Json
    created_at: datetime


class Run(BaseModel):
    run_id: str
    thread_id: str
    assistant_id: str = ASSISTANT
    number: int | None = Field(description="The run's number in /api/runs, once it has started.")
    status: RunStatus = Field(description="One that is `interrupted` has asked something, or was cancelled.")
    created_at: datetime
    updated_at: datetime
    metadata: Json = Field({})
    multitask_strategy: Strategy = "enqueue"

    @classmethod
    def of(cls, run: WebRun) -> Self:
        return cls(
            run_id=run_id_of(run),
            thread_id=run.thread_id,
            number=run.request.run_id,
            status=run.status,
            created_at=moment(run.created_at),
            updated_at=moment(run.updated_at),
            **{name: value for name, value in run.details.items() if name in cls.model_fields},
        )


def run_id_of(run: WebRun) -> str:
    """It ends with the inbox row's id, so a run that a click or a decision began has one too."""
    return f"{str(uuid.uuid5(uuid.UUID(run.thread_id), 'runs'))[:-_DIGITS]}{run.request.id:0{_DIGITS}x}"


def row_id_in(run_id: str) -> int:
    return int(run_id[-_DIGITS:], 16)
