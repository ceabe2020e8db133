"""Running a reader on hostile bytes, away from this process. What comes back is checked and bounded."""

import asyncio
import json
import os
import shlex
import sys
from typing import Literal
from weakref import WeakKeyDictionary

import structlog
from pydantic import TypeAdapter

from core.tools.tool import Workbench
from core.web.errors import WebError
from core.web.readers.extract import TEXT_CHARACTERS, Extract
from core.wording import duration, one_line
from sandbox.backend import PYTHON
from sandbox.folders import WORKSPACE, FolderError
from sandbox.pool import SandboxError
from sandbox.programs import copy_package

log = structlog.get_logger()

SECONDS = 45.0
AT_ONCE = 4
_PACKAGE = "core.web.readers"
_REPLY_BYTES = 13 * TEXT_CHARACTERS
"""JSON spends up to 12 bytes on a character."""
_INHERITED = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")
_EXTRACT = TypeAdapter(Extract)
_turns = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()


async def extract(bench: Workbench, reader: Literal["page", "pdf"], body: bytes, *options: str) -> Extract:
    """Raises WebError, with a clause. Only a page may be read without a sandbox."""
    if reader != "page" and not bench.sandboxes.backend:
        raise WebError("that needs a sandbox, and this installation has none")
    try:
        async with _turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(AT_ONCE)):
            if bench.sandboxes.backend:
                reply = await _in_sandbox(bench, body, reader, *options)
            else:
                reply = await _in_child(body, reader, *options)
        found = await asyncio.to_thread(lambda: _EXTRACT.validate_python(json.loads(reply)))
    except TimeoutError:
        raise WebError(f"reading it took more than {duration(SECONDS)}") from None
    except (SandboxError, FolderError, OSError, ValueError, RecursionError) as error:
        log.warning("Failed to read a download", reader=reader, reason=str(error)[-1000:])
        raise WebError("the reader failed. Hartline's log has the cause") from None
    if found.problem:
        raise WebError(one_line(found.problem))
    return found


async def _in_sandbox(bench: Workbench, body: bytes, *arguments: str) -> bytes:
    # A command's output is clipped, so the reply comes as a file.
    given, reply = f"{WORKSPACE}/given", f"{WORKSPACE}/reply"
    steps = [
        copy_package(_PACKAGE, "readers"),
        f"{PYTHON} -B -m readers {shlex.join(arguments)} < {given} > {reply}",
    ]

    def load() -> bytes:
        with folders.open(reply) as file:
            return file.read(_REPLY_BYTES)

    # In the thread's own sandbox, a command could forge the page's links, which are then fetched unasked.
    async with bench.sandboxes.scratch() as scratch:
        await asyncio.to_thread((folders := bench.sandboxes.folders(scratch)).write, given, body)
        result = await bench.sandboxes.run(scratch, " && ".join(steps), SECONDS)
        if result.ended_by:
            raise WebError(f"reading it passed the {result.ended_by} limit")
        if result.exit_code:
            raise SandboxError(result.describe())
        return await asyncio.to_thread(load)


async def _in_child(body: bytes, *arguments: str) -> bytes:
    """Unlike a thread, a process can be stopped, and gets none of our secrets."""
    pipe = asyncio.subprocess.PIPE
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", _PACKAGE, *arguments, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
    )
    try:
        async with asyncio.timeout(SECONDS):
            reply, errors = await child.communicate(body)
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        raise ChildProcessError(f"{errors.decode(errors='replace')} (status {child.returncode})")
    return reply
