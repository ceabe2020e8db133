"""Sandboxes as Docker containers.

A container's standard input is the connection. The engine closes it when we go, however we go; the supervisor then
exits, and the engine removes the container.
"""

import asyncio
import os
import socket
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import docker
import psutil
import structlog
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig, Mount

from sandbox.backend import (
    BACKLOG_BYTES,
    PARTS,
    PYTHON,
    PYTHON_ARGUMENTS,
    SKILLS,
    BackendError,
    Bind,
    Connection,
    Controller,
)
from sandbox.folders import guest_ids
from sandbox.image import ensure_image, fullest
from sandbox.limits import CPU_PERIOD, HardStops
from sandbox.settings import SandboxSettings
from sandbox.siblings import OwnContainer

log = structlog.get_logger()

OWNER_LABEL = "hartline.owner"
_STDOUT = 1
_ABILITIES: dict[Controller, str] = {"memory": "MemoryLimit", "cpu": "CpuCfsQuota", "pids": "PidsLimit"}
_ABANDONED_SECONDS = 600
_UNSEEN = ". The engine does not see that folder. Give it Hartline's data and cache folders, at the same paths."
# The SDK lets the errors of its HTTP client through, and those are OSErrors.
_ENGINE_ERRORS = (DockerException, OSError)


@dataclass(frozen=True)
class Docker:
    api: docker.APIClient
    image: str
    user: str
    controllers: frozenset[Controller]
    shared: Sequence[Bind]
    own: OwnContainer | None
    become: None = None
    has_own_users: bool = False

    @classmethod
    def connect(
        cls, settings: SandboxSettings, *, skills: Path, parts: Path, report: Callable[[str], None] | None
    ) -> Self:
        """Blocks, for minutes if the image has to be built. With no `report` it is not built, and Unbuilt is raised."""
        try:
            api = docker.from_env().api
        except _ENGINE_ERRORS as error:
            if "Permission denied" in str(error):
                raise BackendError(
                    "this user may not use the Docker engine. Add it to the `docker` group, and log in again. "
                    "A container needs the number of the socket's group, with --group-add."
                ) from error
            raise BackendError(
                f"no engine answers at {os.environ.get('DOCKER_HOST') or 'the usual address'}. "
                "Install Docker and start it, or set DOCKER_HOST."
            ) from error
        try:
            if api.base_url != "http+docker://localhost":
                raise BackendError("the engine must share this machine's files. Set DOCKER_HOST to a unix:// socket.")
            own = OwnContainer.find(api)
            _remove_leftovers(api, own)
            info = api.info()
            controllers = frozenset(name for name, ability in _ABILITIES.items() if info.get(ability))
            shared = [Bind(SKILLS, skills, writable=False), Bind(PARTS, parts, writable=False)]
            return cls(api, ensure_image(api, settings, report), _user(info, own), controllers, shared, own)
        except (BackendError, *_ENGINE_ERRORS) as error:
            api.close()
            raise BackendError(str(error)) from error

    async def start(self, binds: Sequence[Bind], settings: SandboxSettings) -> Connection:
        try:
            container, attached = await asyncio.to_thread(self._launch, binds, settings)
        except _ENGINE_ERRORS as error:
            is_unseen = "bind source path does not exist" in str(error)
            raise BackendError(f"{error}{_UNSEEN * is_unseen}") from error
        reader, writer = await asyncio.open_unix_connection(sock=attached)
        return _Attachment(reader, writer, lambda: _remove(self.api, container))

    async def close(self) -> None:
        self.api.close()

    def _launch(self, binds: Sequence[Bind], settings: SandboxSettings) -> tuple[str, socket.socket]:
        container = self._create([*binds, *(bind for bind in self.shared if bind.folder.is_dir())], settings)
        try:
            stream = self.api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            # The SDK ties the socket's life to an HTTP response, and asyncio needs one of its own.
            with stream._response:
                self.api.start(container)
                return container, socket.socket(fileno=os.dup(stream.fileno()))
        except _ENGINE_ERRORS:
            _remove(self.api, container)
            raise

    def _create(self, binds: Sequence[Bind], settings: SandboxSettings) -> str:
        binds = [self.own.on_host(bind) for bind in binds] if self.own else binds
        mounts = [Mount(bind.inside, str(bind.folder), type="bind", read_only=not bind.writable) for bind in binds]
        for mount in mounts:
            # An older engine would leave a file system that is mounted within a read-only folder writable.
            mount["BindOptions"] = {"NonRecursive": True}
        tmp_mb, stops = settings.sandbox_tmp_mb, HardStops(settings)
        created = self.api.create_container(
            # Asked each time, since the browser can be installed while we run.
            fullest(self.api, self.image),
            entrypoint=[PYTHON, *PYTHON_ARGUMENTS],
            user=self.user,
            hostname="sandbox",
            stdin_open=True,
            labels={OWNER_LABEL: f"{_host(self.own)}:{os.getpid()}"},
            # The proxy addresses in the user's Docker settings can hold passwords.
            use_config_proxy=False,
            host_config=self.api.create_host_config(
                auto_remove=True,
                init=False,
                network_mode="none",
                read_only=True,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mounts=mounts,
                tmpfs={"/tmp": f"size={tmp_mb}m,mode=1777,exec"},
                shm_size=f"{tmp_mb}m",
                mem_limit=stops.memory_bytes,
                memswap_limit=stops.memory_bytes,
                pids_limit=stops.processes,
                cpu_period=CPU_PERIOD,
                cpu_quota=stops.cpu_quota,
                log_config=LogConfig(type="none"),
            ),
        )
        return str(created["Id"])


def _user(info: dict[str, Any], own: OwnContainer | None) -> str:
    """The user in a container who owns the thread's folders. Siblings number their users alike, on any engine."""
    if not own and "name=rootless" in (info.get("SecurityOptions") or ()):
        return "0:0"
    return ":".join(map(str, guest_ids()))


def _host(own: OwnContainer | None) -> str:
    """Where our process id has its meaning. Containers can share a host name, and not see each other's processes."""
    return own.id if own else socket.gethostname()


def _remove_leftovers(api: docker.APIClient, own: OwnContainer | None) -> None:
    """A container outlives its process only if that was killed between creating it and starting it."""
    for container in api.containers(all=True, filters={"label": OWNER_LABEL, "status": "created"}):
        host, _, pid = container["Labels"][OWNER_LABEL].rpartition(":")
        orphaned = host == _host(own) and not psutil.pid_exists(int(pid))
        if orphaned or time.time() - container["Created"] > _ABANDONED_SECONDS:
            _remove(api, container["Id"])


def _remove(api: docker.APIClient, container: str) -> None:
    try:
        with suppress(NotFound):
            try:
                api.remove_container(container, force=True)
            except APIError as error:
                if error.status_code != 409:
                    raise
                # The engine is removing it already.
                api.wait(container, timeout=10, condition="removed")
    except _ENGINE_ERRORS as error:
        log.warning("container_not_removed", container=container[:12], cause=str(error))


class _Attachment:
    """The engine interleaves a container's two output streams, in chunks that each have an 8-byte header."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, remove: Callable[[], None]) -> None:
        self._reader = reader
        self._writer = writer
        self._remove = remove
        self._errors = b""

    def send(self, data: bytes) -> None:
        self._writer.write(data)
        if self._writer.transport.get_write_buffer_size() > BACKLOG_BYTES:
            self._writer.transport.abort()

    async def receive(self) -> bytes:
        with suppress(asyncio.IncompleteReadError):
            while True:
                stream, size = struct.unpack(">BxxxL", await self._reader.readexactly(8))
                data = await self._reader.readexactly(size)
                if stream != _STDOUT:
                    self._errors = (self._errors + data)[:2000]
                elif data:
                    return data
        return b""

    async def close(self) -> str:
        self._writer.transport.abort()
        await asyncio.to_thread(self._remove)
        return self._errors.decode(errors="replace").strip()
