"""A stdio server that runs in a thread's sandbox, and is spoken to over the supervisor's connection."""

import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from core.mcp.settings import ServerSettings
from core.mcp.stdio import ErrorOutput
from sandbox.results import passed
from sandbox.session import Program, Session
from sandbox.workstation import Workstation

_EXIT_SECONDS = 1


@asynccontextmanager
async def started(
    settings: ServerSettings, errors: ErrorOutput, sandbox: Workstation
) -> AsyncIterator[TransportStreams]:
    """It does not keep the sandbox from being stopped when idle. Only its calls do."""
    command = f"cd -- {shlex.quote(settings.cwd or '.')} && exec {shlex.join([settings.command or '', *settings.args])}"
    async with sandbox.held() as session:
        program = await session.attach(command, settings.env)
    heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_say = anyio.create_memory_object_stream[SessionMessage]()

    async def listen() -> None:
        # A line over the reader's limit is a ValueError.
        with heard, suppress(OSError, ValueError, anyio.BrokenResourceError):
            while line := await program.reader.readline():
                await heard.send(await asyncio.to_thread(_parsed, line))

    async def speak() -> None:
        with suppress(OSError):
            async for each in to_say:
                program.writer.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
                await program.writer.drain()

    try:
        with heard, incoming, outgoing, to_say:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(listen)
                tasks.start_soon(speak)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            errors.data_received((await _ended(session, program)).encode() + b"\n")


def _parsed(line: bytes) -> SessionMessage | Exception:
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
    except ValidationError as error:
        return error


async def _ended(session: Session, program: Program) -> str:
    """Returns what it wrote to standard error, and how it ended."""
    program.writer.close()
    await asyncio.wait([program.process.reply], timeout=_EXIT_SECONDS)
    if was_running := program.process.is_running:
        await session.kill(program.process)
    if not (result := session.result(program.process)):
        return "(its sandbox has stopped)"
    if result.ended_by:
        return f"{result.output}\n(It {passed(result.ended_by, result.limit)})"
    return result.output + f"\n(exit status {result.exit_code})" * bool(result.exit_code and not was_running)
