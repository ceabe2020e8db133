"""The lead's tool for saying what a piece of work must deliver."""

import posixpath
import re
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from core.goals.goal import Goal, Style
from core.tools.effects import GoalSet
from core.tools.files import FILES_AT_ONCE
from core.tools.talk import Words
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.wording import one_line
from sandbox.folders import OUTPUTS

_STYLES: dict[Style, str] = {"apa": r"\bapa", "numbered": r"number|numeric|ieee|vancouver"}


class SetGoal(Tool):
    """Call first for work that ends in files, with all that is asked for. Your work is checked against it."""

    name = "set_goal"
    repeatable = True

    objective: Words = Field(max_length=2000)
    files: list[Annotated[Words, Field(max_length=300)]] | None = Field(
        None, max_length=FILES_AT_ONCE, description="Names in outputs."
    )
    sections: list[Words] | None = Field(None, max_length=30, description="Required headings.")
    min_sources: int | None = Field(None, ge=0)
    min_charts: int | None = Field(None, ge=0)
    citation_style: str | None = Field(None, description="apa or numbered")
    command: str | None = Field(None, max_length=2000, description="One that must pass.")
    criteria: list[Words] | None = Field(None, max_length=12, description="For a reviewer of the files.")

    def describe(self) -> str:
        return "Setting the goal"

    async def run(self, bench: Workbench) -> ToolResult:
        command, named = (self.command or "").strip(), one_line(self.citation_style or "", 60)
        if command and not bench.sandboxes.backend:
            raise ToolError("No command can be run here. Set the goal without one.")
        style: Style = next((style for style, words in _STYLES.items() if re.search(words, named, re.IGNORECASE)), "")
        criteria = [one_line(criterion, 400) for criterion in self.criteria or ()]
        if named and not style and named.lower() not in ("none", "null", "n/a"):
            criteria.append(f"Citations are in {named} style")
        goal = Goal(
            one_line(self.objective, 400),
            tuple(dict.fromkeys(map(_in_outputs, self.files or ()))),
            tuple(dict.fromkeys(one_line(section, 100) for section in self.sections or ())),
            self.min_sources or 0,
            self.min_charts or 0,
            style,
            (command,) if command else (),
            tuple(dict.fromkeys(criteria)),
        )
        if not goal.requirements:
            # With nothing to check, any answer would meet it.
            goal = replace(goal, criteria=(goal.objective,))
        return ToolResult(f"The goal is set. Put its files in {OUTPUTS}.", effects=(GoalSet(goal),))


def _in_outputs(name: str) -> str:
    path = posixpath.normpath(posixpath.join(OUTPUTS, name.removeprefix("outputs/")))
    if not path.startswith(f"{OUTPUTS}/") or not path.isprintable() or name.endswith("/") or "*" in name:
        raise ToolError(f"The goal is not set: {one_line(name)!r} does not name one file to be made in {OUTPUTS}.")
    return path
