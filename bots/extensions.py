"""extensions_config.json: the MCP servers, and which skills are off."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict

from bots import documents
from bots.documents import Document
from bots.entries import checked, unknown_key
from bots.problem import Problem
from bots.sources import EXTENSIONS, Sources
from bots.variables import Filler, secrets_in
from core.mcp.redaction import credentials_of
from core.mcp.settings import ServerSettings

SERVERS, SKILLS = "mcpServers", "skills"


@dataclass(frozen=True)
class Extensions:
    servers: Mapping[str, ServerSettings] = field(default_factory=dict)
    """Those that are on."""
    disabled_skills: frozenset[str] = frozenset()


class _SkillState(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enabled: bool = True


def read_extensions(sources: Sources, warnings: list[str], secrets: list[str]) -> Extensions:
    path = sources.home / EXTENSIONS
    document = documents.parse_json(path, sources.texts[path])
    for name, value in document.data.items():
        if name not in (SERVERS, SKILLS, "$schema") and value not in ([], {}):
            warnings.append(unknown_key(document, (name,), [SERVERS, SKILLS]))
    disabled = set()
    for name, written in document.section((SKILLS,), document.data.get(SKILLS)).items():
        key = (SKILLS, name)
        if not checked(_SkillState, document, key, document.section(key, written), warnings).enabled:
            disabled.add(name)
    return Extensions(_servers(document, sources.variables, warnings, secrets), frozenset(disabled))


def _servers(
    document: Document, variables: Mapping[str, str], warnings: list[str], secrets: list[str]
) -> dict[str, ServerSettings]:
    servers = {}
    for name, written in document.section((SERVERS,), document.data.get(SERVERS)).items():
        key, filler = (SERVERS, name), Filler(document, variables)
        entry = {each: value for each, value in document.section(key, written).items() if value is not None}
        # One that is off may be unfinished.
        if entry.get("enabled") is False or entry.get("disabled") is True:
            continue
        # The model reads the description, so no secret may get into it.
        entry |= {each: filler.fill((*key, each), value) for each, value in entry.items() if each != "description"}
        secrets += [*filler.used, *secrets_in(entry)]
        if filler.lacking:
            warnings.append(f"The MCP server {name} is off: {' '.join(filler.lacking)}")
        elif (server := checked(ServerSettings, document, key, entry, warnings)).enabled:
            if server.sandbox and next(credentials_of(server), None):
                raise Problem(
                    f"{document.place(key)} runs in the sandbox, where the agent could read its key or password. "
                    "Take that out, and give the server the address of one of `services` in config.yaml."
                )
            servers[name] = server
    return servers
