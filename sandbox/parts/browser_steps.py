"""Running an installer on the host."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sandbox.parts import PartError


@asynccontextmanager
async def staged(target: Path) -> AsyncIterator[Path]:
    """A folder to fill, which gets the target's name only once it is complete. The caller holds the lock."""
    for abandoned in target.parent.glob("partial-*"):
        await asyncio.to_thread(shutil.rmtree, abandoned, ignore_errors=True)
    holder = Path(tempfile.mkdtemp(prefix="partial-", dir=target.parent))
    try:
        (partial := holder / "new").mkdir()
        yield partial
        # Commands may run as another user, whatever the umask was.
        await step("The files could not be made readable.", "chmod", "-R", "a+rX,go-w", partial)
        if target.exists():
            target.rename(holder / "old")
        partial.rename(target)
    finally:
        await asyncio.to_thread(shutil.rmtree, holder, ignore_errors=True)


async def step(failure: str, *command: str | Path, **variables: str) -> None:
    """Raises PartError, with those words and the program's last."""
    process = await asyncio.create_subprocess_exec(
        *command,
        env={"UV_SYSTEM_CERTS": "1", **os.environ, "NO_COLOR": "1", **variables},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
    if process.returncode:
        lines = [line for line in output.decode(errors="replace").splitlines() if not line.startswith("    at ")]
        raise PartError("\n".join([failure, *filter(str.strip, lines[-8:])]))
