"""The settings of memory."""

from pydantic import BaseModel, Field


class MemorySettings(BaseModel):
    memory_tokens: int = Field(600, ge=0, le=20_000, description="Of recalled facts in a turn. 0 recalls none.")
    memory_model: str | None = Field(None, description="The model that learns from quiet threads, or `none`.")
    memory_quiet_seconds: float = Field(180, ge=0, description="How long a thread is quiet before it is learned from.")
