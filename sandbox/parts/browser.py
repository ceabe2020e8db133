"""The browser: Playwright, in a folder of the cache, and Chromium, from wherever the back end can have it."""

import hashlib
import json
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import uv
from filelock import AsyncFileLock

from sandbox.backend import PARTS, PYTHON
from sandbox.egress.services import DOMAIN
from sandbox.environment import PROXY
from sandbox.folders import NOTES, WORKSPACE
from sandbox.parts import PartError, browser_chromium
from sandbox.parts.browser_driver.terms import NO_CHROMIUM
from sandbox.parts.browser_steps import staged, step
from sandbox.programs import copy_package
from sandbox.results import CommandResult, SandboxError

if TYPE_CHECKING:
    from sandbox.pool import Sandboxes

LOCK = Path(__file__).with_name("browser.lock")
DOWNLOADS = f"{WORKSPACE}/downloads"
_KEY = hashlib.sha256(LOCK.read_bytes()).hexdigest()[:12]
_PLAYWRIGHT, _CHROMIUM = f"playwright-{_KEY}", f"chromium-{_KEY}"
_OWN = "/tmp/.browser"
_ASK_PYTHON = f"""{PYTHON} -I -c 'import os, sys; print("%d.%d" % sys.version_info[:2], os.uname().machine)'"""


def command(mode: Literal["serve", "version"]) -> str:
    """The one that runs the driver in a sandbox. It first clears away what a browser that was killed has left."""
    setup = {
        "playwright": f"{PARTS}/browser/{_PLAYWRIGHT}",
        "chromium": f"{PARTS}/browser/{_CHROMIUM}",
        "proxy": PROXY,
        "services": DOMAIN,
        "downloads": DOWNLOADS,
        # Not in /tmp, which is memory.
        "unfinished": f"{NOTES}/downloading",
    }
    return " && ".join(
        [
            f"rm -rf {_OWN} {setup['unfinished']}",
            copy_package("sandbox.parts.browser_driver", f"{_OWN}/driver"),
            f"cd {_OWN}",
            f"TMPDIR={_OWN} exec {shlex.join([PYTHON, '-E', '-s', '-B', '-m', 'driver', mode, json.dumps(setup)])}",
        ]
    )


async def version(sandboxes: "Sandboxes") -> str:
    try:
        trial = await _run(sandboxes, command("version"))
    except PartError:
        return ""
    return "" if trial.exit_code else trial.output.strip()


async def install(folder: Path, sandboxes: "Sandboxes", report: Callable[[str], None]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)
        async with AsyncFileLock(folder / "install.lock"):
            await _install(folder, sandboxes, report)
    except OSError as error:
        raise PartError(f"{error}. It needs 200 MB in {folder}.") from error


async def _install(folder: Path, sandboxes: "Sandboxes", report: Callable[[str], None]) -> None:
    if await version(sandboxes):
        return
    library = await _playwright(folder, sandboxes, report)
    trial = await _run(sandboxes, command("version"))
    if trial.exit_code == NO_CHROMIUM or browser_chromium.lacks_libraries(trial):
        if sandboxes.backend == "kubernetes":
            raise PartError(
                "The sandbox's image has no Chromium. Build one that has from sandbox/parts/browser.Dockerfile, name "
                "it in the chart's sandbox.image, and run this again."
            )
        if sandboxes.backend == "docker":
            await browser_chromium.into_image(sandboxes.settings, report)
        elif browser_chromium.is_debian():
            await browser_chromium.from_debian(report)
        else:
            await browser_chromium.from_playwright(library, folder / _CHROMIUM, report)
            if browser_chromium.lacks_libraries(trial := await _run(sandboxes, command("version"))):
                await browser_chromium.libraries(library, trial, report)
        trial = await _run(sandboxes, command("version"))
    if trial.exit_code:
        said = [line[:300] for line in trial.describe().splitlines() if not line.startswith((" ", "Traceback"))]
        raise PartError("\n".join(["Chromium does not start in a sandbox:", *said[-8:]]))


async def _playwright(folder: Path, sandboxes: "Sandboxes", report: Callable[[str], None]) -> Path:
    """For the sandbox's Python, which in a container is not ours, and may not even be for our kind of machine."""
    asked = await _run(sandboxes, _ASK_PYTHON)
    if not (found := re.fullmatch(r"(3\.\d+) (x86_64|aarch64)\s*", asked.output)):
        raise PartError(f"Playwright is made for x86_64 and aarch64, and the sandbox says: {asked.describe()[:300]}")
    python, machine = found.groups()
    library = folder / f"{_PLAYWRIGHT}-{python}-{machine}"
    if library.exists() and (await _run(sandboxes, command("version"))).exit_code == NO_CHROMIUM:
        return library
    report("Installing Playwright")
    async with staged(library) as partial:
        await step(
            "Playwright could not be installed. That needs PyPI, or the index in UV_DEFAULT_INDEX.",
            *(uv.find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", partial),
            *("--python-version", python, "--python-platform", f"{machine}-manylinux_2_28"),
            *("--requirements", LOCK, "--no-deps", "--only-binary=:all:", "--link-mode=copy", "--compile-bytecode"),
        )
    return library


async def _run(sandboxes: "Sandboxes", script: str) -> CommandResult:
    """Each time in a new sandbox, since one that has started keeps its image."""
    try:
        async with sandboxes.scratch() as thread_id, sandboxes.held(thread_id) as session:
            return await session.run(script, 120)
    except SandboxError as error:
        raise PartError(str(error)) from error
