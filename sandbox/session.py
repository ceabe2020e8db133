"""The host's end of the connection to one supervisor. Whatever comes over it may have been forged by a command."""

import asyncio
import itertools
import json
import socket
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Literal, Self

import structlog

from sandbox.backend import SUPERVISOR, Backend, BackendError, Bind, Connection
from sandbox.environment import start_frame
from sandbox.folders import ThreadFolders
from sandbox.frames import FRAME, Accepted, Piece, Reply, Result
from sandbox.results import CommandResult, News, SandboxError, passed, size_of
from sandbox.settings import SandboxSettings
from sandbox.supervisor.streams import CHUNK_BYTES, MOST_OUTGOING, Stream

log = structlog.get_logger()

# How long a supervisor may take over what should be instant, before it is given up.
PATIENCE_SECONDS = 30
MOST_NEWS = 20
_KILL_SECONDS = 2
# Linux's limit on one argument is 128 KiB.
_MAX_COMMAND_BYTES = 128_000
_FRAME_OVERHEAD = 500
_GONE = (
    "The sandbox stopped while the command was running, so it may have done only part of its work. "
    "The next command gets a new sandbox, with the files in /mnt/user-data intact."
)
_FULL = "This thread's files are over the disk limit of {} MB. Until some are deleted, no command can write much."


@dataclass(frozen=True)
class Process:
    """A command that has been started, and that nobody need wait for."""

    request: int
    seconds: float
    save_as: str
    reply: asyncio.Future[Reply | None]

    @property
    def is_running(self) -> bool:
        return not self.reply.done()


@dataclass
class Job:
    """A command of the agent's that runs in the background."""

    command: str
    process: Process
    owner: object
    shown_bytes: int = 0
    began: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Program:
    """One of ours, or the operator's. It has no limit on time, and ends with its sandbox."""

    process: Process
    reader: asyncio.StreamReader
    """Its standard output."""
    writer: asyncio.StreamWriter


class Session:
    def __init__(self, connection: Connection, settings: SandboxSettings, mounts: Sequence[Bind] = ()) -> None:
        self.mounts = tuple(mounts)
        self.serve: Callable[[socket.socket], Awaitable[None]] | None = None
        """Takes each connection that a command makes to the proxy's port, and closes it."""
        self.jobs: dict[str, Job] = {}
        self.is_busy = False
        """Whether processes were left running when a command last ended."""
        self._connection = connection
        self._settings = settings
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Reply | None]] = {}
        self._streams: dict[int, Stream] = {}
        self._serving: set[asyncio.Future[None]] = set()
        self._programs: dict[str, asyncio.Task[Program]] = {}
        self._writers: set[asyncio.StreamWriter] = set()
        self._news: dict[News, None] = {}
        self._closing: asyncio.Task[str] | None = None
        # It outlives the run that started it, whose id must not stay on its lines in the log.
        self._reader = asyncio.create_task(self._read(), context=Context())

    @classmethod
    async def start(
        cls, backend: Backend, folders: ThreadFolders, settings: SandboxSettings, mounts: Sequence[Bind] = ()
    ) -> Self:
        try:
            own = await asyncio.to_thread(folders.prepare)
            connection = await backend.start([*itertools.starmap(Bind, own.items()), *mounts], settings)
        except OSError as error:
            raise BackendError(str(error)) from error
        session = cls(connection, settings, mounts)
        connection.send(SUPERVISOR)
        _, reply = session._request("start", **start_frame(backend, settings))
        try:
            ready = await _within(PATIENCE_SECONDS, reply)
        except asyncio.CancelledError:
            await session.close()
            raise
        if not ready:
            raise BackendError(await session.close() or "the sandbox did not answer")
        return session

    @property
    def is_occupied(self) -> bool:
        """Whether stopping it would end a process."""
        return not self._closing and (self.is_busy or bool(self._waiting))

    async def alive(self) -> bool:
        _, reply = self._request("ping")
        return await _within(PATIENCE_SECONDS, reply) is not None

    async def run(self, command: str, seconds: float = PATIENCE_SECONDS, save_as: str = "") -> CommandResult:
        process = self.launch(command, seconds, save_as)
        try:
            await _within(seconds + PATIENCE_SECONDS, process.reply)
        except asyncio.CancelledError:
            await self.kill(process, _KILL_SECONDS)
            raise
        if not (result := self.result(process)):
            log.warning("sandbox_lost", detail=await self.close())
            raise SandboxError(_GONE)
        return result

    def launch(
        self,
        command: str,
        seconds: float,
        save_as: str = "",
        role: Literal["command", "job", "program"] = "command",
        environment: Mapping[str, str] = {},
    ) -> Process:
        if len(command.encode(errors="replace")) > _MAX_COMMAND_BYTES:
            command = (
                f"echo 'The command is over {_MAX_COMMAND_BYTES} bytes. Put it in a file and run that.' >&2; exit 126"
            )
        request, reply = self._request(
            "run", command=command, seconds=seconds, save_as=save_as, role=role, environment=dict(environment)
        )
        return Process(request, seconds, save_as, reply)

    def result(self, process: Process) -> CommandResult | None:
        """None while it runs, and if the sandbox went away first."""
        if process.is_running or not isinstance(result := process.reply.result(), Result):
            return None
        limit = size_of(result.ended_by, self._settings, process.seconds) if result.ended_by else ""
        saved = process.save_as if result.saved else ""
        return CommandResult(result.exit_code, result.output, result.omitted_bytes, result.ended_by, limit, saved)

    async def kill(self, process: Process, patience: float = PATIENCE_SECONDS) -> None:
        """With all that it has started. If that takes too long, the whole sandbox goes."""
        self._send("kill", process.request)
        await _within(patience, process.reply)
        if process.is_running:
            self._shut()

    def kill_jobs(self, is_doomed: Callable[[Job], bool] = lambda _: True) -> None:
        for job in self.jobs.values():
            if job.process.is_running and is_doomed(job):
                self._send("kill", job.process.request)

    async def attach(self, command: str, environment: Mapping[str, str] = {}) -> Program:
        """Start a program to talk to. Its result holds what it wrote to standard error."""
        process = self.launch(command, 0, role="program", environment=environment)
        reader, writer = await asyncio.open_connection(sock=self._carry(process.request), limit=64 << 20)
        self._writers = {writer, *(each for each in self._writers if not each.is_closing())}
        return Program(process, reader, writer)

    async def program(self, name: str, command: str, environment: Mapping[str, str] = {}) -> Program:
        """The sandbox's one program of that name, which is started unless it is running."""
        if (task := self._programs.get(name)) and task.done() and not task.result().process.is_running:
            self._programs.pop(name).result().writer.close()
        if name not in self._programs:
            self._programs[name] = asyncio.create_task(self.attach(command, environment))
        return await asyncio.shield(self._programs[name])

    async def connect(self, address: int | str) -> socket.socket:
        """To a port on the sandbox's loopback, or to the path of a Unix socket in it. Raises ConnectionRefusedError."""
        request, reply = self._request("connect", address=address)
        end = self._carry(request)
        try:
            if (answer := await _within(PATIENCE_SECONDS, reply)) is None or isinstance(answer, Result):
                raise ConnectionRefusedError(f"Nothing listens at {address} in the sandbox.")
        except BaseException:
            end.close()
            raise
        return end

    def tell(self, news: News) -> None:
        if len(self._news) < MOST_NEWS:
            self._news[news] = None

    def take_news(self) -> list[News]:
        news, self._news = list(self._news), {}
        return news

    async def close(self) -> str:
        """End the sandbox, and return its last words, which are for the operator."""
        return await asyncio.shield(self._shut())

    def _shut(self) -> asyncio.Task[str]:
        if self._closing is None:
            self._closing = asyncio.create_task(self._disconnect())
            for reply in self._waiting.values():
                reply.set_result(None)
            self._waiting.clear()
            for stream in list(self._streams.values()):
                stream.close()
            for writer in self._writers:
                writer.close()
        return self._closing

    async def _disconnect(self) -> str:
        for task in (tasks := [self._reader, *self._serving]):
            task.cancel()
        await asyncio.wait(tasks)
        return await self._connection.close()

    def _request(self, kind: str, **fields: object) -> tuple[int, asyncio.Future[Reply | None]]:
        """Send a frame. Its reply is None if the sandbox goes away first."""
        request = next(self._ids)
        reply: asyncio.Future[Reply | None] = asyncio.get_running_loop().create_future()
        if self._closing:
            reply.set_result(None)
        else:
            self._waiting[request] = reply
            self._send(kind, request, **fields)
        return request, reply

    def _send(self, kind: str, request: int, **fields: object) -> None:
        if not self._closing:
            self._connection.send(json.dumps({"kind": kind, "id": request, **fields}).encode() + b"\n")

    def _carry(self, number: int) -> socket.socket:
        """A socket that stands for the supervisor's of that number."""

        def closed() -> None:
            del self._streams[number]

        ours, theirs = socket.socketpair()
        loop = asyncio.get_running_loop()
        self._streams[number] = Stream(ours, loop, lambda kind, **more: self._send(kind, number, **more), closed)
        if self._closing:
            self._streams[number].close()
        return theirs

    async def _read(self) -> None:
        try:
            with suppress(OSError):
                await self._deliver()
        except ValueError as error:
            log.warning("sandbox_broke_protocol", error=type(error).__name__)
        finally:
            self._shut()

    async def _deliver(self) -> None:
        longest = self._settings.sandbox_output_bytes + _FRAME_OVERHEAD
        unread = b""
        while data := await self._connection.receive():
            *lines, unread = (unread + data).split(b"\n")
            # JSON spells a byte in six at most.
            if len(unread) > max(6 * longest, 2 * CHUNK_BYTES):
                raise ValueError("an endless frame")
            for frame in map(FRAME.validate_json, lines):
                if isinstance(frame, Piece):
                    if frame.id in self._streams:
                        self._streams[frame.id].receive(frame.kind, frame.data, frame.size)
                elif isinstance(frame, Accepted):
                    self._accept(frame.id)
                elif frame.id not in self._waiting or (isinstance(frame, Result) and len(frame.output) > longest):
                    raise ValueError("a reply that was not asked for")
                else:
                    self._note(frame)
                    self._waiting.pop(frame.id).set_result(frame)
            # Or a sandbox that never stops sending would keep the loop to itself.
            await asyncio.sleep(0)

    def _accept(self, number: int) -> None:
        # Our end of a stream can close a little later than the supervisor's.
        if number in self._streams or sum(each < 0 for each in self._streams) > 4 * MOST_OUTGOING:
            raise ValueError("too many connections")
        end = self._carry(number)
        if not self.serve or self._closing or len(self._serving) >= 2 * MOST_OUTGOING:
            end.close()
            return
        self._serving.add(task := asyncio.ensure_future(self.serve(end)))
        task.add_done_callback(self._serving.discard)

    def _note(self, reply: Reply) -> None:
        if not isinstance(reply, Result) or reply.is_busy is None:
            return
        self.is_busy = reply.is_busy
        for cap in sorted(reply.strays):
            words = passed(cap, size_of(cap, self._settings, 0))
            self.tell(News(f"A process that was left running in the background was stopped: it {words}"))
        if reply.is_full and reply.ended_by != "disk":
            self.tell(News(_FULL.format(self._settings.sandbox_disk_mb)))


async def _within(seconds: float, reply: asyncio.Future[Reply | None]) -> Reply | None:
    await asyncio.wait([reply], timeout=seconds)
    return reply.result() if reply.done() else None
