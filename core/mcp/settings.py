"""One entry of `mcpServers` in extensions_config.json, once its `$VAR` values are filled in."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ServerSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    enabled: bool = True
    type: Literal["stdio", "http", "sse"] | None = None
    description: str = ""
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field({}, repr=False)
    url: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
