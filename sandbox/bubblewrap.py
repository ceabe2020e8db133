"""Sandboxes made of Linux namespaces, by bubblewrap."""

import asyncio
import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandbox.backend import (
    BACKLOG_BYTES,
    HOME,
    PARTS,
    PYTHON_ARGUMENTS,
    SKILLS,
    TOOLBOX,
    BackendError,
    Bind,
    Connection,
    Controller,
)
from sandbox.cgroups import Cgroup, Cgroups
from sandbox.folders import NOBODY, guest_ids
from sandbox.hostfiles import host_mounts
from sandbox.limits import HardStops
from sandbox.settings import SandboxSettings
from sandbox.toolbox import INTERPRETER

_EXIT_SECONDS = 2


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    arguments: Sequence[str]
    become: int | None
    can_size: bool
    cgroups: Cgroups
    toolbox: Path | None = None

    @classmethod
    async def find(cls, settings: SandboxSettings, *, skills: Path, parts: Path, private: Sequence[Path]) -> Self:
        program = shutil.which("bwrap")
        if not program:
            raise BackendError("it is not installed")
        usage = await asyncio.create_subprocess_exec(program, "--help", stdout=asyncio.subprocess.PIPE)
        options = (await usage.communicate())[0].decode().split()

        # No --die-with-parent: a bubblewrap killed while it sets up leaves its child waiting for ever. Left alone, it
        # starts the supervisor, which finds the connection closed and exits.
        arguments = ["--unshare-all", "--unshare-user", "--as-pid-1", "--new-session"]
        arguments += ["--hostname", "sandbox", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
        # Root without capabilities still owns /dev/null and the kernel's settings, so it is not enough to rename it.
        # Root sets the mounts up, and the supervisor then uses these capabilities to become a real other user.
        become = NOBODY if os.geteuid() == 0 else None
        if become:
            for capability in ("SETUID", "SETGID", "SETPCAP", "SYS_RESOURCE"):
                arguments += ["--cap-add", f"CAP_{capability}"]
        elif "--disable-userns" in options:
            arguments += ["--disable-userns"]
        arguments += await asyncio.to_thread(host_mounts, private)
        arguments += ["--dir", SKILLS, "--ro-bind-try", str(skills), SKILLS]
        arguments += ["--dir", PARTS, "--ro-bind-try", str(parts), PARTS]
        cgroups = await asyncio.to_thread(Cgroups.find) if settings.sandbox_cgroups else Cgroups({})
        return cls(program, arguments, become, "--size" in options, cgroups)

    @property
    def controllers(self) -> frozenset[Controller]:
        return frozenset(self.cgroups.parents)

    @property
    def has_own_users(self) -> bool:
        """Linux has counted processes by user namespace since 5.14."""
        return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14)

    async def start(self, binds: Sequence[Bind], settings: SandboxSettings) -> Connection:
        cgroup = await asyncio.to_thread(self.cgroups.make, HardStops(settings))
        views = [Bind(inside, folder, writable=False) for inside, folder in cgroup.views.items()]
        try:
            process, child = await self._launch([*binds, *views], settings)
        except BaseException:
            cgroup.remove()
            raise
        connection = _Pipes(process, cgroup)
        try:
            # It waits for its source until we return, so nothing has run outside the cgroup.
            if child:
                await asyncio.to_thread(cgroup.take, child)
        except OSError as error:
            raise BackendError(await connection.close() or f"its cgroup refused it ({error})") from error
        return connection

    async def _launch(
        self, binds: Sequence[Bind], settings: SandboxSettings
    ) -> tuple[asyncio.subprocess.Process, int | None]:
        """Also returns the supervisor's process id, if it got that far."""
        # These come first among the mounts, since the interpreter may lie beneath one.
        first = self.arguments.index("--dev") + 2
        arguments = list(self.arguments[:first])
        for folder in ("/tmp", "/dev/shm"):
            arguments += ["--size", str(settings.sandbox_tmp_mb << 20)] if self.can_size else []
            arguments += ["--perms", "1777", "--tmpfs", folder]
        arguments += self.arguments[first:]
        if self.toolbox:
            arguments += ["--dir", TOOLBOX, "--ro-bind", str(self.toolbox), TOOLBOX]
        for bind in binds:
            arguments += [
                "--dir",
                bind.inside,
                "--bind" if bind.writable else "--ro-bind",
                str(bind.folder),
                bind.inside,
            ]
        with ExitStack() as ours:
            with ExitStack() as theirs:
                passed = []

                def give(descriptor: int) -> str:
                    theirs.callback(os.close, descriptor)
                    passed.append(descriptor)
                    return str(descriptor)

                for path, text in _etc_files().items():
                    arguments += ["--perms", "0644", "--file", give(_pipe_holding(text)), path]
                info, info_end = os.pipe()
                ours.callback(os.close, info)
                arguments += ["--info-fd", give(info_end)]
                # With a reading end of its own, it cannot die of SIGPIPE if we are killed just now.
                passed.append(info)
                if self.become:
                    gate_end, gate = os.pipe()
                    ours.callback(os.close, gate)
                    arguments += ["--userns-block-fd", give(gate_end)]
                process = await asyncio.create_subprocess_exec(
                    *(self.program, *arguments, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"),
                    *(INTERPRETER, *PYTHON_ARGUMENTS),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.PIPE,
                    env={},
                    pass_fds=passed,
                    # Ctrl-C is for the gateway, which decides what becomes of running commands.
                    start_new_session=True,
                )
            return process, await asyncio.to_thread(_child, os.dup(info), self.become)

    async def close(self) -> None:
        pass


def _etc_files() -> dict[str, str]:
    user, group = guest_ids()
    return {
        "/etc/passwd": f"sandbox:x:{user}:{group}::{HOME}:/bin/bash\n",
        "/etc/group": f"sandbox:x:{group}:\n",
        "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    }


def _pipe_holding(text: str) -> int:
    read, write = os.pipe()
    os.write(write, text.encode())
    os.close(write)
    return read


def _child(info: int, user: int | None) -> int | None:
    """With a `user`, its namespace is made to hold both root and that one. If this fails, so does the start."""
    with os.fdopen(info, "rb") as pipe, suppress(OSError, ValueError):
        child = int(json.load(pipe)["child-pid"])
        for name in ("uid_map", "gid_map") if user else ():
            Path(f"/proc/{child}/{name}").write_text(f"0 0 1\n{user} {user} 1\n")
        return child
    return None


class _Pipes:
    def __init__(self, process: asyncio.subprocess.Process, cgroup: Cgroup) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._process, self._cgroup = process, cgroup
        self._input, self._output, self._errors = process.stdin, process.stdout, process.stderr

    def send(self, data: bytes) -> None:
        self._input.write(data)
        if self._input.transport.get_write_buffer_size() > BACKLOG_BYTES:
            self._input.transport.abort()

    async def receive(self) -> bytes:
        return await self._output.read(1 << 16)

    async def close(self) -> str:
        self._input.close()
        try:
            await asyncio.wait_for(self._process.wait(), _EXIT_SECONDS)
        except TimeoutError:
            with suppress(ProcessLookupError):
                self._process.kill()
        # A process counts as ended only when its pipes have been read to their end.
        _, errors = await asyncio.gather(_start_of(self._output), _start_of(self._errors))
        await self._process.wait()
        await asyncio.to_thread(self._cgroup.remove)
        return errors.decode(errors="replace").strip()


async def _start_of(stream: asyncio.StreamReader) -> bytes:
    kept = b""
    while data := await stream.read(1 << 16):
        kept = (kept + data)[:2000]
    return kept
