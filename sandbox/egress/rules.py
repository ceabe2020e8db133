"""What the proxy needs from above."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from sandbox.addresses import Policy
from sandbox.egress.hosts import Hosts
from sandbox.egress.services import Service


@dataclass(frozen=True)
class Network:
    listed: Hosts = field(default_factory=Hosts)
    """By the operator."""
    approved: Hosts = field(default_factory=Hosts)
    """By admins, from cards. These never reach a private address by their own right."""
    private: Policy = field(default_factory=Policy)
    services: Mapping[str, Service] = field(default_factory=dict)
    proxy_resolves: bool = False
    """The gateway's own proxy is given names, and is relied on to refuse private ones."""


@dataclass(frozen=True)
class Visit:
    subject: str
    """A host with its port, or a service."""
    refusal: str = ""
    request: str = ""
    """The method and path, for a service."""


class Doorkeeper(Protocol):
    async def network(self) -> Network:
        """As it is now. It is asked for each connection."""

    async def record(self, visit: Visit) -> None:
        """No connection is made until this has returned."""
