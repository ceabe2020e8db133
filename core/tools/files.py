"""Reading, writing and delivering files. Only a mount, or a very large file, takes a sandbox."""

import asyncio
import io
import posixpath

from pydantic import Field

from core.models import tokens
from core.tools import inside
from core.tools.effects import Presented, Wrote
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.wording import one_line, size
from sandbox.folders import FolderError, absolute
from skills.library import MOUNT
from storage.blobs import TooLarge
from storage.records import Deliverable

TEXT_BYTES = 10 * 2**20
FILES_AT_ONCE = 20
_NOTE_TOKENS = 100


class ReadFile(Tool):
    """Read a text file."""

    name = "read_file"
    repeatable = True
    concurrent = True

    path: str
    start_line: int | None = Field(None, ge=1)
    end_line: int | None = Field(None, ge=1)
    offset: int | None = Field(None, ge=0, description="In characters.")

    def describe(self) -> str:
        return f"Reading {_name(self.path)}"

    async def run(self, bench: Workbench) -> ToolResult:
        if not inside.is_mounted(bench, self.path):
            try:
                return await asyncio.to_thread(self._from_the_host, bench)
            except _TooLong:
                if not bench.sandboxes.backend:
                    raise
        found = await inside.ask(bench, "read", self.path, first=self.start_line or 1, last=self.end_line)
        return await asyncio.to_thread(self._paged, bench, found.text.removeprefix("\ufeff"), found.count)

    def _from_the_host(self, bench: Workbench) -> ToolResult:
        lines = io.StringIO(_text(bench, self.path).removeprefix("\ufeff"), newline="\n").readlines()
        return self._paged(bench, "".join(lines[(self.start_line or 1) - 1 : self.end_line]), len(lines))

    def _paged(self, bench: Workbench, wanted: str, count: int) -> ToolResult:
        first, offset = self.start_line or 1, self.offset or 0
        chosen = wanted[offset:]
        page = tokens.head(chosen, bench.result_tokens - _NOTE_TOKENS)
        if page == chosen:
            return ToolResult(chosen or f"[Nothing there: the file has {count} lines.]")
        if offset or "\n" not in page:
            return ToolResult(f"{page}\n[There is more. Go on with start_line={first}, offset={offset + len(page)}.]")
        page = page[: page.rindex("\n") + 1]
        return ToolResult(f"{page}[The file has {count} lines. Go on with start_line={first + page.count(chr(10))}.]")


class WriteFile(Tool):
    """Create or replace a text file."""

    name = "write_file"
    repeatable = True

    path: str
    content: str

    def describe(self) -> str:
        return f"Writing {_name(self.path)}"

    async def run(self, bench: Workbench) -> ToolResult:
        await _store(bench, self.path, self.content)
        written = size(len(self.content.encode()))
        return ToolResult(f"Wrote {written} to {self.path}.", effects=(Wrote(absolute(self.path)),))


class StrReplace(Tool):
    """Replace old_str, which must be unique unless replace_all."""

    name = "str_replace"

    path: str
    old_str: str = Field(min_length=1)
    new_str: str
    replace_all: bool | None = None

    def describe(self) -> str:
        return f"Editing {_name(self.path)}"

    async def run(self, bench: Workbench) -> ToolResult:
        if inside.is_mounted(bench, self.path):
            text = (await inside.ask(bench, "load", self.path, most=TEXT_BYTES)).text
        else:
            text = await asyncio.to_thread(_text, bench, self.path)
        if not (count := text.count(self.old_str)):
            raise ToolError(f"old_str does not occur in {self.path}. Read the file, and copy the text exactly.")
        if count > 1 and not self.replace_all:
            raise ToolError(f"old_str occurs {count} times in {self.path}. Include more around it, or set replace_all.")
        if len(text) + count * (len(self.new_str) - len(self.old_str)) > TEXT_BYTES:
            raise ToolError(f"That would make {self.path} larger than {size(TEXT_BYTES)}. Use a command instead.")
        await _store(bench, self.path, text.replace(self.old_str, self.new_str))
        return ToolResult(f"Replaced {count} in {self.path}.", effects=(Wrote(absolute(self.path)),))


class PresentFiles(Tool):
    """Send files with your answer. If you change one, present it again."""

    name = "present_files"
    repeatable = True

    filepaths: list[str] = Field(min_length=1, max_length=FILES_AT_ONCE)

    def describe(self) -> str:
        return one_line(f"Attaching {', '.join(map(_name, self.filepaths))}")

    async def run(self, bench: Workbench) -> ToolResult:
        return await asyncio.to_thread(self._present, bench)

    def _present(self, bench: Workbench) -> ToolResult:
        files, lines, problems = [], [], []
        for path in self.filepaths:
            try:
                files.append(file := snapshot(bench, path))
                lines.append(f"{file.path} ({size(file.blob.size)}) will be sent with your answer.")
            except (ToolError, FolderError) as error:
                lines.append(f"Error: {error} It will not be sent.")
                problems.append(_explained(error, _name(path)))
        return ToolResult(
            "\n".join(lines), tuple(files), (Presented(tuple(problems), tuple(file.path for file in files)),)
        )


class _TooLong(ToolError):
    pass


class OverLimit(ToolError):
    def __init__(self, path: str, limit: int) -> None:
        super().__init__(f"{path} is over this chat's limit of {size(limit)}: shrink or split it.")
        self.limit = limit


def _explained(error: Exception, name: str) -> str:
    """The failure, for the people in the chat."""
    if isinstance(error, OverLimit):
        return (
            f"The file “{name}” was not sent: it is over this chat's limit of {size(error.limit)}. "
            f"To get it in pieces, write: !files {name}"
        )
    return f"The file “{name}” was not sent. {one_line(str(error), 300)}"


def snapshot(bench: Workbench, path: str) -> Deliverable:
    try:
        with bench.folders.open(path) as file:
            blob = bench.blobs.put(file, bench.upload_bytes)
    except TooLarge:
        raise OverLimit(path, bench.upload_bytes) from None
    except OSError as error:
        raise ToolError(f"A copy of {path} cannot be kept: {error.strerror}.") from None
    if not blob.size:
        raise ToolError(f"{path} is empty.")
    return Deliverable(absolute(path), blob)


async def _store(bench: Workbench, path: str, text: str) -> None:
    if inside.is_mounted(bench, path):
        await inside.ask(bench, "write", path, text=text)
    else:
        await asyncio.to_thread(bench.folders.write, path, text.encode())


def _text(bench: Workbench, path: str) -> str:
    in_skills = f"{absolute(path)}/".startswith(f"{MOUNT}/")
    skill = absolute(path).removeprefix(MOUNT).lstrip("/").partition("/")[0]
    if in_skills and skill and not bench.may_use_skill(skill):
        raise ToolError(f"The skill {one_line(skill, 64)} is not for the role of those who asked.")
    with bench.skills.open(absolute(path)) if bench.skills and in_skills else bench.folders.open(path) as file:
        data = file.read(TEXT_BYTES + 1)
    if len(data) > TEXT_BYTES:
        raise _TooLong(f"{path} is larger than {size(TEXT_BYTES)}. Use a command instead.")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ToolError(
            f"{path} is not UTF-8 text (byte {error.start}): it is binary, or in another encoding."
        ) from None


def _name(path: str) -> str:
    return one_line(posixpath.basename(path), 60)
