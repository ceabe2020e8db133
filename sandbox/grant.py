"""What a sandbox may reach beyond its thread's own folders. Without a grant, that is nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from sandbox.backend import Bind
from sandbox.egress.rules import Doorkeeper


@dataclass(frozen=True)
class Grant:
    mounts: tuple[Bind, ...] = ()
    doorkeeper: Doorkeeper | None = None
    """It decides for every process of the sandbox, until another grant is used there."""
    waiting: Callable[[], None] = lambda: None
    """Is told if every place for a sandbox is taken."""
