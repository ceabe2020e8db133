"""Which network addresses a fetch may reach. Nothing here touches the network."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from yarl import URL

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# `is_global` passes these in some or all releases of Python: protocol assignments, tunnels, documentation, and the
# address at which Azure's machines reach their host.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20")
]
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")


def is_name(host: str) -> bool:
    return len(host) <= 253 and bool(_NAME.fullmatch(host)) and not host.rpartition(".")[2].isdecimal()


def literal(host: str) -> Address | None:
    """The address that a host spells out, in any form that the system would take: 127.1, 0x7f000001, 0177.0.0.1."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


def _unwrapped(address: Address) -> Address:
    """An IPv6 address that stands for an IPv4 one leads where that one does."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


class Policy:
    """Public addresses, and what the operator lists: names, `*.name`, addresses and CIDR ranges."""

    def __init__(self, listed: Iterable[str] = ()) -> None:
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for number, entry in enumerate(listed, 1):
            try:
                self._add(entry)
            except ValueError:
                raise ValueError(
                    f"Entry {number} should be a host such as wiki.example.com or *.example.com, an address, or a "
                    "range such as 10.1.0.0/16 with its host bits zero. Leave out the scheme, port and path"
                ) from None

    def _add(self, entry: str) -> None:
        with suppress(ValueError):
            self._networks.append(ip_network(entry.strip("[]")))
            return
        bare = entry.removeprefix("*.")
        name = (URL.build(scheme="http", host=bare).raw_host or "").removesuffix(".")
        if not is_name(name) or literal(name):
            raise ValueError(entry)
        self._names.add(name if bare == entry else f"*.{name}")

    def permits(self, host: str, address: Address) -> bool:
        """Whether to connect to an address that the host resolved to."""
        if is_public(address) or any(_unwrapped(address) in network for network in self._networks):
            return True
        return any(host.endswith(name[1:]) if name[0] == "*" else host == name for name in self._names)
