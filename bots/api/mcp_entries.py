"""An entry of `mcpServers` in one shape, whichever program's spelling it has. Only what differs is written back."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bots import documents
from bots.api import masks
from bots.api.changing import Name, Text
from bots.extensions import SERVERS, is_off
from bots.http.errors import Refused
from bots.rewriting import Draft
from bots.sources import EXTENSIONS, Sources
from core.mcp.settings import KEYS, ServerSettings
from core.wording import one_line

Transport = Literal["stdio", "http", "sse"]
Pairs = Annotated[dict[Name, Text], Field(max_length=200)]


class Entry(BaseModel):
    """It also has the other keys of its entry in extensions_config.json, such as `safe` and `oauth`."""

    model_config = ConfigDict(extra="allow")

    enabled: bool
    type: Transport
    command: str | None
    args: list[str]
    env: dict[str, str] = Field(description="Each value is ***, or a $VAR.")
    url: str | None
    headers: dict[str, str] = Field(description="Each value is ***, or a $VAR.")
    description: str


class EntryChange(BaseModel):
    """`description` and the other keys of an entry, such as `safe`, stay if they are left out. Null clears one."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    enabled: bool = True
    type: Transport | None = Field(None, description="By default, what `command` or `url` implies.")
    command: Text | None = None
    args: list[Text] = Field([], max_length=200)
    env: Pairs = {}
    url: Text | None = None
    headers: Pairs = {}
    description: Text | None = Field(None, description="What it is for. The model reads this.")


def shown(sources: Sources) -> dict[str, Entry]:
    document = documents.parse_json(path := sources.home / EXTENSIONS, sources.texts[path])
    entries = document.section((SERVERS,), document.data.get(SERVERS))
    return {name: _shown(document.section((SERVERS, name), entry)) for name, entry in entries.items()}


def _shown(stored: dict[str, Any]) -> Entry:
    """One that is off may hold anything."""
    entry = {key: value for key, value in masks.masked(stored).items() if key not in ("disabled", "transport")}
    for key in ("env", "headers"):
        pairs = entry[key] if isinstance(entry.get(key), dict) else {}
        entry[key] = {name: _text(value) for name, value in pairs.items()}
    entry["args"] = list(map(_text, entry["args"])) if isinstance(entry.get("args"), list) else []
    entry |= {key: _text(entry.get(key)) or None for key in ("command", "url")}
    said = {"enabled": not is_off(stored), "type": _transport(stored), "description": _text(entry.get("description"))}
    return Entry.model_validate(entry | said)


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _transport(stored: dict[str, Any]) -> Transport:
    """The address may be a $VAR, so another with the same end stands in for it."""
    end = "sse" if _text(stored.get("url")).partition("?")[0].rstrip("/").endswith("/sse") else ""
    place = {"url": f"http://server/{end}"} if stored.get("url") else {"command": "program"}
    try:
        return ServerSettings.model_validate(place | {"type": stored.get("type") or stored.get("transport")}).transport
    except ValidationError:
        return "http" if stored.get("url") else "stdio"


def put(draft: Draft, name: str, change: EntryChange) -> bool:
    """Whether it changed."""
    is_new = name not in draft.extension(SERVERS)
    entry = draft.extension(SERVERS, name)
    before, old = dict(entry), _shown(entry).model_dump()
    given = change.model_dump(include={*EntryChange.model_fields, *(change.model_extra or {})} - {"type", "enabled"})
    if "description" not in change.model_fields_set:
        del given["description"]
    switch(entry, enabled=change.enabled)
    for key, value in given.items():
        if value == old.get(key) or (value in (None, "") and old.get(key) == ""):
            continue
        if value is None or (key in Entry.model_fields and not value):
            entry.pop(key, None)
        elif key in KEYS:
            entry[key] = masks.restored(key, value, old.get(key), before.get(key))
        else:
            raise Refused(422, f"{name}: “{one_line(key, 60)}” is not a setting of an MCP server.")
    has_moved = _address(entry) != _address(before)
    if (change.type and change.type != _transport(entry)) or (
        has_moved and not change.type and "transport" not in given
    ):
        entry.pop("transport", None)
        entry.pop("type", None)
        entry |= {"type": change.type} if change.type else {}
    if has_moved:
        masks.check_kept({key: value for key, value in (old | given).items() if key not in ("url", "command")})
    return is_new or entry != before


def switch(entry: dict[str, Any], *, enabled: bool) -> None:
    if is_off(entry) == enabled:
        entry.pop("disabled", None)
        entry["enabled"] = enabled


def _address(entry: dict[str, Any]) -> tuple[object, ...]:
    oauth = entry.get("oauth")
    return entry.get("url"), entry.get("command"), oauth.get("token_url") if isinstance(oauth, dict) else None
