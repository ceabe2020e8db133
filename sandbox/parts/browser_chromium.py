"""The ways to get Chromium's headless shell: into a Docker image, from Debian, or from Playwright's own builds."""

import asyncio
import os
import platform
import shlex
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sandbox.backend import BackendError
from sandbox.parts import PartError
from sandbox.parts.browser_steps import staged, step
from sandbox.results import CommandResult
from sandbox.settings import SandboxSettings

_SHELL = "chromium-headless-shell"
_FOR_NODE = "libatomic1"
_PACKAGES = (_SHELL, "fonts-liberation", "fonts-noto-color-emoji", _FOR_NODE)


def is_debian() -> bool:
    """Not Ubuntu, whose Chromium is a snap, and cannot run in a sandbox."""
    try:
        return platform.freedesktop_os_release()["ID"] == "debian"
    except OSError:
        return False


def lacks_libraries(trial: CommandResult) -> bool:
    return "error while loading shared libraries" in trial.output


async def into_image(settings: SandboxSettings, report: Callable[[str], None]) -> None:
    import docker

    from sandbox.image import add_browser, ensure_image

    def build() -> None:
        with closing(docker.from_env().api) as api:
            add_browser(api, ensure_image(api, settings, report), report)

    try:
        await asyncio.to_thread(build)
    except (BackendError, docker.errors.DockerException) as error:
        raise PartError(str(error)) from error


async def from_debian(report: Callable[[str], None]) -> None:
    await _as_root("Chromium", _apt(*_PACKAGES), report)


async def from_playwright(library: Path, target: Path, report: Callable[[str], None]) -> None:
    try:
        await step("Playwright's Node.js does not run on this system.", _playwright(library)[0], "--version")
    except PartError as error:
        if "libatomic" not in str(error) or not shutil.which("apt-get"):
            raise
        await _as_root("a library for Playwright", _apt(_FOR_NODE), report)
    if target.exists():
        return
    report("Downloading Chromium")
    async with staged(target) as partial:
        await step(
            "Chromium could not be downloaded. That needs cdn.playwright.dev, or a mirror in PLAYWRIGHT_DOWNLOAD_HOST.",
            *(*_playwright(library), "install", _SHELL),
            PLAYWRIGHT_BROWSERS_PATH=str(partial),
        )


async def libraries(library: Path, trial: CommandResult, report: Callable[[str], None]) -> None:
    if not shutil.which("apt-get"):
        raise PartError(
            "Chromium needs libraries that this system lacks. Install the system's own Chromium package, which brings "
            f"them, and run this again.\n{trial.output.strip()[-500:]}"
        )
    await _as_root("Chromium's libraries", [[*_playwright(library), "install-deps", _SHELL]], report)


def _apt(*packages: str) -> list[list[str]]:
    return [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends", *packages]]


def _playwright(library: Path) -> list[str]:
    driver = library / "playwright" / "driver"
    return [str(driver / "node"), str(driver / "package" / "cli.js")]


async def _as_root(what: str, commands: list[list[str]], report: Callable[[str], None]) -> None:
    if os.geteuid():
        line = " && ".join(shlex.join(["sudo", *command]) for command in commands)
        raise PartError(
            f"Installing {what} takes root. Run this, and then `hartline sandbox install browser` again:\n\n    {line}"
        )
    report(f"Installing {what} with apt")
    for command in commands:
        await step(f"apt could not install {what}.", *command, DEBIAN_FRONTEND="noninteractive")
