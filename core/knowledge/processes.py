"""Where the readers run: in a scratch sandbox, or without one in a child process. Either serves many files."""

import asyncio
import functools
import io
import json
import os
import secrets
import sys
import tempfile
import zipfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import IO, Protocol

from core.knowledge.finding import Unreadable
from core.knowledge.readers.unpacked import path_of
from sandbox.backend import PYTHON
from sandbox.folders import WORKSPACE
from sandbox.pool import SandboxError, Sandboxes

_INHERITED = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "TMPDIR")
_PACKAGES = (
    "core.knowledge.readers",
    "core.attachments.scripts",
    "core.web.readers",
    "skills.kit",
    "skills.kit.tables",
    "yaml",
)
"""The toolbox has no YAML parser, and PyYAML works without its compiled part."""
_PROGRAM = f"{WORKSPACE}/readers.zip"
_REPLY_BYTES = 1 << 20

Request = Mapping[str, object]
Opener = Callable[[], IO[bytes]]


class Place(Protocol):
    def read(self, path: Path, request: Request, seconds: float) -> AbstractAsyncContextManager[tuple[bytes, Opener]]:
        """The reply, and what opens the chunks. A reader that fails or is cancelled is ended, and the next is new."""

    async def close(self) -> None: ...


class InSandbox:
    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._stack = AsyncExitStack()
        self._scratch = ""

    @asynccontextmanager
    async def read(self, path: Path, request: Request, seconds: float) -> AsyncIterator[tuple[bytes, Opener]]:
        if not self._scratch:
            scratch = await self._stack.enter_async_context(self._sandboxes.scratch())
            await asyncio.to_thread(lambda: self._sandboxes.folders(scratch).write(_PROGRAM, _program()))
            self._scratch = scratch
        folders, name = self._sandboxes.folders(self._scratch), secrets.token_hex(8)
        given, target = await asyncio.to_thread(folders.add_upload, name, path), f"{WORKSPACE}/{name}"
        try:
            yield await self._ask({**request, "path": given, "target": target}, seconds), lambda: folders.open(target)
        finally:
            await asyncio.to_thread(lambda: list(map(folders.discard, (given, target))))

    async def _ask(self, request: Request, seconds: float) -> bytes:
        # It is held for one file at a time, so that it can give up its place while the chunks are stored.
        async with self._sandboxes.held(self._scratch) as session:
            program = await session.program("readers", f"exec {PYTHON} -I -B {_PROGRAM}")
            reply = b""
            try:
                reply = await _exchange(program.reader, program.writer, request, seconds)
                if not reply:
                    await asyncio.wait([program.process.reply], timeout=5)
            finally:
                if not reply:
                    await session.kill(program.process)
            if reply:
                return reply
            if (result := session.result(program.process)) and result.ended_by:
                raise Unreadable(
                    f"reading it passed the {result.ended_by} limit{result.limit and f' of {result.limit}'}"
                )
            raise SandboxError(result.describe() if result else "the sandbox stopped")

    async def close(self) -> None:
        await self._stack.aclose()


class InChild:
    """Unlike a thread, a process can be stopped, and gets none of our secrets."""

    def __init__(self) -> None:
        self._child: asyncio.subprocess.Process | None = None
        self._chunks: IO[bytes] | None = None
        """It has no name, so no kill leaves it behind. The child inherits it."""

    @asynccontextmanager
    async def read(self, path: Path, request: Request, seconds: float) -> AsyncIterator[tuple[bytes, Opener]]:
        chunks = self._chunks = self._chunks or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - see close
        try:
            reply = await self._ask({**request, "path": str(path), "target": str(path_of(chunks))}, seconds, chunks)
            yield reply, lambda: path_of(chunks).open("rb")
        finally:
            await asyncio.to_thread(chunks.truncate, 0)

    async def _ask(self, request: Request, seconds: float, chunks: IO[bytes]) -> bytes:
        if not self._child or self._child.returncode is not None:
            pipe = asyncio.subprocess.PIPE
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "core.knowledge.readers"),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                pass_fds=[chunks.fileno()],
                limit=_REPLY_BYTES,
                # Ctrl-C is for the parent, which then ends it.
                start_new_session=True,
            )
        child, reply = self._child, b""
        assert child.stdin
        assert child.stdout
        try:
            reply = await _exchange(child.stdout, child.stdin, request, seconds)
        finally:
            errors = b"" if reply else await self._end()
        if not reply:
            raise ChildProcessError(f"{errors.decode(errors='replace')} (status {child.returncode})")
        return reply

    async def close(self) -> None:
        await self._end()
        if self._chunks:
            self._chunks.close()

    async def _end(self) -> bytes:
        child, self._child = self._child, None
        if not child:
            return b""
        with suppress(ProcessLookupError):
            child.kill()
        return (await child.communicate(b""))[1]


async def _exchange(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: Request, seconds: float
) -> bytes:
    """Nothing if the reader has died."""
    with suppress(ConnectionError):
        async with asyncio.timeout(seconds):
            writer.write(json.dumps({**request, "seconds": seconds}).encode() + b"\n")
            await writer.drain()
            return await reader.readline()
    return b""


@functools.cache
def _program() -> bytes:
    """The readers and what they share with others, as a zip that Python runs."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", "from core.knowledge.readers.serving import main\nmain()")
        for parent in ("core", "core/attachments", "core/knowledge", "core/web", "skills"):
            archive.writestr(f"{parent}/__init__.py", "")
        archive.writestr("core/attachments/kinds.py", files("core.attachments").joinpath("kinds.py").read_bytes())
        for package in _PACKAGES:
            # By way of its top, since the host cannot import them all.
            top, *rest = package.split(".")
            for module in files(top).joinpath(*rest or ["."]).iterdir():
                if module.name.endswith(".py"):
                    archive.writestr(f"{package.replace('.', '/')}/{module.name}", module.read_bytes())
    return packed.getvalue()
