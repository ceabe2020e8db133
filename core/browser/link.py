"""Giving the sandbox's browser one order. Its answer may have been forged there, so it is bounded and checked."""

import asyncio
import json
import socket
from contextlib import suppress
from dataclasses import asdict

import structlog
from pydantic import TypeAdapter

from core.browser import refusals
from core.tools.tool import ToolError, Workbench
from core.wording import one_line
from sandbox.parts import browser, missing
from sandbox.parts.browser_driver import terms
from sandbox.parts.browser_driver.terms import Order, Report
from sandbox.results import passed
from sandbox.session import Process, Session

log = structlog.get_logger()

START_SECONDS = 60
SPARE_SECONDS = 30
"""Beyond the driver's own limit for a call."""
_KNOCK_SECONDS = 0.1
_ENDING_SECONDS = 5
_REPLY_BYTES = terms.PICTURE_BYTES * 3 // 2
_REPORT = TypeAdapter(Report)
_AGAIN = "Its tabs and cookies are gone. browser_open, without a tab, starts a new one."


async def ask(bench: Workbench, order: Order) -> Report:
    """Starts the browser if need be. Raises ToolError if there is no report."""
    async with bench.sandbox.held() as session:
        process = (await session.program("browser", browser.command("serve"))).process
        end = await _connect(session, process)
        earlier, report = session.take_news(), Report()
        try:
            report = await _exchange(session, process, end, order)
        finally:
            unheard = refusals.sort(session, report, earlier)
        await refusals.repeat(session, unheard)
        return report


async def _connect(session: Session, process: Process) -> socket.socket:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            while process.is_running:
                with suppress(ConnectionRefusedError):
                    return await session.connect(terms.SOCKET)
                await asyncio.wait([process.reply], timeout=_KNOCK_SECONDS)
            raise ToolError(_ending(session, process, "could not start"))
    await session.kill(process)
    raise ToolError(f"The browser did not start within {START_SECONDS} s. The sandbox may be too busy.")


async def _exchange(session: Session, process: Process, end: socket.socket, order: Order) -> Report:
    seconds = terms.DOWNLOAD_SECONDS if order.action == "download" else terms.CALL_SECONDS
    reader, writer = await asyncio.open_connection(sock=end, limit=_REPLY_BYTES)
    try:
        async with asyncio.timeout(seconds + SPARE_SECONDS):
            writer.write(json.dumps(asdict(order)).encode() + b"\n")
            line = await reader.readuntil()
        return await asyncio.to_thread(_parsed, line)
    except TimeoutError:
        problem = "stopped answering"
    except (asyncio.LimitOverrunError, ValueError, RecursionError):
        problem = "gave an answer that cannot be read"
    except (asyncio.IncompleteReadError, OSError):
        await asyncio.wait([process.reply], timeout=_ENDING_SECONDS)
        if not process.is_running:
            raise ToolError(f"{_ending(session, process, 'crashed')} {_AGAIN}") from None
        problem = "broke off"
    finally:
        # This is also what ends a call that has been cancelled.
        writer.close()
    await session.kill(process)
    raise ToolError(f"The browser {problem}, and was ended. {_AGAIN}")


def _parsed(line: bytes) -> Report:
    """A page can hold half of a surrogate pair, which pydantic's parser and the database both refuse."""
    return _REPORT.validate_json(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))


def _ending(session: Session, process: Process, otherwise: str) -> str:
    if not (result := session.result(process)):
        return "The sandbox stopped, and the browser with it."
    if result.ended_by:
        return f"The browser was stopped: the sandbox {passed(result.ended_by, result.limit)}"
    if result.exit_code == terms.NO_PLAYWRIGHT:
        return missing("browser")
    if result.exit_code == terms.NO_CHROMIUM:
        return f"{missing('browser')}\nIf that has just been done, this thread gets it once its sandbox has been idle."
    log.warning("The browser ended", code=result.exit_code, output=one_line(result.output[-1000:], 1000))
    return f"The browser {otherwise}. Hartline's log has its last words."
