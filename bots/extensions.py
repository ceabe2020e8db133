"""extensions_config.json: the MCP servers, and which skills are off."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from bots.problem import Problem
from core.mcp.settings import ServerSettings

FILE = "extensions_config.json"


@dataclass(frozen=True)
class Extensions:
    servers: Mapping[str, ServerSettings] = field(default_factory=dict)
    """Those that are on."""
    disabled_skills: frozenset[str] = frozenset()


def _parsed(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except json.JSONDecodeError as error:
        raise Problem(f"{path} is not valid JSON, at line {error.lineno}: {error.msg}.") from None


def read_extensions(home: Path) -> Extensions:
    data = _parsed(home / FILE)
    servers = {name: ServerSettings.model_validate(entry) for name, entry in data.get("mcpServers", {}).items()}
    return Extensions(
        {name: server for name, server in servers.items() if server.enabled},
        frozenset(name for name, state in data.get("skills", {}).items() if not state.get("enabled", True)),
    )


def set_skill_enabled(home: Path, name: str, enabled: bool) -> None:
    with FileLock(home / f"{FILE}.lock"):
        data = _parsed(home / FILE)
        data.setdefault("skills", {}).setdefault(name, {})["enabled"] = enabled
        (draft := home / f"{FILE}.new").write_text(json.dumps(data, indent=2))
        draft.replace(home / FILE)
