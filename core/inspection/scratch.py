"""A new sandbox that holds copies of delivered files and our readers, and nothing that the agent has touched."""

import asyncio
import functools
import io
import json
import zipfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.resources import files as package_files
from typing import BinaryIO, Literal

from core.tools.tool import Workbench
from sandbox.folders import OUTPUTS, FolderError, ThreadFolders
from sandbox.pool import CommandResult, SandboxError, Sandboxes
from storage.records import Deliverable

FAILURES = (SandboxError, FolderError, OSError)


@dataclass(frozen=True)
class Scratch:
    sandboxes: Sandboxes
    thread_id: str
    names: Sequence[str]

    async def run(self, job: Literal["inspect", "cover"], indexes: Sequence[int], seconds: float) -> CommandResult:
        command = f"python -I -B readers.zip {job} files.json {OUTPUTS} {' '.join(map(str, indexes))}"
        return await self.sandboxes.run(self.thread_id, command, seconds)

    def result(self, index: int) -> BinaryIO:
        """What the job made of that file. Raises FolderError if it made nothing."""
        return self.sandboxes.folders(self.thread_id).open(f"{OUTPUTS}/{index}")


@asynccontextmanager
async def scratch_with(bench: Workbench, files: Sequence[Deliverable]) -> AsyncIterator[Scratch]:
    async with bench.sandboxes.scratch() as thread_id:
        await asyncio.to_thread(_fill, bench, bench.sandboxes.folders(thread_id), files)
        yield Scratch(bench.sandboxes, thread_id, [file.path for file in files])


def _fill(bench: Workbench, folders: ThreadFolders, files: Sequence[Deliverable]) -> None:
    copies = [(file.path, folders.add_upload(file.blob.digest, bench.blobs.path(file.blob.digest))) for file in files]
    folders.write("files.json", json.dumps(copies).encode())
    folders.write("readers.zip", _program())


@functools.cache
def _program() -> bytes:
    """The readers as a zip that Python runs. They are too long to travel within a command."""
    package = package_files("core.inspection")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", "from core.inspection.readers.jobs import main\nmain()")
        archive.writestr("core/__init__.py", "")
        archive.writestr("core/inspection/__init__.py", "")
        archive.writestr("core/inspection/report.py", package.joinpath("report.py").read_bytes())
        for module in package.joinpath("readers").iterdir():
            if module.name.endswith(".py"):
                archive.writestr(f"core/inspection/readers/{module.name}", module.read_bytes())
    return packed.getvalue()
