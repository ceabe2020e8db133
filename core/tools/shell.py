"""Running commands in the thread's sandbox, and looking after those that go on in the background."""

import asyncio
import os
import time
from typing import Literal

from pydantic import Field

from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.wording import one_line
from sandbox.folders import FolderError
from sandbox.workstation import log_of

FIRST_SECONDS = 1.0
"""A server that cannot start has usually said so by then."""
_TAIL_BYTES = 8000


class Bash(Tool):
    """Run a command in a new shell in the workspace. Calls in one reply run at once."""

    name = "bash"
    concurrent = True

    command: str = Field(min_length=1)
    description: str | None = Field(None, description="A few words for those waiting.")
    background: bool | None = Field(None, description="For a server or a long job.")

    def describe(self) -> str:
        return one_line(self.description or "") or one_line(f"Running {self.command}")

    async def run(self, bench: Workbench) -> ToolResult:
        if not self.background:
            result = await bench.sandbox.run(self.command, save=True)
            return ToolResult(result.describe(), saved=result.saved)
        name = await bench.sandbox.start_job(self.command)
        report = await _report(bench, name, FIRST_SECONDS)
        if name in bench.sandbox.jobs and bench.sandbox.jobs[name].process.is_running:
            arguments = f'{{"action": "read" or "stop", "id": "{name}"}}'
            report += f"\n[To look again, call use_tool with the name process and {arguments}.]"
        return ToolResult(report)


class Process(Tool):
    """Read the new output of a background command, stop it, or list them all."""

    name = "process"
    repeatable = True
    concurrent = True

    action: Literal["read", "stop", "list"]
    id: str | None = Field(None, pattern="^[0-9a-f]{1,12}$")
    wait_seconds: float | None = Field(None, ge=0, description="With read: wait this long for it to end.")

    def describe(self) -> str:
        return "Stopping a background process" if self.action == "stop" else "Checking on a background process"

    async def run(self, bench: Workbench) -> ToolResult:
        if self.action == "list":
            jobs = bench.sandbox.jobs.items()
            lines = [
                f"{name} ({'running' if job.process.is_running else 'ended'}): {one_line(job.command)}"
                for name, job in jobs
            ]
            return ToolResult("\n".join(lines) or "There is no background process.")
        if not self.id:
            raise ToolError(f"To {self.action} a process, give its id.")
        if self.action == "stop":
            await bench.sandbox.stop_job(self.id)
        seconds = min(self.wait_seconds or 0, bench.sandboxes.settings.sandbox_command_seconds)
        return ToolResult(await _report(bench, self.id, seconds))


async def _report(bench: Workbench, name: str, seconds: float) -> str:
    result = await bench.sandbox.wait_for(name, seconds)
    job = bench.sandbox.jobs.get(name)
    try:
        text, skipped, end = await asyncio.to_thread(_tail, bench, name, job.shown_bytes if job else 0)
    except FolderError:
        if not job:
            raise ToolError(f"There is no background process {name}.") from None
        text, skipped, end = result.output if result else "", 0, 0
    if not job:
        state = "is not running: its sandbox has stopped. If it had ended by then, the last line says how"
    elif result:
        state = "has ended"
    else:
        # Waiting again is no loop, so each wait has a result of its own.
        since = f", after {time.monotonic() - job.began:.1f} s" * (seconds >= FIRST_SECONDS)
        state = f"is running{since}" if job.process.is_running else "was ended when its sandbox stopped"
    if job:
        job.shown_bytes = end
    lines = [f"Process {name} {state}.", *[f"[{skipped:,} bytes before this are in {log_of(name)}.]"] * bool(skipped)]
    lines.append(text.strip("\n") or "(no new output)")
    if result and result.ended_by:
        lines.append(result.describe().splitlines()[-1])
    return "\n".join(lines)


def _tail(bench: Workbench, name: str, start: int) -> tuple[str, int, int]:
    """What is new, how many new bytes before it are left out, and where it ends."""
    with bench.folders.open(log_of(name)) as file:
        # A log that was deleted is begun again.
        start *= (size := os.fstat(file.fileno()).st_size) >= start
        first = max(start, size - min(_TAIL_BYTES, bench.result_tokens * 2))
        file.seek(first)
        return (data := file.read(_TAIL_BYTES)).decode(errors="replace"), first - start, first + len(data)
