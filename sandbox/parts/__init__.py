"""The optional parts of a sandbox. Each lies in its own folder of the cache, which sandboxes see under /opt/parts."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from sandbox.pool import Sandboxes


class PartError(Exception):
    """A part could not be installed. The message is for the operator."""


class Part(Protocol):
    """A module of this package."""

    async def install(self, folder: Path, sandboxes: "Sandboxes", report: Callable[[str], None]) -> None:
        """Into that folder, unless it is there already and works. Raises PartError."""

    async def version(self, sandboxes: "Sandboxes") -> str:
        """What a sandbox finds when it tries the part. Empty if that fails."""


def missing(name: str) -> str:
    return f"The {name} is not installed. Whoever runs Hartline can add it with: hartline sandbox install {name}"
