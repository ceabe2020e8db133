"""How this process is doing, as its own loops last reported it."""

from dataclasses import dataclass, field
from typing import Literal

Connection = Literal["connecting", "connected", "disconnected", "misconfigured"]


@dataclass
class Vitals:
    connections: dict[str, Connection] = field(default_factory=dict)
    """By platform."""
    port: int | None = None
    """On which it listens for HTTP."""
    is_agent_ready: bool = False
    is_stopping: bool = False
    is_beating: bool = True
    """Whether the last heartbeat, which renews the leases of all work in hand, got through."""
