"""A person at a real pseudo-terminal."""

import asyncio
import os
import pty
import re
import sys
from contextlib import asynccontextmanager, suppress

from tests.emulators.base import until
from tests.installed import COMMAND

_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, ours):
        self.ours, self.raw, self.process = ours, b"", None
        self._seen = 0

    @property
    def text(self):
        """All that was ever shown, on one line, however it was folded."""
        return " ".join(_CONTROLS.sub("", self.raw.decode(errors="replace")).split())

    def read(self):
        with suppress(OSError):
            self.raw += os.read(self.ours, 65536)

    async def shows(self, pattern):
        """Wait for it to appear after whatever was last waited for."""
        found = await until(
            lambda: re.compile(pattern).search(self.text, self._seen), 120, lambda: f"{pattern!r} in:\n{self.text}"
        )
        self._seen = found.end()
        return found

    async def answer(self, question, typed=""):
        await self.shows(re.escape(question))
        os.write(self.ours, f"{typed}\r".encode())

    async def interrupt(self):
        os.write(self.ours, b"\x03")
        return await self.end()

    async def end(self):
        status = await asyncio.wait_for(self.process.wait(), 60)
        self.read()
        return status


@asynccontextmanager
async def at_a_terminal(installation, *arguments):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    terminal, loop = Terminal(ours), asyncio.get_running_loop()
    # As the session's own terminal, so that Ctrl-C and hidden typing work as they do for a person.
    # A test run in the background inherits that Ctrl-C is ignored.
    login = "import os, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); os.login_tty(0); "
    login += "os.execv(sys.argv[1], sys.argv[1:])"
    env = installation.env | {"TERM": "xterm", "COLUMNS": "100"}
    terminal.process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", login, COMMAND, *arguments, env=env, cwd=installation.folder, stdin=theirs
    )
    loop.add_reader(ours, terminal.read)
    try:
        yield terminal
        assert "Traceback" not in terminal.text
    finally:
        with suppress(ProcessLookupError):
            terminal.process.kill()
        await terminal.process.wait()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)
