"""The settings that each package defines, gathered and checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, Field, SecretStr

from bots.extensions import Extensions, read_extensions
from bots.platforms import PLATFORMS, Platform
from bots.problem import Problem
from bots.sections import check_model_names, overridden, read_sections
from bots.sources import SECTIONS, Sources, listed
from bots.starter.settings import StarterSettings
from bots.variables import passwords
from core.policy.access import EVERYONE, allow_setting
from core.settings import AgentSettings
from sandbox.settings import SandboxSettings


class Settings(AgentSettings, SandboxSettings, StarterSettings):
    """Each field is the key <field> in config.yaml and, unless it is a section, the variable HARTLINE_<FIELD>."""

    database_url: SecretStr | None = Field(None, description="A PostgreSQL URL. By default, SQLite in the data folder.")
    admins: str = Field(
        "", description="People who are always admitted, and may change any schedule: slack:U012,telegram:42."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="How much the server logs.")


@dataclass
class Configuration:
    settings: Settings
    home: Path
    cache: Path
    secrets: list[str] = field(repr=False)
    extensions: Extensions
    sources: Sources
    platforms: dict[Platform, BaseModel] = field(default_factory=dict)
    """Those that are on, with their settings."""
    allowed: dict[str, frozenset[str]] = field(default_factory=dict)
    admins: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)
    platform_faults: list[str] = field(default_factory=list)
    """What is wrong with a platform's settings. It stops nothing else."""
    has_token: bool = False
    exported: dict[str, str] = field(default_factory=dict, repr=False)
    """What .env added to the environment of this process."""


def variables() -> list[str]:
    names = ["HARTLINE_HOME", *(f"HARTLINE_{name}" for name in Settings.model_fields if name not in SECTIONS)]
    for platform in PLATFORMS:
        names += [f"{platform.name}_{name}" for name in (*platform.settings_class.model_fields, "allow")]
    return [name.upper() for name in names]


def load(environment: Mapping[str, str] = os.environ, folder: Path = Path()) -> Configuration:
    config = assemble(Sources(environment, folder, variables()))
    config.exported = config.sources.export(before={})
    return config


def assemble(sources: Sources, running: Configuration | None = None) -> Configuration:
    """In a process that is already `running`, the platforms stay as they are."""
    warnings, secrets = [*sources.warnings], [*sources.secrets(), *passwords(sources.get("HARTLINE_DATABASE_URL"))]
    settings = sources.build(Settings, "HARTLINE", read_sections(sources, warnings, secrets))
    _check_together(settings, sources)
    warnings += overridden(settings, sources)
    extensions = read_extensions(sources, warnings, secrets)
    cache = platformdirs.user_cache_path("hartline")
    config = Configuration(settings, sources.home, cache, secrets, extensions, sources, warnings=warnings)
    for platform in PLATFORMS:
        if sources.get(platform.token_variable):
            config.has_token = True
            try:
                config.platforms[platform] = sources.build(platform.settings_class, platform.name.upper())
            except Problem as problem:
                state = "would be off after a restart" if running else "is off"
                config.platform_faults.append(f"{platform.name.title()} {state}: {problem}")
    if running:
        config.platforms, config.has_token = running.platforms, running.has_token
    admins = _admins(sources, warnings)
    config.admins = tuple(f"{platform}:{person}" for platform, people in admins.items() for person in people)
    for platform in config.platforms:
        config.allowed[platform.name] = _allowed(
            sources, platform, admins.get(platform.name, []), config.platform_faults
        )
    return config


def _check_together(settings: Settings, sources: Sources) -> None:
    for setting, model in (("MODEL", settings.default_model), ("TRANSCRIPTION", settings.transcription_model)):
        for name in (f"HARTLINE_{setting}_BASE_URL", f"HARTLINE_{setting}_API_KEY"):
            if sources.get(name) and not model:
                missing = "HARTLINE_MODEL" if setting == "MODEL" else "HARTLINE_TRANSCRIPTION_MODEL"
                raise Problem(
                    f"{sources.place(name)} is set, but {missing} is not. Set it, for example to openai/NAME."
                )
    if settings.transcription_model and settings.whisper_model:
        hosted, local = map(sources.place, ("HARTLINE_TRANSCRIPTION_MODEL", "HARTLINE_WHISPER_MODEL"))
        raise Problem(f"Both {hosted} and {local} are set. Keep one of them.")
    check_model_names(settings, sources)


def _allowed(sources: Sources, platform: Platform, admins: list[str], faults: list[str]) -> frozenset[str]:
    variable, allowed = allow_setting(platform.name), set(admins)
    for entry in listed(sources.get(variable)):
        if entry == EVERYONE or platform.id_pattern.fullmatch(entry):
            allowed.add(entry)
        else:
            faults.append(f"{sources.place(variable)} holds {entry!r}, which is not an id, so it admits nobody.")
    if not allowed:
        faults.append(f"{variable} admits nobody yet. Write to the bot, and it will tell you the id to put there.")
    return frozenset(allowed)


def _admins(sources: Sources, warnings: list[str]) -> dict[str, list[str]]:
    patterns = {platform.name: platform.id_pattern for platform in PLATFORMS}
    admins: dict[str, list[str]] = {}
    for entry in listed(sources.get("HARTLINE_ADMINS")):
        platform, _, user = entry.partition(":")
        if platform in patterns and patterns[platform].fullmatch(user):
            admins.setdefault(platform, []).append(user)
        else:
            place = sources.place("HARTLINE_ADMINS")
            warnings.append(f"{place} holds {entry!r}, which is not like slack:U012 or telegram:42. Ignored.")
    return admins
