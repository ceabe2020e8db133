"""How a command ends."""

from dataclasses import dataclass
from typing import Literal

from sandbox.settings import SandboxSettings

Cap = Literal["time", "output", "memory", "cpu", "processes", "disk"]

_REMEDIES: dict[Cap, str] = {
    "time": "Do less in one command.",
    "output": "Write long output to a file.",
    "memory": "Work on less data at once.",
    "cpu": "Compute less in one command.",
    "processes": "Start fewer at once. Threads count too.",
    "disk": "Delete files that are no longer needed, in a command of its own.",
}
_NAMES: dict[Cap, str] = {"cpu": "CPU time", "processes": "process"}


class SandboxError(Exception):
    """A sandbox could not start, or went away. The message is for the model."""


def size_of(cap: Cap, settings: SandboxSettings, seconds: float) -> str:
    sizes: dict[Cap, str] = {
        "time": f"{seconds:g} s",
        "memory": f"{settings.sandbox_memory_mb} MB",
        "cpu": f"{settings.sandbox_cpu_seconds:g} s",
        "processes": str(settings.sandbox_processes),
        "disk": f"{settings.sandbox_disk_mb} MB",
    }
    return sizes.get(cap, "")


def passed(cap: Cap, size: str) -> str:
    return f"passed the {_NAMES.get(cap, cap)} limit{f' of {size}' if size else ''}. {_REMEDIES[cap]}"


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    output: str
    """Standard output and error, merged. If it was too long, its start and its end."""
    omitted_bytes: int = 0
    ended_by: Cap | None = None
    limit: str = ""
    """The size of the cap that ended the command, in words."""
    saved: str = ""
    """A file in the workspace that holds all of the output."""

    def describe(self) -> str:
        lines = [self.output.rstrip() or "(no output)"]
        if self.ended_by:
            lines.append(f"[Stopped: the command {passed(self.ended_by, self.limit)}]")
        elif self.exit_code:
            lines.append(f"[Exit code {self.exit_code}]")
        if self.omitted_bytes and self.ended_by != "output" and not self.saved:
            lines.append(f"[The output passed its limit, so its middle is left out. {_REMEDIES['output']}]")
        return "\n".join(lines)


@dataclass(frozen=True)
class News:
    """What has happened in a sandbox that no command's output is sure to show."""

    text: str
    host: str = ""
    """An entry for the list of hosts, with which an admin could lift a refusal."""
    subject: str = ""
    """The host or service that a connection was meant for."""
