"""Finding files, and text in them. Names and arguments are DeerFlow's."""

import posixpath
import re

from pydantic import Field

from core.tools import inside
from core.tools.tool import Tool, ToolResult, Workbench
from core.wording import one_line
from sandbox.folders import USER_DATA, WORKSPACE

MOST_FOUND = 200
_PASSED_OVER = "Links are not followed, and folders such as .git and node_modules are searched only if path names them."


async def _listed(bench: Workbench, action: str, path: str, most: int, nothing: str, **more: object) -> ToolResult:
    found = await inside.ask(bench, action, path, most=most, **more)
    rest = f"\n[There are more than these {most}. Ask for less.]" * (found.count > most)
    return ToolResult(found.text + rest or nothing)


class Ls(Tool):
    """List a folder, two levels deep, with sizes."""

    name = "ls"
    repeatable = True
    concurrent = True

    path: str = USER_DATA

    def describe(self) -> str:
        return one_line(f"Listing {self.path.removeprefix(f'{USER_DATA}/')}")

    async def run(self, bench: Workbench) -> ToolResult:
        return await _listed(bench, "ls", self.path, MOST_FOUND, "The folder is empty.", depth=2)


class Glob(Tool):
    """Find files under path by a pattern such as *.csv or src/**/*.py."""

    name = "glob"
    repeatable = True
    concurrent = True

    pattern: str = Field(min_length=1, max_length=1000)
    path: str = WORKSPACE
    max_results: int = Field(MOST_FOUND, ge=1, le=2000)

    def describe(self) -> str:
        return one_line(f"Looking for {self.pattern}")

    async def run(self, bench: Workbench) -> ToolResult:
        path, pattern = self.path, self.pattern
        if pattern.startswith("/"):
            path = posixpath.dirname(re.split(r"[*?[{]", pattern)[0])
            pattern = f"./{pattern.removeprefix(path)}"
        nothing = f"Nothing matches. {_PASSED_OVER}"
        return await _listed(bench, "glob", path, self.max_results, nothing, pattern=pattern)


class Grep(Tool):
    """Find the lines that match a regular expression in the text files under path."""

    name = "grep"
    repeatable = True
    concurrent = True

    pattern: str = Field(min_length=1, max_length=1000)
    path: str = WORKSPACE
    glob: str | None = Field(None, max_length=1000)
    literal: bool = False
    case_sensitive: bool = False
    max_results: int = Field(MOST_FOUND // 2, ge=1, le=2000)

    def describe(self) -> str:
        return one_line(f"Searching the files for {self.pattern}")

    async def run(self, bench: Workbench) -> ToolResult:
        more = self.model_dump(include={"pattern", "glob", "literal", "case_sensitive"})
        return await _listed(bench, "grep", self.path, self.max_results, f"No line matches. {_PASSED_OVER}", **more)
