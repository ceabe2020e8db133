"""The live configuration, in the forms that the packages below take it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from yarl import URL

from adapters.terminal.adapter import OPERATOR
from adapters.terminal.adapter import PLATFORM as TERMINAL
from bots.home import server_lock
from bots.live import Live
from bots.platforms import is_id
from bots.rewriting import Draft
from bots.settings import Configuration, Settings
from bots.summary import summary
from core.gateway.leases import is_held
from core.mcp.servers import McpServers
from core.models.settings import NO_MODEL, NamedModel
from core.policy.access import Access
from core.schedules.draft import Refusal
from core.schedules.orders import Destination
from core.wording import one_line
from core.workstation.links import Unavailable
from sandbox.parts import editor, missing
from sandbox.pool import NO_SHELL, Sandboxes
from skills.library import Catalogue, Library
from storage.database import Work
from storage.records import Address

STARTER = "the starter model"
STARTER_RUNS = 2
"""The starter answers one request at a time, and a run's time limit should not be spent waiting for others."""


class Setup:
    """One for each process. The parts that follow the settings are handed to it once they have started."""

    def __init__(self, config: Configuration) -> None:
        self.library = Library(config.home)
        self.starter = NamedModel(model=config.settings.starter_model)
        self.sandboxes: Sandboxes | None = None
        self.has_sandboxes = asyncio.Event()
        self.http_port: int | None = None
        self.http_fault = "Links need a server that listens for HTTP. Start `hartline serve`, and ask again."
        self.servers: McpServers | None = None
        self._live = Live(config)
        self._summarised: Configuration | None = None
        self._summary: dict[str, str] = {}
        self._skills = ""

    @property
    def config(self) -> Configuration:
        self._pass_on(config := self._live.current())
        return config

    @property
    def as_written(self) -> Configuration:
        """For showing the files' entries, also those that are off."""
        return self._live.latest()

    async def rewrite(self, change: Callable[[Draft], None]) -> bool:
        """Whether a file changed. If so, the change is in effect."""
        changed = await asyncio.to_thread(self._live.rewrite, change)
        self._pass_on(self._live.current())
        return changed

    async def watch(self) -> None:
        await self._live.watch(self._pass_on)

    def _pass_on(self, config: Configuration) -> None:
        if self.sandboxes:
            self.sandboxes.settings = config.settings
        if self.servers:
            self.servers.configure(config.extensions.servers)

    def settings(self) -> Settings:
        settings = self.config.settings
        if settings.default_model:
            return settings
        starter = self.starter.model_copy(update={"description": "It is small, and often wrong."})
        unfit = {"summary_model": NO_MODEL, "memory_model": settings.memory_model or NO_MODEL}
        return settings.model_copy(update={"models": {STARTER: starter}, **unfit})

    def access(self) -> Access:
        """Whoever can open the data folder is the operator."""
        config = self.config
        return Access(
            config.allowed, config.guests, config.admins, OPERATOR, webhooks=frozenset(config.settings.webhooks)
        )

    async def access_in(self, work: Work) -> Access:
        return replace(self.access(), granted=await work.grants.roles())

    def summary(self) -> dict[str, str]:
        if (config := self.config) is not self._summarised or self._summary["skills"] != self._skills:
            self._summarised, self._summary = config, summary(config) | {"skills": self._skills}
        return self._summary

    def is_id(self, written: str) -> bool:
        return is_id(written)

    def destination(self, written: str, owner: str) -> Destination:
        platform, _, channel = written.partition(":")
        if written and not is_id(written):
            raise Refusal(f"“{one_line(written, 60)}” should be a platform and a channel's id, like slack:C012.")
        if owner != OPERATOR and not (is_id(owner) and owner.startswith(f"{platform}:")):
            raise Refusal("The owner should be a person on the platform of its channel, like slack:U012.")
        if not written:
            return Destination(Address(TERMINAL, "", "", ""), "no channel: see its history")
        return Destination(Address(platform, "", channel, ""), written, (channel,))

    def link_base(self, *, is_editor: bool) -> URL:
        config = self.config
        if config.settings.sandbox == "none" or (self.sandboxes and not self.sandboxes.backend):
            raise Unavailable(NO_SHELL)
        if is_editor and not editor.is_in(config.cache / "parts"):
            raise Unavailable(missing("editor"))
        return self._served_at(config.settings.sandbox_url)

    def console_base(self) -> URL:
        return self._served_at(self.config.settings.public_url)

    def _served_at(self, named: str | None) -> URL:
        if not (port := self.http_port or _servers_port(self.config)):
            raise Unavailable(self.http_fault)
        return URL(named or f"http://localhost:{port}")

    def capacity(self) -> int:
        settings = self.config.settings
        return settings.max_runs if settings.default_model else min(settings.max_runs, STARTER_RUNS)

    async def skills(self) -> Catalogue:
        disabled = self.config.extensions.disabled_skills
        catalogue = self.library.unchanged(disabled) or await asyncio.to_thread(self.library.refresh, disabled)
        self._skills = ", ".join(skill.name for skill in catalogue.skills)
        return catalogue


def port_file(config: Configuration) -> Path:
    return server_lock(config).with_suffix(".port")


def _servers_port(config: Configuration) -> int | None:
    """For a terminal beside a server."""
    with suppress(OSError, ValueError):
        if is_held(server_lock(config)):
            return int(port_file(config).read_text())
    return None
