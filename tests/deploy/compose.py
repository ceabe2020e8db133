"""Compose's own program, on a copy of our files, so that nobody's .env or keys are beside them."""

import json
import os
import shutil
from pathlib import Path

from tests.installed import Installation
from tests.needs import missing

ROOT = Path(__file__).parents[2]


class Project(Installation):
    def __init__(self, folder, env, *more_files):
        super().__init__(folder, {})
        self._program = shutil.which("docker-compose") or missing("docker-compose, version 2.24 or later")
        self._files = [f"--file={each}" for each in ("docker-compose.yml", *more_files)]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), **env}
        for each in ("docker-compose.yml", "docker-compose.dev.yml"):
            shutil.copy(ROOT / each, folder)
        shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns("*.pem"))

    async def compose(self, *arguments):
        """What it printed. It must succeed."""
        run = await self.start(*self._files, *arguments, program=self._program)
        assert await run.end() == 0, run.out + run.log
        return run.out

    async def services(self):
        return json.loads(await self.compose("config", "--format=json"))["services"]
