"""Running a command in the thread's sandbox."""

from pydantic import Field

from core.tools.tool import Tool, ToolResult, Workbench
from core.wording import one_line


class Bash(Tool):
    """Run a command in the sandbox and get its output. Each call is a new shell that starts in the workspace.
    Several calls in one reply run at the same time.
    """

    name = "bash"
    concurrent = True

    command: str = Field(min_length=1)
    description: str | None = Field(None, description="A few plain words on this step, shown to the people waiting.")

    def describe(self) -> str:
        return one_line(self.description or "") or one_line(f"Running {self.command}")

    async def run(self, bench: Workbench) -> ToolResult:
        result = await bench.sandboxes.run(bench.thread_id, self.command, save=True)
        return ToolResult(result.describe(), saved=result.saved)
