"""How this process is doing, as its own loops last reported it."""

from dataclasses import dataclass, field
from typing import Literal

Connection = Literal["connecting", "connected", "standby", "disconnected", "misconfigured"]
"""On standby, another replica holds the connection, and it works."""


@dataclass
class Vitals:
    connections: dict[str, Connection] = field(default_factory=dict)
    """By platform."""
    port: int | None = None
    """On which it listens for HTTP."""
    elsewhere: set[str] = field(default_factory=set)
    """The platforms that this process leaves to whichever replica listens to them."""
    is_agent_ready: bool = False
    is_stopping: bool = False
    is_beating: bool = True
    """Whether the last heartbeat, which renews the leases of all work in hand, got through."""
