"""The settings as the audit log keeps them: enough to tell what has changed, and no secret."""

import hashlib
import json
from collections.abc import Iterator

from pydantic import BaseModel, SecretStr

from bots.extensions import SERVERS
from bots.settings import Configuration, Settings
from bots.sources import SECTIONS
from core.policy import secrets
from core.policy.access import allow_setting, guests_setting
from core.systems.settings import SystemSettings
from core.wording import one_line

SHOWN_CHARACTERS = 300
_EACH_REPLICAS_OWN = ("address", "port")


def summary(config: Configuration) -> dict[str, str]:
    found = dict(_settings(config.settings))
    for variable, lists in ((allow_setting, config.allowed), (guests_setting, config.guests)):
        found |= {variable(platform): ",".join(sorted(ids)) for platform, ids in lists.items() if ids}
    for platform, settings in config.platforms.items():
        found[platform.name] = _mark(settings)
    for name, server in config.extensions.servers.items():
        found[f"{SERVERS}.{name}"] = f"{_shown(server.model_dump(include={'safe', 'public'}))} {_mark(server)}"
    return found


def _settings(settings: Settings) -> Iterator[tuple[str, str]]:
    for name, value in settings:
        if name == "models":
            yield from ((f"{name}.{key}", f"{entry.model} {_mark(entry)}") for key, entry in value.items())
        elif name == "services":
            for key, entry in value.items():
                shown = entry.model_dump(mode="json", include={"url", "channels", "roles", "methods"})
                yield f"{name}.{key}", f"{_shown(shown)} {_mark(entry)}"
        elif name in SystemSettings.model_fields:
            for key, entry in value.items():
                yield f"{name}.{key}", f"{_shown(entry.model_dump(mode='json', exclude_unset=True))} {_mark(entry)}"
        elif name in SECTIONS:
            entries = {key: entry.model_dump(mode="json", exclude_unset=True) for key, entry in value.items() if entry}
            yield from ((f"{name}.{key}", _shown(entry)) for key, entry in entries.items())
        elif value != Settings.model_fields[name].default and name not in _EACH_REPLICAS_OWN:
            yield name, _mark(value) if isinstance(value, SecretStr) or name.endswith("_url") else _shown(value)
    if len(settings.approvals) > 1:
        yield "approvals", f"in the order {', '.join(settings.approvals)}"


def _shown(value: object) -> str:
    text = secrets.scrubbed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return text if (line := one_line(text, SHOWN_CHARACTERS)) == text else f"{line} {_mark(text)}"


def _mark(value: object) -> str:
    """It changes when the value does, and is too short to find the value by."""
    return "#" + hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()[:4]


def _plain(value: object) -> object:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return dict(value) if isinstance(value, BaseModel) else str(value)
