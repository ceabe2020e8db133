"""Tools that speak to the people in the thread: a question, the plan, and silence."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from core.cards import Todo
from core.tools.effects import Asked, Planned, Silent
from core.tools.tool import Tool, ToolResult, Workbench
from core.wording import one_line

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AskClarification(Tool):
    """Ask when you cannot go on without an answer. It ends your turn."""

    name = "ask_clarification"
    repeatable = True

    question: Words = Field(max_length=4000)
    options: list[Annotated[Words, Field(max_length=300)]] | None = Field(
        None, max_length=10, description="Short choices."
    )

    async def run(self, bench: Workbench) -> ToolResult:
        choices = tuple(dict.fromkeys(one_line(option, 300) for option in self.options or ()))
        return ToolResult("Asked.", effects=(Asked(self.question, choices),))


class _Item(BaseModel):
    content: Words
    status: Literal["pending", "in_progress", "completed"] = "pending"


class WriteTodos(Tool):
    """Set or update the whole plan of a long job. People see it."""

    name = "write_todos"
    repeatable = True

    todos: list[_Item] = Field(max_length=50)

    async def run(self, bench: Workbench) -> ToolResult:
        todos = tuple(Todo(one_line(item.content, 300), item.status) for item in self.todos)
        return ToolResult("The plan is updated.", effects=(Planned(todos),))


class StaySilent(Tool):
    """Send nothing: there is no news, or the words were not for you."""

    name = "stay_silent"
    repeatable = True

    async def run(self, bench: Workbench) -> ToolResult:
        return ToolResult("Nothing was sent.", effects=(Silent(),))
