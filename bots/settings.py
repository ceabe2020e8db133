"""The settings that each package defines, gathered and checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, Field, SecretStr, field_validator

from bots import policy_sections, system_sections
from bots.extensions import Extensions, read_extensions
from bots.http.settings import HttpSettings
from bots.platforms import PLATFORMS, Platform, is_id
from bots.problem import Problem
from bots.sections import check_model_names, overridden, read_sections
from bots.sources import SECTIONS, Sources, listed
from bots.starter.settings import StarterSettings
from bots.variables import secrets_in
from core.mcp.redaction import credentials_of
from core.policy import secrets
from core.policy.access import EVERYONE, Access, allow_setting, guests_setting
from core.policy.dangers import dangers
from core.settings import AgentSettings
from sandbox.settings import SandboxSettings
from storage import relay


class Settings(AgentSettings, SandboxSettings, StarterSettings, HttpSettings):
    """Each field is the key <field> in config.yaml and, unless it is a section, the variable HARTLINE_<FIELD>."""

    database_url: SecretStr | None = Field(None, description="A PostgreSQL URL. By default, SQLite in the data folder.")
    redis_url: SecretStr | None = Field(None, description="A Redis URL, which makes replicas quicker.")
    admins: str = Field("", description="Who has the role admin: slack:U012,telegram:42.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="How much the server logs.")
    log_format: Literal["text", "json"] = Field("text", description="How the server writes its log.")

    @field_validator("redis_url")
    @classmethod
    def _is_for_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            relay.check_url(url.get_secret_value())
        return url


@dataclass
class Configuration:
    settings: Settings
    home: Path
    cache: Path
    secrets: list[str] = field(repr=False)
    """All that might be one, for the log. `credentials` has those that surely are."""
    extensions: Extensions
    sources: Sources
    platforms: dict[Platform, BaseModel] = field(default_factory=dict)
    """Those that are on, with their settings."""
    allowed: dict[str, frozenset[str]] = field(default_factory=dict)
    guests: dict[str, frozenset[str]] = field(default_factory=dict)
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
        names += [f"{platform.name}_{name}" for name in (*platform.fields, "allow", "guests")]
    return [name.upper() for name in names]


def load(environment: Mapping[str, str] = os.environ, folder: Path = Path()) -> Configuration:
    config = assemble(Sources(environment, folder, variables()))
    config.exported = config.sources.export(before={})
    secrets.hide(credentials(config))
    return config


def assemble(sources: Sources, running: Configuration | None = None) -> Configuration:
    """In a process that is already `running`, the platforms stay as they are."""
    warnings, hidden = [*sources.warnings], sources.secrets()
    settings = sources.build(Settings, "HARTLINE", read_sections(sources, warnings, hidden))
    hidden += system_sections.credentials(settings)
    _check_together(settings, sources)
    warnings += overridden(settings, sources)
    for role, rights in settings.roles.items():
        warnings += policy_sections.unmatched(sources.config, role, rights, settings.choices)
    extensions = read_extensions(sources, warnings, hidden)
    cache = platformdirs.user_cache_path("hartline")
    config = Configuration(settings, sources.home, cache, hidden, extensions, sources, warnings=warnings)
    for platform in PLATFORMS:
        if sources.get(platform.token_variable):
            config.has_token = True
            try:
                config.platforms[platform] = settings_of(platform, sources, settings)
            except Problem as problem:
                state = "would be off after a restart" if running else "is off"
                config.platform_faults.append(f"{platform.name.title()} {state}: {problem}")
    if running:
        config.platforms, config.has_token = running.platforms, running.has_token
    admins = _admins(sources, warnings)
    config.admins = tuple(f"{platform}:{person}" for platform, people in admins.items() for person in people)
    for platform in config.platforms:
        name, faults = platform.name, config.platform_faults
        config.allowed[name] = _listed_ids(sources, platform, allow_setting(name), faults) | set(admins.get(name, ()))
        config.guests[name] = _listed_ids(sources, platform, guests_setting(name), faults)
        if not (config.allowed[name] or config.guests[name]):
            advice = "Write to the bot, and it will tell you the id to put there, and a code for `hartline access`."
            faults.append(f"{allow_setting(name)} admits nobody yet. {advice}")
    return config


def settings_of(platform: Platform, sources: Sources, settings: Settings) -> BaseModel:
    return sources.build(platform.settings_class, platform.name.upper(), {"public_url": settings.public_url})


def credentials(config: Configuration) -> list[str]:
    """Taking a folder or a content type out of a log does no harm. Taking it out of an answer would."""
    found = config.sources.secrets()
    for model in config.settings.models.values():
        found += [model.api_key.get_secret_value()] if model.api_key else []
        headers = model.options.get("extra_headers")
        found += secrets_in([str(model.base_url or ""), headers, {**model.options, "extra_headers": None}])
    found += [each for service in config.settings.services.values() for each in service.secrets]
    found += system_sections.credentials(config.settings)
    return [*found, *(each for server in config.extensions.servers.values() for each in credentials_of(server))]


def dangers_in(config: Configuration) -> list[str]:
    access = Access(config.allowed, config.guests, config.admins, "")
    public = [platform.name for platform in config.platforms if platform.is_public]
    return dangers(config.settings, access, public, config.extensions.servers)


def check_dangers(config: Configuration) -> None:
    if found := dangers_in(config):
        raise Problem(f"These settings are dangerous together. {' '.join(found)}")


def _check_together(settings: Settings, sources: Sources) -> None:
    for setting, model in (
        ("MODEL", settings.default_model),
        ("TRANSCRIPTION", settings.transcription_model),
        ("MODERATION", settings.moderation_model),
    ):
        for name in (f"HARTLINE_{setting}_BASE_URL", f"HARTLINE_{setting}_API_KEY"):
            if sources.get(name) and not model:
                missing = "HARTLINE_MODEL" if setting == "MODEL" else f"HARTLINE_{setting}_MODEL"
                raise Problem(
                    f"{sources.place(name)} is set, but {missing} is not. Set it, for example to openai/NAME."
                )
    for name in ("HARTLINE_EMBEDDING_BASE_URL", "HARTLINE_EMBEDDING_API_KEY"):
        if sources.get(name) and not settings.is_embedding_hosted and settings.embedding_model != "none":
            raise Problem(
                f"{sources.place(name)} is set, but the embedding model is a local one. "
                "Set HARTLINE_EMBEDDING_MODEL, for example to openai/NAME."
            )
    for rivals in (("transcription_model", "whisper_model"), ("moderation_model", "moderation_judge")):
        if all(getattr(settings, name) for name in rivals):
            one, other = (sources.place(f"HARTLINE_{name.upper()}") for name in rivals)
            raise Problem(f"Both {one} and {other} are set. Keep one of them.")
    check_model_names(settings, sources)


def _listed_ids(sources: Sources, platform: Platform, variable: str, faults: list[str]) -> frozenset[str]:
    allowed = set()
    for entry in listed(sources.get(variable)):
        if entry == EVERYONE or platform.id_pattern.fullmatch(entry):
            allowed.add(entry)
        else:
            faults.append(f"{sources.place(variable)} holds {entry!r}, which is not an id, so it admits nobody.")
    return frozenset(allowed)


def _admins(sources: Sources, warnings: list[str]) -> dict[str, list[str]]:
    admins: dict[str, list[str]] = {}
    for entry in listed(sources.get("HARTLINE_ADMINS")):
        platform, _, user = entry.partition(":")
        if is_id(entry):
            admins.setdefault(platform, []).append(user)
        else:
            place = sources.place("HARTLINE_ADMINS")
            warnings.append(f"{place} holds {entry!r}, which is not like slack:U012 or telegram:42. Ignored.")
    return admins
