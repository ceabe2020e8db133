"""The host's end of the connection to one supervisor. Whatever comes over it may have been forged by a command."""

import asyncio
import itertools
import json
from contextlib import suppress
from typing import Annotated, Literal, Self

import structlog
from pydantic import BaseModel, Field, TypeAdapter

from sandbox.backend import HOME, SKILLS, SUPERVISOR, TOOLBOX, Backend, BackendError, Connection
from sandbox.folders import WORKSPACE, ThreadFolders
from sandbox.results import Cap, CommandResult, SandboxError
from sandbox.settings import SandboxSettings

log = structlog.get_logger()

# How long a supervisor may take over what should be instant, before it is given up.
PATIENCE_SECONDS = 30
_KILL_SECONDS = 2
# Linux's limit on one argument is 128 KiB.
_MAX_COMMAND_BYTES = 128_000
_FRAME_OVERHEAD = 500

ENVIRONMENT = {
    "PATH": f"{TOOLBOX}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
    "HOME": HOME,
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    # Where the built-in skills' scripts find the code that they share.
    "PYTHONPATH": f"{SKILLS}/.lib",
    "MPLBACKEND": "Agg",
    # Output stays in order, and is not lost when a cap ends the command.
    "PYTHONUNBUFFERED": "1",
    # BLAS would otherwise start a thread, with its buffers, for every core of the host.
    "OMP_NUM_THREADS": "2",
    "OPENBLAS_NUM_THREADS": "2",
}


class _Ok(BaseModel):
    kind: Literal["ok"]
    id: int


class _Result(BaseModel):
    kind: Literal["result"]
    id: int
    exit_code: int
    output: str
    omitted_bytes: int = 0
    ended_by: Cap | None = None
    saved: bool = False


_Reply = _Ok | _Result
_REPLY: TypeAdapter[_Reply] = TypeAdapter(Annotated[_Reply, Field(discriminator="kind")])


class Session:
    def __init__(self, connection: Connection, settings: SandboxSettings) -> None:
        self._connection = connection
        self._settings = settings
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[_Reply | None]] = {}
        self._closing: asyncio.Task[str] | None = None
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, backend: Backend, folders: ThreadFolders, settings: SandboxSettings) -> Self:
        try:
            connection = await backend.start(await asyncio.to_thread(folders.prepare))
        except OSError as error:
            raise BackendError(str(error)) from error
        session = cls(connection, settings)
        connection.send(SUPERVISOR)
        _, reply = session._request(
            "start",
            become=backend.become,
            environment=ENVIRONMENT,
            workspace=WORKSPACE,
            home_template=f"{TOOLBOX}/home",
            memory_mb=settings.sandbox_memory_mb,
            tmp_mb=settings.sandbox_tmp_mb,
            output_bytes=settings.sandbox_output_bytes,
        )
        try:
            ready = await _within(PATIENCE_SECONDS, reply)
        except asyncio.CancelledError:
            await session.close()
            raise
        if not ready:
            raise BackendError(await session.close() or "the sandbox did not answer")
        return session

    async def alive(self) -> bool:
        _, reply = self._request("ping")
        return await _within(PATIENCE_SECONDS, reply) is not None

    async def run(self, command: str, seconds: float = PATIENCE_SECONDS, save_as: str = "") -> CommandResult:
        if len(command.encode(errors="replace")) > _MAX_COMMAND_BYTES:
            return CommandResult(126, f"The command is over {_MAX_COMMAND_BYTES} bytes. Put it in a file and run that.")
        request, reply = self._request("run", command=command, seconds=seconds, save_as=save_as)
        try:
            result = await _within(seconds + PATIENCE_SECONDS, reply)
        except asyncio.CancelledError:
            self._send("kill", request)
            if not await _within(_KILL_SECONDS, reply):
                self._shut()
            raise
        if not isinstance(result, _Result):
            log.warning("sandbox_lost", detail=await self.close())
            raise SandboxError(
                "The sandbox stopped while the command was running, so it may have done only part of its work. "
                "The next command gets a new sandbox, with the files in /mnt/user-data intact."
            )
        limits = {"time": f"{seconds:g} s", "memory": f"{self._settings.sandbox_memory_mb} MB"}
        limit = limits.get(result.ended_by or "", "")
        saved = save_as if result.saved else ""
        return CommandResult(result.exit_code, result.output, result.omitted_bytes, result.ended_by, limit, saved)

    async def close(self) -> str:
        """End the sandbox, and return its last words, which are for the operator."""
        return await asyncio.shield(self._shut())

    def _shut(self) -> asyncio.Task[str]:
        if self._closing is None:
            self._closing = asyncio.create_task(self._disconnect())
            for reply in self._waiting.values():
                reply.set_result(None)
            self._waiting.clear()
        return self._closing

    async def _disconnect(self) -> str:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        return await self._connection.close()

    def _request(self, kind: str, **fields: object) -> tuple[int, asyncio.Future[_Reply | None]]:
        """Send a frame. Its reply is None if the sandbox goes away first."""
        request = next(self._ids)
        reply: asyncio.Future[_Reply | None] = asyncio.get_running_loop().create_future()
        if self._closing:
            reply.set_result(None)
        else:
            self._waiting[request] = reply
            self._send(kind, request, **fields)
        return request, reply

    def _send(self, kind: str, request: int, **fields: object) -> None:
        if not self._closing:
            self._connection.send(json.dumps({"kind": kind, "id": request, **fields}).encode() + b"\n")

    async def _read(self) -> None:
        try:
            with suppress(OSError):
                await self._deliver_replies()
        except ValueError as error:
            log.warning("sandbox_broke_protocol", error=type(error).__name__)
        finally:
            self._shut()

    async def _deliver_replies(self) -> None:
        longest = self._settings.sandbox_output_bytes + _FRAME_OVERHEAD
        unread = b""
        while data := await self._connection.receive():
            *lines, unread = (unread + data).split(b"\n")
            # JSON spells a byte in six at most.
            if len(unread) > 6 * longest:
                raise ValueError("an endless frame")
            for reply in map(_REPLY.validate_json, lines):
                if reply.id not in self._waiting or (isinstance(reply, _Result) and len(reply.output) > longest):
                    raise ValueError("a reply that was not asked for")
                self._waiting.pop(reply.id).set_result(reply)


async def _within(seconds: float, reply: asyncio.Future[_Reply | None]) -> _Reply | None:
    await asyncio.wait([reply], timeout=seconds)
    return reply.result() if reply.done() else None
