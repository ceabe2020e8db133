"""Having the thread's sandbox read a file. What comes back may have been forged there, so it is checked and bounded."""

import asyncio
import json
import secrets
import shlex
from dataclasses import replace
from typing import Literal

import structlog
from pydantic import TypeAdapter

from core.attachments.scripts.report import PAYLOAD_BYTES, Refused, Report
from core.tools.tool import Workbench
from core.wording import one_line
from sandbox.backend import PYTHON
from sandbox.folders import WORKSPACE, FolderError, ThreadFolders
from sandbox.pool import SandboxError
from sandbox.programs import copy_package

log = structlog.get_logger()

Script = Literal["audio", "office", "overview", "pdf", "picture", "text"]
SECONDS = 60.0
_REPORT_BYTES = 2**20
_REPORT = TypeAdapter(Report)


async def read_in_sandbox(bench: Workbench, script: Script, path: str, *options: str) -> Report:
    """Raises Refused."""
    if not bench.sandboxes.backend:
        raise Refused("that needs a sandbox, and this installation has none")
    # A command's output is clipped, so the report comes as a file.
    target = f"{WORKSPACE}/.reading-{secrets.token_hex(8)}"
    command = " && ".join(
        [
            """cd "$(mktemp -d)" && trap 'rm -rf "$PWD"' EXIT""",
            copy_package("core.attachments.scripts", "reading"),
            shlex.join([PYTHON, "-B", "-m", "reading", target, script, path, *options]),
        ]
    )
    try:
        result = await bench.sandbox.run(command, SECONDS)
        if result.ended_by:
            raise Refused(f"reading it passed the {result.ended_by} limit" + (result.limit and f" of {result.limit}"))
        if result.exit_code:
            raise SandboxError(result.describe()[-1000:])
        report = await asyncio.to_thread(_load, bench.folders, target)
    except (SandboxError, FolderError, ValueError, RecursionError) as error:
        log.warning("The sandbox failed to read a file", path=path, reason=str(error)[:1000])
        raise Refused("the sandbox failed while reading it. Hartline's log has the cause") from None
    finally:
        await asyncio.to_thread(bench.folders.discard, target)
    if report.problem:
        raise Refused(one_line(report.problem, 200))
    return replace(report, about=one_line(report.about, 400))


def _load(folders: ThreadFolders, target: str) -> Report:
    with folders.open(target) as file:
        report = _REPORT.validate_python(json.loads(file.readline(_REPORT_BYTES)))
        return replace(report, payload=file.read(PAYLOAD_BYTES))
