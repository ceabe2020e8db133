"""A real PostgreSQL on loopback, for one test or benchmark alone, which may crash it and start it again."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.deploy.nginx import free_port
from tests.emulators.base import until

SETTINGS = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "lc_messages": "C"}


class PostgresqlServer:
    def __init__(self, **settings):
        self._settings = SETTINGS | settings | {"port": (port := free_port())}
        self.root = f"postgresql://postgres@127.0.0.1:{port}"
        self.url = f"{self.root}/postgres"

    async def __aenter__(self):
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        self._bin = (
            Path(found or sys.exit("This needs PostgreSQL's server. Put its initdb on the PATH.")).resolve().parent
        )
        user, self._folder = "nobody" if os.geteuid() == 0 else None, tempfile.TemporaryDirectory()
        if user:
            shutil.chown(self._folder.name, user)
        self.log = Path(self._folder.name, "log")
        self._output = self.log.open("w")
        self._how = {"user": user, "cwd": self._folder.name, "stdout": self._output, "stderr": self._output}
        initdb = [self._bin / "initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "data"]
        if (await asyncio.to_thread(subprocess.run, initdb, **self._how)).returncode:
            sys.exit(self.log.read_text())
        await self.start()
        return self

    async def __aexit__(self, *exc):
        await self.kill()
        self._output.close()
        self._folder.cleanup()

    async def start(self):
        before, options = self._starts(), [f"--{name}={value}" for name, value in self._settings.items()]
        self.process = await asyncio.create_subprocess_exec(self._bin / "postgres", "-D", "data", *options, **self._how)
        await until(lambda: self._starts() > before, timeout=120, what=self.log.read_text)

    async def kill(self):
        """With no checkpoint, so that the next start recovers from the log."""
        with suppress(ProcessLookupError):
            self.process.send_signal(signal.SIGQUIT)
        await self.process.wait()

    def _starts(self):
        return self.log.read_text().count("ready to accept")
