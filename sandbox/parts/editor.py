"""VS Code in a sandbox: installing code-server, and reaching the one that a sandbox runs."""

import asyncio
import json
import shlex
import shutil
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import AsyncFileLock

from sandbox.backend import PARTS
from sandbox.environment import ENVIRONMENT, PROXY
from sandbox.folders import PACKAGES, WORKSPACE
from sandbox.parts import PartError
from sandbox.results import CommandResult, SandboxError
from sandbox.session import Session

if TYPE_CHECKING:
    from sandbox.pool import Sandboxes

STARTING_SECONDS = 90
_NAME = "editor"
_STAMP = "lock"
_DATA = f"{PACKAGES}/editor"
_SOCKET = "/tmp/.editor.sock"
"""Not a port, so that no link to a port leads to it."""
_PROXIES = {name: value for name, value in ENVIRONMENT.items() if name.lower().endswith("_proxy")}
_FIXED = {
    "terminal.integrated.env.linux": _PROXIES,
    "remote.autoForwardPorts": False,
    "json.schemaDownload.enable": False,
    "npm.fetchOnlinePackageInfo": False,
    "typescript.disableAutomaticTypeAcquisition": True,
}
_AT_FIRST = {
    "chat.disableAIFeatures": True,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "extensions.ignoreRecommendations": True,
}
_VARIABLES = {
    "EXTENSIONS_GALLERY": "{}",
    "SHELL": "/bin/bash",
    # Otherwise it takes its variables from a login shell, and an image's /etc/profile resets PATH.
    "VSCODE_CLI": "1",
    # For Source Control, whose git does not run in a terminal.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "http.proxy",
    "GIT_CONFIG_VALUE_0": PROXY,
}


def _program(folder: str) -> str:
    return f"{PARTS}/{folder}/bin/node {PARTS}/{folder}/share/code-server --config /tmp/.editor.yaml"


# Without the proxy's address it has no way out. What it tried would otherwise be put to admins as refused hosts.
_START = f"""
set -e
exec >&2 </dev/null
unset {" ".join(_PROXIES)}
mkdir -p {_DATA}/User {_DATA}/Machine
echo {shlex.quote(json.dumps(_FIXED, indent=2))} >{_DATA}/Machine/settings.json
[ -e {_DATA}/User/settings.json ] || echo {shlex.quote(json.dumps(_AT_FIRST, indent=2))} >{_DATA}/User/settings.json
rm -rf {_SOCKET} {_DATA}/logs
exec {_program(_NAME)} --auth none --socket {_SOCKET} --session-socket /tmp/.editor-session.sock \\
    --user-data-dir {_DATA} --extensions-dir {_DATA}/extensions --reconnection-grace-time 1800 \\
    --disable-telemetry --disable-update-check --disable-proxy --disable-workspace-trust \\
    --disable-getting-started-override {WORKSPACE}
"""


def is_in(parts: Path) -> bool:
    return (parts / _NAME / _STAMP).exists()


async def connect(session: Session, ports: str) -> socket.socket:
    """It is started unless it is running. `ports` is the address of a port, with {{port}}. Raises SandboxError."""
    program = await session.program(_NAME, _START, {**_VARIABLES, "VSCODE_PROXY_URI": ports})
    with suppress(TimeoutError):
        async with asyncio.timeout(STARTING_SECONDS):
            while program.process.is_running:
                with suppress(ConnectionRefusedError):
                    return await session.connect(_SOCKET)
                await asyncio.wait([program.process.reply], timeout=0.1)
    if program.process.is_running:
        await session.kill(program.process)
        raise SandboxError(f"The editor did not answer within {STARTING_SECONDS} s. Reload this page to try again.")
    result = session.result(program.process)
    cause = result.describe()[-1000:] if result else "Its sandbox was stopped."
    raise SandboxError(f"The editor has ended. Reload this page to start it again.\n\n{cause}")


async def version(sandboxes: "Sandboxes") -> str:
    with suppress(PartError):
        return await _try(sandboxes, _NAME)
    return ""


async def install(folder: Path, sandboxes: "Sandboxes", report: Callable[[str], None]) -> None:
    # Every admin command imports this module, and would wait for the downloader's libraries.
    from sandbox.parts import editor_packages

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(folder.with_name(f".{_NAME}.lock")):
            for abandoned in folder.parent.glob(f".{_NAME}-*"):
                await asyncio.to_thread(shutil.rmtree, abandoned, ignore_errors=True)
            stamp, wanted = folder / _STAMP, editor_packages.LOCK.read_text()
            if not (stamp.exists() and stamp.read_text() == wanted and await version(sandboxes)):
                await _replace(folder, sandboxes, report)
    except OSError as error:
        raise PartError(f"{error.strerror or error}. It needs 500 MB in {folder.parent}.") from None


async def _replace(folder: Path, sandboxes: "Sandboxes", report: Callable[[str], None]) -> None:
    """The folder gets its name only once a sandbox has run what is in it."""
    from sandbox.parts import editor_packages

    # Docker's machine need not be the host's.
    packages = await editor_packages.for_machine((await _run(sandboxes, "uname -m")).output.strip(), report)
    partial = Path(tempfile.mkdtemp(prefix=f".{_NAME}-", dir=folder.parent))
    old = partial.with_name(f"{partial.name}-old")
    try:
        await editor_packages.unpack(packages, partial, report)
        shutil.copyfile(editor_packages.LOCK, partial / _STAMP)
        await asyncio.to_thread(_open_to_all, partial)
        await _try(sandboxes, partial.name)
        if folder.exists():
            folder.rename(old)
        partial.rename(folder)
    finally:
        for each in (partial, old):
            await asyncio.to_thread(shutil.rmtree, each, ignore_errors=True)


def _open_to_all(folder: Path) -> None:
    """Commands may run as another user, whatever the umask was."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


async def _try(sandboxes: "Sandboxes", folder: str) -> str:
    result = await _run(sandboxes, f"{_program(folder)} --version")
    if result.exit_code or not result.output.strip():
        raise PartError(f"It does not run in the sandbox, which needs glibc 2.28 or later: {result.output[-500:]}")
    return f"code-server {result.output.strip().splitlines()[-1].split()[0]}"


async def _run(sandboxes: "Sandboxes", command: str) -> CommandResult:
    try:
        async with sandboxes.scratch() as thread_id:
            return await sandboxes.run(thread_id, command, STARTING_SECONDS)
    except SandboxError as error:
        raise PartError(str(error)) from None
