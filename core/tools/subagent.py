"""The lead's tool for handing work to a sub-agent, and the sub-agent's for handing files back."""

import asyncio

from pydantic import Field

from core.tools.effects import Wrote
from core.tools.files import FILES_AT_ONCE
from core.tools.talk import Words
from core.tools.tool import Form, Tool, ToolResult, Workbench
from sandbox.folders import absolute


class Task(Form):
    """Give a sizeable part of the work to a sub-agent, which shares only your files. Calls in one reply run at once."""

    name = "task"
    concurrent = True

    description: Words = Field(description="A short title.")
    prompt: Words = Field(description="All it must know, and what to return.")
    subagent_type: str | None = None


class HandBack(Tool):
    """Name the files that you made, so that the lead gets their paths."""

    name = "present_files"
    repeatable = True

    filepaths: list[str] = Field(min_length=1, max_length=FILES_AT_ONCE)

    async def run(self, bench: Workbench) -> ToolResult:
        return await asyncio.to_thread(self._check, bench)

    def _check(self, bench: Workbench) -> ToolResult:
        for path in self.filepaths:
            bench.folders.open(path).close()
        return ToolResult("The lead will get them.", effects=tuple(Wrote(absolute(path)) for path in self.filepaths))
