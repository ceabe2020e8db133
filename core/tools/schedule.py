"""The lead's tool for making and managing schedules."""

from pydantic import Field

from core.schedules.draft import Draft, Refusal
from core.schedules.orders import Action, Order
from core.tools.tool import Tool, ToolError, ToolResult, Workbench


class Schedule(Tool):
    """Have a goal done later or regularly, unattended, with its result posted. To create one, give goal and one of
    cron, every_seconds or at. Other actions but list take an id.
    """

    name = "schedule"
    repeatable = True

    action: Action
    id: int | None = None
    goal: str | None = Field(None, description="One run's work, in full: it will not see this thread.")
    title: str | None = None
    cron: str | None = None
    every_seconds: int | None = None
    at: str | None = Field(None, description="Local time, as 2031-03-09T14:30.")
    timezone: str | None = Field(None, description="IANA. Leave out for the person's own.")
    channel: str | None = Field(None, description="If not this one.")
    files: list[str] | None = Field(None, description="Paths, copied to each run's uploads. Default: attachments.")
    skill: str | None = None
    criteria: list[str] | None = None
    min_charts: int | None = None
    check: str | None = Field(None, description="A command. A run is skipped while its output stays the same.")
    late: str | None = Field(None, description="run, skip, or a deadline such as 2h")

    def describe(self) -> str:
        return "Setting up the schedule" if self.action == "create" else "Seeing to the schedules"

    async def run(self, bench: Workbench) -> ToolResult:
        assert bench.schedules, "Only a run that people attend is offered the tool."
        try:
            draft = Draft.of(self.model_dump(exclude={"action", "id", "files"}, exclude_none=True))
            return ToolResult(await bench.schedules(Order(self.action, self.id, draft), self.files, bench))
        except Refusal as refusal:
            raise ToolError(f"Nothing was changed. {refusal}") from None
