"""What a client may send. An option that has no meaning here is refused by its name."""

import json
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from bots.api.shapes import Given, Paging, ThreadId
from core.wording import one_line, size
from storage.records import Json
from storage.web_runs import RunStatus
from storage.web_threads import ThreadOrder, ThreadStatus

MOST_METADATA_BYTES = 2**14
MOST_CHARACTERS = 200_000


def checked_metadata(metadata: Json) -> Json:
    if len((text := json.dumps(metadata, ensure_ascii=False)).encode()) > MOST_METADATA_BYTES:
        raise ValueError(f"It is larger than the limit of {size(MOST_METADATA_BYTES)}")
    # With a number beyond a double's range, the SDK could read no list that has this in it.
    json.dumps(json.loads(text, parse_int=float), allow_nan=False)
    return metadata


def _among(choices: object, advice: str = "") -> BeforeValidator:
    """Pydantic's own message for a Literal does not say what was given."""

    def check(value: object) -> object:
        if value not in get_args(choices):
            listed = ", ".join(get_args(choices))
            raise ValueError(f"{one_line(str(value), 40)} is not supported. {advice or f'Supported: {listed}'}")
        return value

    return BeforeValidator(check)


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Mode = Literal["values", "messages-tuple", "custom"]
Strategy = Literal["reject", "interrupt", "enqueue"]
_Human = Literal["human", "user"]
Name = Annotated[str, Field(max_length=200)]
Words = Annotated[str, Field(max_length=MOST_CHARACTERS)]
Metadata = Annotated[Json, AfterValidator(checked_metadata)]
Filter = Annotated[dict[Name, str | bool | int | float | None], AfterValidator(checked_metadata)]
_ONLY_TEXT = _among(Literal["text"], "Upload files to /api/threads/THREAD_ID/uploads")
_ONLY_HUMAN = _among(_Human, "Send only the new human message, since the thread keeps the earlier ones")


class Options(Given):
    @model_validator(mode="before")
    @classmethod
    def _supported(cls, given: object) -> object:
        """To the SDKs, an option that is null is not set."""
        if not isinstance(given, dict):
            return given
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := [one_line(name, 40) for name in given if name not in cls.model_fields]:
            raise ValueError(f"Not supported: {', '.join(unknown[:10])}")
        return given


class Selecting(Options):
    select: list[Name] = Field([], max_length=20, description="Accepted. Every field is given all the same.")


class Listing(Selecting, Paging):
    limit: int = Field(10, ge=1, le=1000)


class NewThread(Options):
    thread_id: ThreadId | None = None
    metadata: Metadata = Field({})
    if_exists: Literal["raise", "do_nothing"] = "raise"


class ThreadChange(Options):
    metadata: Metadata = Field({}, description="These keys are set, and the others stay.")


class ThreadQuery(Listing):
    metadata: Filter = Field({})
    ids: list[ThreadId] = Field([], max_length=1000)
    status: ThreadStatus | None = None
    sort_by: Annotated[ThreadOrder, _among(ThreadOrder)] = "created_at"
    sort_order: Literal["asc", "desc"] = "desc"


class StateQuery(Selecting):
    subgraphs: bool = Field(False, description="Accepted. There are none.")


class Block(BaseModel):
    type: Annotated[Literal["text"], _ONLY_TEXT]
    text: Words = ""


class NewMessage(BaseModel):
    """Also as a string, or as a pair of role and content."""

    role: Annotated[_Human, _ONLY_HUMAN] | None = None
    type: Annotated[_Human, _ONLY_HUMAN] | None = None
    content: list[Block] = Field(max_length=100, description="Or a string.")
    id: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, given: object) -> object:
        match given:
            case str():
                return cls._in_blocks({"content": given})
            case [role, content]:
                return cls._in_blocks({"role": role, "content": content})
            case dict() if "content" in given:
                return cls._in_blocks(given)
        return given

    @staticmethod
    def _in_blocks(message: Json) -> Json:
        blocks = message["content"] if isinstance(message["content"], list) else [message["content"]]
        return message | {"content": [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]}


class Input(Options):
    messages: Annotated[list[NewMessage], Field(min_length=1, max_length=100), BeforeValidator(_listed)]

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for message in self.messages for block in message.content)


class Command(Options):
    resume: Words | bool | Annotated[dict[Name, Words | bool], Field(min_length=1, max_length=100)] = Field(
        description="The answer to a question; approve, deny or always; or one of these for each interrupt's id."
    )


class Context(Options):
    """Only `model_name` has an effect. The others are accepted because DeerFlow's clients send them."""

    model_name: Name = ""
    thinking_enabled: Any = None
    reasoning_effort: Any = None
    is_plan_mode: Any = None
    subagent_enabled: Any = None
    max_concurrent_subagents: Any = None
    mode: Any = None
    thread_id: Any = None


class Config(Options):
    configurable: Context = Context()
    recursion_limit: int | None = Field(None, description="Accepted. HARTLINE_MAX_TURNS is the limit.")
    tags: list[Name] = Field([], max_length=100, description="Accepted, and not kept.")


class Streaming(Options):
    stream_mode: Annotated[list[Annotated[Mode, _among(Mode)]], Field(max_length=10), BeforeValidator(_listed)] = Field(
        []
    )


class NewRun(Streaming):
    assistant_id: Name
    input: Input | None = None
    command: Command | None = None
    metadata: Metadata = Field({})
    config: Config = Config()
    context: Context = Context()
    multitask_strategy: Annotated[Strategy, _among(Strategy)] = "reject"
    if_not_exists: Literal["create", "reject"] = "reject"
    on_disconnect: Literal["cancel", "continue"] = "continue"
    on_completion: Annotated[Literal["keep"], _among(Literal["keep"], "Delete the thread afterwards")] = "keep"
    stream_subgraphs: bool = Field(False, description="Accepted. Sub-agents show in the mode `custom`.")
    stream_resumable: bool = Field(True, description="Accepted. Every stream can be rejoined.")
    strict_resume: bool = Field(True, description="Accepted. Answering what is not open is always refused.")
    durability: Literal["sync", "async", "exit"] = Field("sync", description="Accepted. Every step is stored.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if (self.input is None) == (self.command is None):
            raise ValueError("Give either input.messages or command.resume")
        if self.input and not self.input.text.strip():
            raise ValueError("input.messages holds no text")
        return self


class RunQuery(Listing):
    status: RunStatus | Literal["timeout"] | None = None


class Joining(Streaming):
    cancel_on_disconnect: bool = False


class Cancelling(Options):
    wait: bool = Field(False, description="Accepted. The run has ended by the time of the reply.")
    action: Annotated[Literal["interrupt"], _among(Literal["interrupt"])] = "interrupt"
