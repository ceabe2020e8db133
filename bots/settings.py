"""The settings that each package defines, gathered and checked."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import platformdirs
from pydantic import BaseModel, Field, SecretStr

from bots.extensions import Extensions, read_extensions
from bots.platforms import PLATFORMS, Platform
from bots.problem import Problem
from bots.sources import Sources
from bots.starter.settings import StarterSettings
from core.policy.access import EVERYONE, allow_setting
from core.settings import AgentSettings
from sandbox.settings import SandboxSettings


class Settings(AgentSettings, SandboxSettings, StarterSettings):
    """Each field is the variable HARTLINE_<FIELD>, and the key <field> in config.yaml."""

    database_url: SecretStr | None = Field(None, description="A PostgreSQL URL. By default, SQLite in the data folder.")
    admins: str = Field("", description="People who are always admitted, such as slack:U012,telegram:42.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="How much the server logs.")


@dataclass
class Configuration:
    settings: Settings
    home: Path
    cache: Path
    secrets: list[str]
    extensions: Extensions
    reload: Callable[[], "Configuration"]
    platforms: dict[Platform, BaseModel] = field(default_factory=dict)
    """Those that are on, with their settings."""
    allowed: dict[str, frozenset[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    platform_faults: list[str] = field(default_factory=list)
    """What is wrong with a platform's settings. It stops nothing else."""
    has_token: bool = False


def variables() -> list[str]:
    names = ["HARTLINE_HOME", *(f"HARTLINE_{name}" for name in Settings.model_fields)]
    for platform in PLATFORMS:
        names += [f"{platform.name}_{name}" for name in (*platform.settings_class.model_fields, "allow")]
    return [name.upper() for name in names]


def load(environment: Mapping[str, str] = os.environ, folder: Path = Path()) -> Configuration:
    sources, known = Sources(environment, folder), variables()
    sources.export(own=known)
    settings = sources.build(Settings, "HARTLINE")
    if settings.model is None and (settings.model_base_url or settings.model_api_key):
        raise Problem("A model's address or key is set, but HARTLINE_MODEL is not. Set it, for example to openai/NAME.")
    if settings.transcription_model is None and (settings.transcription_base_url or settings.transcription_api_key):
        raise Problem("A transcription address or key is set, but HARTLINE_TRANSCRIPTION_MODEL is not. Set it too.")
    if settings.transcription_model and settings.whisper_model:
        raise Problem("Both HARTLINE_TRANSCRIPTION_MODEL and HARTLINE_WHISPER_MODEL are set. Keep one of them.")
    passwords = re.findall(r"://[^:/@]*:(.+)@", sources.get("HARTLINE_DATABASE_URL"))
    secrets = [*sources.secrets(), *passwords, *map(unquote, passwords)]
    config = Configuration(
        settings,
        sources.home,
        platformdirs.user_cache_path("hartline"),
        secrets,
        read_extensions(sources.home),
        lambda: load(environment, folder),
    )
    config.warnings += sources.unknown(known)
    admins = _admins(settings.admins, config.warnings)
    for platform in PLATFORMS:
        if sources.get(platform.token_variable):
            config.has_token = True
            _add_platform(config, sources, platform, admins.get(platform.name, []))
    return config


def _add_platform(config: Configuration, sources: Sources, platform: Platform, admins: list[str]) -> None:
    try:
        config.platforms[platform] = sources.build(platform.settings_class, platform.name.upper())
    except Problem as problem:
        config.platform_faults.append(f"{platform.name.title()} is off: {problem}")
        return
    variable, allowed = allow_setting(platform.name), set(admins)
    for entry in _entries(sources.get(variable)):
        if entry == EVERYONE or platform.id_pattern.fullmatch(entry):
            allowed.add(entry)
        else:
            config.platform_faults.append(f"{variable} holds {entry!r}, which is not an id, so it admits nobody.")
    if not allowed:
        config.platform_faults.append(
            f"{variable} admits nobody yet. Write to the bot, and it will tell you the id to put there."
        )
    config.allowed[platform.name] = frozenset(allowed)


def _admins(text: str, warnings: list[str]) -> dict[str, list[str]]:
    patterns = {platform.name: platform.id_pattern for platform in PLATFORMS}
    admins: dict[str, list[str]] = {}
    for entry in _entries(text):
        platform, _, user = entry.partition(":")
        if platform in patterns and patterns[platform].fullmatch(user):
            admins.setdefault(platform, []).append(user)
        else:
            warnings.append(f"HARTLINE_ADMINS holds {entry!r}, which is not like slack:U012 or telegram:42. Ignored.")
    return admins


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]
