"""Compose's own program, on a copy of our files, so that nobody's .env or keys are beside them."""

import json
import os
import shutil
from pathlib import Path

from tests.installed import Installation
from tests.needs import missing

ROOT = Path(__file__).parents[2]
PACKAGES = ("adapters", "bots", "core", "sandbox", "skills", "storage")


class Project(Installation):
    def __init__(self, folder, engine=None, **env):
        """`engine` is the path of its socket. By default there is none."""
        super().__init__(folder, {})
        self._program = shutil.which("docker-compose") or missing("docker-compose, version 2.24 or later")
        engine = engine or folder / "no-engine"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), **env}
        self.env |= {"DOCKER_HOST": f"unix://{engine}", "DOCKER_SOCKET": str(engine)}
        self.copy("deploy", "docker-compose.yml", "docker-compose.dev.yml")

    def copy(self, *names):
        for name in names:
            if (ROOT / name).is_dir():
                unwanted = shutil.ignore_patterns("*.pem", "__pycache__")
                shutil.copytree(ROOT / name, self.folder / name, symlinks=True, ignore=unwanted)
            else:
                shutil.copy(ROOT / name, self.folder)

    async def compose(self, *arguments):
        """What it printed. It must succeed."""
        run = await self.start(*arguments, program=self._program)
        assert await run.process.wait() == 0, run.out + run.log
        return run.out

    async def services(self):
        return json.loads(await self.compose("config", "--format=json"))["services"]
