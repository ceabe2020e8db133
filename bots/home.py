"""The data folder, and the lock that its server holds."""

import hashlib
import os
import stat
from pathlib import Path

from bots.problem import Problem
from bots.settings import Configuration

TOKEN_FILE = "api-token"
RESTORING = "restoring.json"
"""It is there from the start of a restore to its end."""


def server_lock(config: Configuration) -> Path:
    """Held by the servers of this data folder and database. One with another database could not hear us."""
    url = config.settings.database_url
    suffix = f"-{hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:8]}" if url else ""
    return config.home / f"server{suffix}.lock"


def worker_lock(config: Configuration) -> Path:
    """Held by those of them that do runs."""
    return config.home / server_lock(config).name.replace("server", "worker")


def is_served(config: Configuration) -> bool:
    """Asking makes no file."""
    from core.gateway.leases import is_held

    try:
        return server_lock(config).exists() and is_held(server_lock(config))
    except OSError:
        return False


def check_restored(config: Configuration) -> None:
    if os.path.lexists(config.home / RESTORING):
        raise Problem(f"A restore into {config.home} has not finished. If it was cut short, run it again.")


def make_home(config: Configuration) -> None:
    """It is private to its user, also if it was there already."""
    try:
        config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private(config.home)
        server_lock(config).touch()
    except OSError as error:
        raise Problem(f"The data folder {config.home} cannot be used: {error.strerror}. Set HARTLINE_HOME.") from None


def _make_private(home: Path) -> None:
    """A volume that belongs to another user and is shared with our group is left so. One open to all is refused."""
    mode = stat.S_IMODE(home.stat().st_mode)
    if not mode & (stat.S_IRWXG | stat.S_IRWXO):
        return
    if mode & stat.S_ISVTX:
        raise Problem(f"The data folder {home} is one that all users share. Set HARTLINE_HOME to a folder inside it.")
    try:
        home.chmod(0o700)
    except PermissionError:
        if mode & stat.S_IRWXO:
            raise Problem(
                f"The data folder {home} is open to every user of this machine, and is not ours to close. "
                "Set HARTLINE_HOME to a folder inside it."
            ) from None
