"""The judges' own sandbox, in which delivered files are opened and delivered code is run."""

import json
import re
import shlex
import unicodedata
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from bots.problem import Problem
from sandbox.folders import WORKSPACE, FolderError
from sandbox.pool import SandboxError, open_sandboxes

SCRIPTS = Path(__file__).with_name("scripts")
RESULT = f"{WORKSPACE}/result"
SECONDS = 300


class Unreadable(Exception):
    """A script gave no result for these files."""


@dataclass(frozen=True)
class Document:
    path: Path
    pages: tuple[str, ...] = ()
    """The text of each page, slide or sheet."""
    notes: str = ""
    charts: int = 0
    """Those with something drawn in them."""
    tables: int = 0
    error: str = ""

    @property
    def text(self):
        """Without ligatures, and with hyphenated words made whole."""
        text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)[\u00a0\u202f](?=\d{3})", "", "\n".join(self.pages)))
        return re.sub(r"\u00ad\n?|(?<=[a-z])-\n(?=[a-z])", "", text)


class Examiner:
    def __init__(self, sandboxes):
        self._sandboxes = sandboxes

    async def read(self, paths):
        found = json.loads(await self.run(SCRIPTS / "contents.py", paths)) if paths else []
        return [Document(path, **each) for path, each in zip(paths, found, strict=True)]

    async def try_todo_api(self, archive):
        return json.loads(await self.run(SCRIPTS / "todo_api.py", [archive]))

    async def workbook(self, sheets):
        return await self.run(SCRIPTS / "workbook.py", [], json.dumps(sheets))

    async def run(self, script, paths=(), *arguments):
        """The bytes that the script writes to the path in its first argument."""
        async with self._sandboxes.scratch() as thread:
            folders = self._sandboxes.folders(thread)
            program, *files = (folders.add_upload(path.name, path) for path in (script, *paths))
            # -P keeps a delivered file that is named like a library from being imported in its place.
            command = shlex.join(["python", "-P", program, RESULT, *files, *arguments])
            try:
                ended = await self._sandboxes.run(thread, command, SECONDS)
                if ended.exit_code:
                    raise Unreadable(ended.describe()[-400:])
                with folders.open(RESULT) as result:
                    return result.read()
            except (SandboxError, FolderError) as error:
                raise Unreadable(str(error)) from error


@asynccontextmanager
async def open_examiner(folder, settings, report=print):
    """It sees no skills, so a prototype that works only beside them fails."""
    (skills := folder / "no-skills").mkdir(parents=True)
    sandboxes = await open_sandboxes(
        settings, home=folder, cache=user_cache_path("hartline"), skills=skills, report=report
    )
    try:
        if not sandboxes.backend:
            raise Problem(f"The judges need a sandbox. {sandboxes.advice}")
        yield Examiner(sandboxes)
    finally:
        await sandboxes.close()
