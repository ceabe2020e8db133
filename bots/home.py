"""The data folder, and the lock that its server holds."""

import hashlib
from pathlib import Path

from bots.problem import Problem
from bots.settings import Configuration


def server_lock(config: Configuration) -> Path:
    """Held by the server of this data folder and database. One with another database could not hear us."""
    url = config.settings.database_url
    suffix = f"-{hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:8]}" if url else ""
    return config.home / f"server{suffix}.lock"


def make_home(config: Configuration) -> None:
    try:
        config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        server_lock(config).touch()
    except OSError as error:
        raise Problem(f"The data folder {config.home} cannot be used: {error.strerror}. Set HARTLINE_HOME.") from None
