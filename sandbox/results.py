"""How a command ends."""

from dataclasses import dataclass
from typing import Literal

Cap = Literal["time", "output", "memory"]

_REMEDIES: dict[Cap, str] = {
    "time": "Do less in one command.",
    "output": "Write long output to a file.",
    "memory": "Work on less data at once.",
}


class SandboxError(Exception):
    """A sandbox could not start, or went away. The message is for the model."""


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
            limit = f" of {self.limit}" if self.limit else ""
            lines.append(f"[Stopped: the command passed the {self.ended_by} limit{limit}. {_REMEDIES[self.ended_by]}]")
        elif self.exit_code:
            lines.append(f"[Exit code {self.exit_code}]")
        if self.omitted_bytes and self.ended_by != "output" and not self.saved:
            lines.append(f"[The output passed its limit, so its middle is left out. {_REMEDIES['output']}]")
        return "\n".join(lines)
