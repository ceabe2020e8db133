"""The Python that commands get under bubblewrap: a virtual environment in the cache, built once for each lock."""

import asyncio
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import uv
from filelock import AsyncFileLock, Timeout

from sandbox.backend import BackendError

LOCK = Path(__file__).with_name("toolbox.lock")
# The interpreter behind any virtual environment that Hartline runs in.
INTERPRETER = Path(getattr(sys, "_base_executable", sys.executable)).resolve()

_LAYOUT = 1


def toolbox_path(cache: Path) -> Path:
    key = hashlib.sha256(f"{_LAYOUT} {INTERPRETER} {sys.version}".encode() + LOCK.read_bytes()).hexdigest()
    return cache / "toolbox" / key[:16]


async def build_toolbox(toolbox: Path, report: Callable[[str], None]) -> None:
    """The folder gets its name only once it is complete, so a build that is killed is never used."""
    toolbox.parent.mkdir(parents=True, exist_ok=True)
    lock = AsyncFileLock(toolbox.parent / "build.lock")
    try:
        await lock.acquire(blocking=False)
    except Timeout:
        report("Waiting for another Hartline process to finish building the sandbox's toolbox")
        await lock.acquire()
    try:
        if toolbox.exists():
            return
        for abandoned in toolbox.parent.glob("partial-*"):
            await asyncio.to_thread(shutil.rmtree, abandoned, ignore_errors=True)
        # A new name each time: the installer of a build that was killed may still be writing to the old one.
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=toolbox.parent))
        try:
            await _fill(partial, report)
            partial.rename(toolbox)
        finally:
            await asyncio.to_thread(shutil.rmtree, partial, ignore_errors=True)
        report("The toolbox is ready")
    finally:
        await lock.release()


async def _fill(folder: Path, report: Callable[[str], None]) -> None:
    report("Building the sandbox's toolbox (pandas, matplotlib, markitdown and more). This happens once.")
    installer, python = uv.find_uv_bin(), folder / "bin" / "python"
    await _step(folder, installer, "venv", "--relocatable", "--no-project", "--python", INTERPRETER, folder)
    await _step(
        folder,
        *(installer, "pip", "install", "--python", python, "--requirements", LOCK, "--no-deps"),
        # Installing a wheel runs none of its code.
        "--only-binary=:all:",
        # Links would share files with uv's cache, and so with other environments.
        "--link-mode=copy",
        # Python cannot save bytecode to a read-only mount, and would compile pandas for every command.
        "--compile-bytecode",
        progress=lambda line: report(f"Toolbox: {line}"),
    )
    report("Toolbox: indexing fonts")
    home = folder / "home"
    home.mkdir()
    await _step(
        folder, python, "-c", "import matplotlib.font_manager", environment={"HOME": str(home), "PATH": os.defpath}
    )
    # Commands may run as another user, whatever the umask was.
    await _step(folder, "chmod", "-R", "a+rX,go-w", folder)


async def _step(
    folder: Path,
    *command: str | Path,
    environment: Mapping[str, str] | None = None,
    progress: Callable[[str], None] | None = None,
) -> None:
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=environment or {"UV_SYSTEM_CERTS": "1", **os.environ, "NO_COLOR": "1"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    assert process.stdout
    lines = []
    try:
        async for raw in process.stdout:
            lines.append(line := raw.decode(errors="replace").strip())
            if progress and line.startswith(("Downloading", "Installed", "Bytecode")):
                progress(line)
        await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise BackendError(
            f"the toolbox could not be built ({' '.join(lines[-6:])}). It needs 900 MB in {folder.parent} and "
            "a package index: PyPI, or the one in UV_DEFAULT_INDEX. Start Hartline again to retry."
        )
