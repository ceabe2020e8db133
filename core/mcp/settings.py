"""One entry of `mcpServers` in extensions_config.json, once its `$VAR` values are filled in."""

import json
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

_NO_EFFECT = {"routing", "tools", "tool_name_prefix", "autoApprove", "alwaysAllow"}
"""What other programs keep in an entry, and Hartline has no use for."""
_UNSUPPORTED = {
    "envFile": "Put its variables in Hartline's .env, and name each in env as $NAME",
    "auth": "Nobody is there to sign in with a browser. Give a token in headers, or client credentials in oauth",
}
_SPELLINGS = {"transport": "type", "timeout": "tool_call_timeout"}
_STANDARD_OAUTH = {
    "grant_type": "client_credentials",
    "token_field": "access_token",
    "token_type_field": "token_type",
    "expires_in_field": "expires_in",
    "default_token_type": "Bearer",
}


def _filled(entry: dict[str, Any], ignored: set[str]) -> dict[str, Any]:
    """Programs that save every key give the unused ones as null or empty."""
    return {key: value for key, value in entry.items() if value not in (None, "") and key not in ignored}


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Seconds = Annotated[float, Field(gt=0, le=3600)]


def _web_address(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("it must be an http:// or https:// address, such as https://example.com/mcp")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]


class OAuthSettings(BaseModel):
    """The client credentials grant, as DeerFlow writes it."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    token_url: WebAddress = Field(repr=False)
    client_id: Text
    client_secret: str = Field(repr=False)
    scope: str = ""
    audience: str = ""
    extra_token_params: dict[str, Text] = Field({}, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _only_the_standard(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        entry = _filled(given, {"enabled", "refresh_skew_seconds"})
        for key, standard in _STANDARD_OAUTH.items():
            if entry.pop(key, standard) != standard:
                raise ValueError(f"only {standard} is supported as {key}. Use that, or give a token in headers")
        return entry


class ServerSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    enabled: bool = True
    type: Literal["stdio", "http", "sse"] | None = None
    description: str = ""
    command: Annotated[str, AfterValidator(str.strip)] | None = None
    args: tuple[Text, ...] = Field((), repr=False)
    env: dict[str, Text] = Field({}, repr=False)
    cwd: str | None = None
    url: WebAddress | None = Field(None, repr=False)
    headers: dict[str, Text] = Field({}, repr=False)
    oauth: OAuthSettings | None = None
    tool_call_timeout: Seconds = 120
    session_init_timeout: Seconds = 60
    safe: StrictBool | tuple[str, ...] | None = None
    """Which of its tools need no approval. Unless the operator says, those that it declares to be read-only."""
    public: StrictBool = False
    """What it returns is no secret."""
    sandbox: StrictBool = False
    """Each thread has one of its own, in its sandbox."""

    def is_safe(self, names: Iterable[str], *, is_read_only: bool) -> bool:
        if isinstance(self.safe, tuple):
            return any(fnmatchcase(name, pattern) for name in names for pattern in self.safe)
        return is_read_only or self.sandbox if self.safe is None else self.safe

    @property
    def transport(self) -> Literal["stdio", "http", "sse"]:
        if self.type or not self.url:
            return self.type or "stdio"
        return "sse" if urlsplit(self.url).path.rstrip("/").endswith("/sse") else "http"

    @model_validator(mode="before")
    @classmethod
    def _as_others_write_it(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        entry = _filled(given, _NO_EFFECT)
        for theirs, ours in _SPELLINGS.items():
            if theirs in entry:
                entry.setdefault(ours, entry.pop(theirs))
        disabled = entry.pop("disabled", False)
        if not isinstance(disabled, bool):
            raise ValueError("disabled must be true or false, without quotes")
        if disabled or entry.get("enabled") is False:
            # An entry that is switched off may be unfinished, or meant for another program.
            return {"enabled": False}
        for key, advice in _UNSUPPORTED.items():
            if key in entry:
                raise ValueError(f"{key} is not supported. {advice}")
        return entry

    @field_validator("type", mode="before")
    @classmethod
    def _one_spelling(cls, given: object) -> object:
        name = re.sub(r"[-_ ]", "", str(given)).lower().removeprefix("streamable")
        if name not in ("stdio", "http", "sse"):
            raise ValueError(f"{given!r} is not supported. Use stdio, http or sse")
        return name

    @field_validator("safe", mode="before")
    @classmethod
    def _yes_no_or_names(cls, given: object) -> object:
        if not (
            isinstance(given, bool) or (isinstance(given, list | tuple) and all(isinstance(x, str) for x in given))
        ):
            raise ValueError('it must be true, false, or a list of tools such as ["get_*"]')
        return given

    @field_validator("oauth", mode="before")
    @classmethod
    def _unless_switched_off(cls, given: object) -> object:
        return None if isinstance(given, dict) and given.get("enabled") is False else given

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError('each header is written as "Name": "value", with no space or colon in the name')
            if not (value.isascii() and value.strip().isprintable()):
                raise ValueError(f"the value of {name} must be one line of ASCII")
        return {name: value.strip() for name, value in headers.items()}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.enabled:
            return self
        if not self.type and bool(self.command) == bool(self.url):
            raise ValueError("give either command, for a program to start, or url, for a server that is running")
        needed, foreign = (
            ("command", ["url", "headers", "oauth"]) if self.transport == "stdio" else ("url", ["command", "sandbox"])
        )
        if not getattr(self, needed):
            raise ValueError(f"a server of type {self.transport} needs {needed}")
        for key in foreign:
            if getattr(self, key):
                raise ValueError(f"a server of type {self.transport} takes no {key}. Remove it, or change type")
        return self


KEYS = frozenset([*ServerSettings.model_fields, *_NO_EFFECT, *_SPELLINGS, "disabled"])
"""All that an entry may hold."""
