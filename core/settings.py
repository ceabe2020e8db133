"""The settings of the agent and the gateway."""

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, SecretStr, field_validator
from yarl import URL

from core.knowledge.search.settings import EmbeddingSettings
from core.memory.settings import MemorySettings
from core.models.settings import ModelSettings
from core.policy.settings import Names, PolicySettings
from core.schedules.draft import ScheduleSettings
from core.systems.settings import SystemSettings
from core.web.settings import WebSettings
from core.workstation.settings import HostList, WorkstationSettings


class SpeechSettings(BaseModel):
    transcription_model: str | None = Field(None, description="A LiteLLM model for speech, such as openai/whisper-1.")
    transcription_base_url: HttpUrl | None = Field(None, description="The transcription server's address.")
    transcription_api_key: SecretStr | None = Field(None, description="The transcription model's key.")
    whisper_model: str | None = Field(
        None, description="A Whisper model to run here: a size, a repository or a folder."
    )


class RunSettings(BaseModel):
    max_turns: int = Field(1000, ge=1, description="Model replies in one run, with those of its sub-agents.")
    max_run_seconds: float = Field(4 * 3600, gt=0, description="Working time of one run.")
    max_runs: int = Field(200, ge=1, description="Runs at once. More wait their turn.")
    drain_seconds: float = Field(4, ge=0, le=86_400, description="How long a stopping server lets its runs go on.")
    max_bot_turns: int = Field(5, ge=1, description="Messages from an allowed bot that are answered in a row.")


class RetentionSettings(BaseModel):
    """Without an age, it is kept for ever."""

    keep_transcripts_days: int | None = Field(None, ge=1, le=36_500, description="What people and models wrote.")
    keep_traces_days: int | None = Field(None, ge=1, le=36_500, description="The record of runs and their calls.")
    keep_files_days: int | None = Field(None, ge=1, le=36_500, description="Threads' files and stored copies.")
    keep_audit_days: int | None = Field(None, ge=1, le=36_500, description="The audit log and past spending.")


class LinkSettings(BaseModel):
    public_url: str | None = Field(None, description="Where people reach the server: https://hartline.example.")
    download_link_hours: float = Field(72, ge=0.01, le=24 * 365, description="How long a link to a large file works.")

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, given: str | None) -> str | None:
        if given is None:
            return None
        url = URL(given)
        if url.scheme not in ("http", "https") or not url.host or url.raw_path_qs != "/" or url.user or url.fragment:
            raise ValueError("it should be a scheme, a host and any port, such as https://hartline.example")
        return str(url.origin())


class ChannelSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    instructions: str = Field("", description="Standing instructions for this channel, after those for everyone.")
    network_allow: HostList = Field((), description="Hosts that its sandboxes may connect to, besides everyone's.")
    team_memory: bool | None = Field(None, description="Whether all who can read it may know what the team knows.")

    @field_validator("instructions", mode="before")
    @classmethod
    def _one_to_a_line(cls, given: object) -> object:
        return "\n".join(given) if isinstance(given, list) and all(isinstance(each, str) for each in given) else given


class SubagentKind(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    description: str = Field(min_length=1, max_length=300, description="Tells the lead when to use it.")
    prompt: str = Field("", description="Added to a sub-agent's system prompt.")
    tools: Names | None = Field(None, description="The only tools it may use. `*` is a wildcard.")
    model: str | None = Field(None, description="By default, the thread's.")
    max_turns: int | None = Field(None, ge=1)
    max_seconds: float | None = Field(None, gt=0)


class AgentSettings(
    ModelSettings,
    SpeechSettings,
    RunSettings,
    WebSettings,
    ScheduleSettings,
    PolicySettings,
    RetentionSettings,
    LinkSettings,
    WorkstationSettings,
    MemorySettings,
    EmbeddingSettings,
    SystemSettings,
):
    """Each run takes these as they are when it starts."""

    instructions: str = Field("", description="Standing instructions for every run.")
    channels: dict[str, ChannelSettings] = Field({}, description="By platform and channel, such as slack:C012.")
    max_subagents: int = Field(12, ge=0, description="Sub-agents of one run at once. More queue. 0 turns them off.")
    subagent_max_turns: int = Field(100, ge=1, description="Model replies of one sub-agent.")
    subagent_max_seconds: float = Field(1800, gt=0, description="Working time of one sub-agent.")
    max_repairs: int = Field(3, ge=0, description="How often work that fails its goal's check goes back to the agent.")
    subagents: dict[str, SubagentKind] = Field({}, description="Named kinds of sub-agent.")
