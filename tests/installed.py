"""Running the installed `hartline` command, in a process of its own and outside the checkout."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.emulators.base import until
from tests.forks import Origin

COMMAND = os.environ.get("HARTLINE_TEST_COMMAND") or str(Path(sys.executable).with_name("hartline"))
GUARD = Path(__file__).with_name("guard")
OURS = ("HARTLINE_", "SLACK_", "DISCORD_", "TELEGRAM_", "OPENAI_", "LITELLM_")


def _inherited():
    return {name: value for name, value in os.environ.items() if not name.startswith(OURS)} | {"PYTHONPATH": str(GUARD)}


_ORIGIN = Origin(_inherited()) if sys.platform == "linux" and not os.environ.get("HARTLINE_TEST_COMMAND") else None


class Process:
    def __init__(self, process, stdout, stderr):
        self.process, self._stdout, self._stderr = process, stdout, stderr

    @property
    def out(self):
        return self._stdout.read_text()

    @property
    def log(self):
        return self._stderr.read_text()

    async def logs(self, text, timeout=120):
        await until(lambda: text in self.log, timeout=timeout, what=lambda: f"{text!r} in:\n{self.log}")

    async def end(self, number=None):
        """Send the signal, if any, and return the exit status."""
        if number:
            with suppress(ProcessLookupError):
                self.process.send_signal(number)
        return await asyncio.wait_for(self.process.wait(), 120)

    async def kill(self):
        await self.end(signal.SIGKILL)


class Installation:
    """One data folder and one set of variables. With `warm`, the command is started as `tests/forks.py` says."""

    def __init__(self, folder, env, *, warm=False):
        self.origin = _ORIGIN if warm else None
        self.folder = folder
        self.home = folder / "data"
        self.env = _inherited()
        # On a slow machine, a long test would otherwise see a call to learn from its first thread.
        self.env |= {"HARTLINE_PORT": "0", "HARTLINE_MEMORY_QUIET_SECONDS": "3600"}
        self.env |= {"HARTLINE_HOME": str(self.home), "HARTLINE_SANDBOX": "none", **env}
        self.processes = []

    async def start(self, *arguments, typed="", program=COMMAND):
        stdin, stdout, stderr = (self.folder / f"{len(self.processes)}.{name}" for name in ("in", "out", "err"))
        stdin.write_text(typed)
        start = self.origin.fork if self.origin and program == COMMAND else asyncio.create_subprocess_exec
        with stdin.open() as source, stdout.open("w") as out, stderr.open("w") as err:
            process = await start(
                program, *map(str, arguments), env=self.env, cwd=self.folder, stdin=source, stdout=out, stderr=err
            )
        self.processes.append(Process(process, stdout, stderr))
        return self.processes[-1]

    async def run(self, *arguments, typed=""):
        process = await self.start(*arguments, typed=typed)
        await process.end()
        return process

    async def serve(self, *emulators):
        """Start a server, and wait until it is ready and those platforms are connected."""
        for emulator in emulators:
            self.env = emulator.env | self.env
        server = await self.start("serve")
        await server.logs("Ready")
        await until(
            lambda: server.log.count("Connected") >= len(emulators) and all(each.connections for each in emulators),
            what=lambda: f"connections:\n{server.log}",
        )
        return server

    async def close(self):
        for process in self.processes:
            await process.kill()
            print(process.log)
        for process in self.processes:
            assert "Traceback" not in process.log
            assert "left loopback" not in process.log
