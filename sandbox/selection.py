"""Choosing a back end, by running a command in it."""

import asyncio
import importlib.util
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sandbox.advice import explain_bubblewrap
from sandbox.backend import PARTS, SKILLS, Backend, BackendError, Bind, Unbuilt
from sandbox.folders import ThreadFolders
from sandbox.results import SandboxError
from sandbox.session import Session
from sandbox.settings import SandboxSettings

TRIAL = "python -c ''"


@dataclass(frozen=True)
class Selection:
    settings: SandboxSettings
    home: Path
    cache: Path
    skills: Path
    report: Callable[[str], None]
    builds: bool = True
    """If not, the cache and the engine's images stay as they are, and `choose` may raise Unbuilt."""

    async def choose(self) -> tuple[str, Backend]:
        """The first back end that works, and its name. Otherwise raises BackendError, with advice."""
        wanted = self.settings.sandbox
        if wanted == "none":
            raise BackendError("There is no shell, because HARTLINE_SANDBOX is none. Set it to auto to get one.")
        reasons = []
        attempts = {"bubblewrap": self._bubblewrap, "docker": self._docker, "kubernetes": self._kubernetes}
        for name, attempt in attempts.items():
            if wanted == name or (wanted == "auto" and name != "kubernetes"):
                try:
                    backend = await attempt()
                    if self.builds:
                        self._make_parts()
                    return name, backend
                except (BackendError, OSError) as error:
                    reasons.append(f"- {name}: {error}")
        cause = "no sandbox works here" if wanted == "auto" else f"HARTLINE_SANDBOX is {wanted}, which does not work"
        raise BackendError("\n".join([f"There is no shell, because {cause}.", *reasons]))

    @property
    def _parts(self) -> Path:
        return self.cache / "parts"

    def _make_parts(self) -> None:
        """It is there from the start, so that a part which is installed later needs no restart."""
        with suppress(OSError):
            self._parts.mkdir(parents=True, exist_ok=True)
            self._parts.chmod(0o755)

    async def _bubblewrap(self) -> Backend:
        from sandbox.bubblewrap import Bubblewrap
        from sandbox.cgroups import Cgroups
        from sandbox.toolbox import build_toolbox, toolbox_path

        async def checked(backend: Bubblewrap, command: str) -> Bubblewrap:
            try:
                await self._check(backend, command)
            except BackendError:
                if not backend.controllers:
                    raise
                # A host can let a cgroup be made, and then refuse a limit or a process.
                return await checked(replace(backend, cgroups=Cgroups({})), command)
            return backend

        toolbox = toolbox_path(self.cache)
        try:
            backend = await Bubblewrap.find(
                self.settings, skills=self.skills, parts=self._parts, private=[self.home, self.cache]
            )
            if not toolbox.exists():
                # Download nothing for a back end that cannot run.
                backend = await checked(backend, "true")
                if not self.builds:
                    raise Unbuilt("bubblewrap")
                await build_toolbox(toolbox, self.report)
            return await checked(replace(backend, toolbox=toolbox), TRIAL)
        except BackendError as error:
            raise BackendError(explain_bubblewrap(str(error))) from error

    async def _docker(self) -> Backend:
        backend = await asyncio.to_thread(self._connect_to_docker, asyncio.get_running_loop())
        try:
            await self._check(backend)
        except BaseException:
            await backend.close()
            raise
        return backend

    def _connect_to_docker(self, loop: asyncio.AbstractEventLoop) -> Backend:
        from sandbox.containers import Docker

        def report(line: str) -> None:
            loop.call_soon_threadsafe(self.report, line)

        return Docker.connect(
            self.settings, skills=self.skills, parts=self._parts, report=report if self.builds else None
        )

    async def _kubernetes(self) -> Backend:
        if not importlib.util.find_spec("kubernetes"):
            raise BackendError("it needs the `kubernetes` extra, which Hartline's image has by default.")
        # That takes seconds, during which the loop has probes to answer.
        await asyncio.to_thread(importlib.import_module, "sandbox.pods.cluster")
        from sandbox.pods.cluster import Cluster
        from sandbox.pods.sealing import must_not_arrive

        shared = [Bind(SKILLS, self.skills, writable=False), Bind(PARTS, self._parts, writable=False)]
        backend = await Cluster.connect(self.settings, shared)
        try:
            with must_not_arrive(backend.address) as attempt:
                await self._check(backend, f"{TRIAL} && {attempt}")
        except BaseException:
            await backend.close()
            raise
        return backend

    async def _check(self, backend: Backend, command: str = TRIAL) -> None:
        # The operator's cap on time is for the agent's commands, and may be shorter than a cold start.
        settings = self.settings.model_copy(update={"sandbox_command_seconds": 60})
        session = await Session.start(backend, ThreadFolders(self.home / "sandbox-check"), settings)
        try:
            result = await session.run(f"touch checked && {command}")
        except SandboxError as error:
            raise BackendError(await session.close() or "the sandbox stopped during a trial command") from error
        finally:
            await session.close()
        if result.exit_code:
            raise BackendError(f"a trial command failed: {result.describe()}")
