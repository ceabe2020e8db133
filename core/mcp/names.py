"""The names that the model calls tools by. None depends on which other servers happen to be up."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping

LONGEST = 64
"""What the strictest provider takes as a function's name."""
_LONGEST_PREFIX = 32


def prefixes(servers: Collection[str]) -> dict[str, str]:
    """What each server's tools start with, by the server's name."""
    plain = {server: _plain(server)[:_LONGEST_PREFIX] for server in servers}
    uses = Counter(plain.values())
    return {
        server: f"{name}_" if name == server or uses[name] == 1 else f"{name}-{_digest(server)}_"
        for server, name in plain.items()
    }


def owner(name: str, prefixes: Mapping[str, str]) -> str | None:
    """The only server that can have a tool of this name."""
    fitting = [server for server, prefix in prefixes.items() if name.startswith(prefix)]
    return max(fitting, key=lambda server: len(prefixes[server]), default=None)


def tool_names(server: str, tools: Collection[str], prefixes: Mapping[str, str]) -> dict[str, str]:
    """The server's own name for each tool, by ours."""
    prefix, uses = prefixes[server], Counter(map(_plain, tools))
    names = {}
    for tool in tools:
        plain = _plain(tool)
        name = prefix + plain
        if len(name) > LONGEST or (plain != tool and uses[plain] > 1) or owner(name, prefixes) != server:
            name = f"{prefix}{_digest(tool)}_{plain}"[:LONGEST]
        names[name] = tool
    return names


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
