"""Running one of the operator's runbooks."""

import asyncio
import hashlib
import shlex
from typing import Any

from pydantic import Field, Json

from core.systems.executing import execute
from core.systems.runbooks import BadArguments, Runbook
from core.tools.effects import Exhibit, Private, Ran
from core.tools.files import snapshot
from core.tools.tool import Concern, Tool, ToolError, ToolResult, Workbench
from core.wording import clip, one_line
from sandbox.folders import OUTPUTS, FolderError
from storage.records import Deliverable

SHOWN_CHARACTERS = 1500
SHOWN_LINES = 30
"""An output with more of either is also sent as a file."""


class RunRunbook(Tool):
    """Run one of the team's runbooks on its real systems. Most need a person's approval, which this call asks for."""

    name = "runbook"

    runbook: str = Field(alias="name")
    arguments: dict[str, Any] | Json[dict[str, Any]] | None = Field(None, description="A value for each parameter.")

    def describe(self) -> str:
        return f"Running the runbook {one_line(self.runbook, 64)}"

    def interrupted(self) -> Ran:
        how = "was interrupted by a restart, so its outcome is unknown. It was not run again: check what it has done"
        return Ran(self.runbook, how, has_worked=False)

    async def concerns(self, bench: Workbench) -> list[Concern]:
        runbook, argv = self._command(bench)
        # What a payload says must not be able to run anything by itself.
        if runbook.approval == "none" and bench.asking.role != "webhook":
            return []
        approver = runbook.raised("requester" if runbook.approval == "none" else runbook.approval)
        exhibit = Exhibit("command.txt", shlex.join(argv))
        return [Concern(self.runbook, "this command would run outside the sandbox", approver, exhibit)]

    async def run(self, bench: Workbench) -> ToolResult:
        runbook, argv = self._command(bench)
        finished = await execute(runbook, argv, bench.show_output)
        output, files = finished.output.strip("\n"), tuple[Deliverable, ...]()
        lines = [f"The runbook {self.runbook} {finished.how}."]
        if len(output) > SHOWN_CHARACTERS or output.count("\n") >= SHOWN_LINES:
            files = await asyncio.to_thread(self._saved, bench, output)
            lines += [f"Its output is in {file.path}, which will be sent with your answer." for file in files]
        ran = Ran(self.runbook, finished.how, finished.has_worked, "" if files else clip(output, SHOWN_CHARACTERS))
        return ToolResult("\n".join([*lines, output or "(no output)"]), files, (ran, Private()))

    def _command(self, bench: Workbench) -> tuple[Runbook, list[str]]:
        runbook = bench.declared(lambda settings: settings.runbooks, "runbook", self.runbook)
        try:
            return runbook, runbook.argv(self.arguments or {})
        except BadArguments as error:
            raise ToolError(f"The runbook {self.runbook} was not run: {error}") from None

    def _saved(self, bench: Workbench, output: str) -> tuple[Deliverable, ...]:
        """It has run, so a folder that cannot be written to must not make a failure of it."""
        data = f"{output}\n".encode()
        path = f"{OUTPUTS}/{self.runbook}-{hashlib.sha256(data).hexdigest()[:6]}.log"
        try:
            bench.folders.write(path, data)
            return (snapshot(bench, path),)
        except (FolderError, ToolError):
            return ()
