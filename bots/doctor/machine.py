"""What Hartline needs of this machine: a sandbox, room on its disks, and a port."""

import errno
import os
import shutil
import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from bots.current import port_file
from bots.doctor.limits import limited
from bots.home import is_served
from bots.settings import Configuration
from core.checkup import Finding
from core.wording import size
from sandbox.backend import BackendError, Unbuilt
from sandbox.selection import Selection

SANDBOX_SECONDS = 90
LEAST_FREE = 200 * 2**20
CACHE_ROOM = 2**30
"""The toolbox takes most of this."""
_UNBUILT = {
    "bubblewrap": "A command ran in a bubblewrap sandbox. Its toolbox (900 MB) is built at the first start.",
    "docker": "Docker answers. No command was tried, since the sandbox's image is built at the first start.",
}


async def check_sandbox(config: Configuration) -> Sequence[Finding]:
    if config.settings.sandbox == "none":
        return [Finding("sandbox", "skipped", "HARTLINE_SANDBOX is none, so the agent has no shell and runs no code.")]
    remedy = "Run `hartline sandbox`, which waits for as long as it takes."
    return await limited("sandbox", _try_sandbox(config), SANDBOX_SECONDS, remedy)


async def _try_sandbox(config: Configuration) -> list[Finding]:
    # On the disk of the threads' folders if it can be, and apart from the trial of a server that is starting.
    beside = config.home if config.home.is_dir() and os.access(config.home, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="doctor-", dir=beside) as name:
        home = Path(name).resolve()
        selection = Selection(config.settings, home, config.cache.resolve(), home / "skills", print, builds=False)
        try:
            name, backend = await selection.choose()
        except Unbuilt as unbuilt:
            return [Finding("sandbox", "ok", _UNBUILT[str(unbuilt)])]
        except BackendError as error:
            remedy = "Do as that says, or set HARTLINE_SANDBOX=none to go without a shell."
            return [Finding("sandbox", "failure", str(error), remedy)]
        await backend.close()
    return [Finding("sandbox", "ok", f"A command ran in a {name} sandbox.")]


def check_disk(config: Configuration) -> list[Finding]:
    one_thread = config.settings.sandbox_disk_mb * 2**20 * (config.settings.sandbox != "none")
    return [
        _room("data", config.home, "HARTLINE_HOME", one_thread, "one thread may fill (HARTLINE_SANDBOX_DISK_MB)"),
        _room("cache", config.cache, "XDG_CACHE_HOME", CACHE_ROOM, "the toolbox and local models need"),
    ]


def _room(what: str, folder: Path, variable: str, wanted: int, why: str) -> Finding:
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))  # noqa: PTH110 - It never raises.
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        detail = f"The {what} folder {folder} cannot be used: {nearest} is not a folder that this user can write to."
        return Finding("disk", "failure", detail, f"Change its owner, or set {variable} to another folder.")
    free = shutil.disk_usage(nearest).free
    detail, remedy = (
        f"{size(free)} is free for the {what} in {folder}",
        f"Make room, or set {variable} to a larger disk.",
    )
    if free < LEAST_FREE:
        return Finding("disk", "failure", f"Only {detail}.", remedy)
    if free < wanted:
        return Finding("disk", "warning", f"{detail}, less than the {size(wanted)} that {why}.", remedy)
    return Finding("disk", "ok", f"{detail}.")


def check_port(config: Configuration) -> list[Finding]:
    host, port = config.settings.host, config.settings.port
    remedy = "Set HARTLINE_PORT to another port."
    if served := is_served(config):
        with suppress(OSError, ValueError):
            return [
                Finding("port", "ok", f"Hartline is running, and listens on port {int(port_file(config).read_text())}.")
            ]
    try:
        for family, kind, _, _, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[:1]:
            with socket.socket(family, kind) as trial:
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind(address)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            detail = f"Port {port} of {host} is held by {_holder(port)}, so the console and the API cannot be served."
            return [Finding("port", "failure", detail, f"{remedy} Or stop that program.")]
        detail = f"Hartline cannot listen on port {port} of {host}: {getattr(error, 'strerror', 'no such address')}."
        return [
            Finding("port", "failure", detail, "Set HARTLINE_HOST to an address of this machine, or change the port.")
        ]
    if served:
        return [Finding("port", "failure", "Hartline is running, but does not listen for HTTP.", "Restart it.")]
    return [
        Finding("port", "ok", f"Hartline is not running. {f'Port {port}' if port else 'A port'} of {host} is free.")
    ]


def _holder(port: int) -> str:
    with suppress(psutil.Error):
        for each in psutil.net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port and each.pid:
                return f"{psutil.Process(each.pid).name()} (process {each.pid})"
    return "another program"
