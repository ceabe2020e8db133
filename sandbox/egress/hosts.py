"""Lists of the hosts that a sandbox may connect to."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from yarl import URL

from sandbox.addresses import is_name, literal

PRESETS = {
    "pypi": ("pypi.org", "files.pythonhosted.org"),
    "npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "conda": ("conda.anaconda.org", "repo.anaconda.com"),
    "crates": ("crates.io", "index.crates.io", "static.crates.io"),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "rubygems": ("rubygems.org", "index.rubygems.org"),
    "cran": ("cran.r-project.org", "cloud.r-project.org"),
}
WEB_PORTS = (80, 443)
ANY = "*"
_AUTHORITY = re.compile(r"(\[[0-9a-fA-F:.]+\]|[^\s:/@\[\]?#%\\]+)(?::([0-9]{1,5}))?")


class Target(NamedTuple):
    host: str
    """In the one spelling that both the lists and the connection use."""
    port: int

    @classmethod
    def parse(cls, authority: str, port: int) -> Self:
        """Raises ValueError."""
        if not (match := _AUTHORITY.fullmatch(authority)) or (match[2] and not 0 < int(match[2]) < 65536):
            raise ValueError(authority)
        written = match[1].strip("[]").removesuffix(".")
        address = literal(written)
        host = str(address) if address else URL.build(scheme="http", host=written).raw_host or ""
        if not address and (literal(host) or not is_name(host)):
            raise ValueError(authority)
        return cls(host, int(match[2] or port))

    @property
    def authority(self) -> str:
        return f"{self._bracketed}:{self.port}"

    @property
    def entry(self) -> str:
        """What a list needs to hold for it. A single word without a port would be taken for a preset."""
        return self._bracketed if self.port in WEB_PORTS and re.search("[.:]", self.host) else self.authority

    @property
    def request(self) -> str:
        """The entry to ask an admin for. One of a registry's hosts is of no use without the others."""
        return next((preset for preset, hosts in PRESETS.items() if self.entry in hosts), self.entry)

    @property
    def _bracketed(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host


class Hosts:
    """An entry is a preset, a host, `*.name` or `*`. Without a port of its own, it is for 80 and 443."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._exact: set[Target] = set()
        self._endings: set[Target] = set()
        for number, entry in enumerate(entries, 1):
            try:
                for each in PRESETS.get(entry.lower(), [entry]):
                    self._add(each)
            except ValueError:
                raise ValueError(
                    f"Entry {number} should be a host such as example.com, *.example.com or git.example.com:8443, "
                    f"with no scheme or path, or one of the presets {', '.join(PRESETS)}"
                ) from None

    def _add(self, entry: str) -> None:
        bare = entry.removeprefix("*.")
        target = Target("", 0) if entry == ANY else Target.parse(bare, 0)
        # One word is far likelier to be a misspelt preset than a host.
        if (target.host and not target.port and not re.search("[.:]", target.host)) or (
            bare != entry and literal(bare)
        ):
            raise ValueError(entry)
        for port in [target.port] if target.port else WEB_PORTS:
            if entry == ANY or bare != entry:
                self._endings.add(Target(target.host and f".{target.host}", port))
            else:
                self._exact.add(Target(target.host, port))

    def names(self, target: Target) -> bool:
        """Whether it is listed itself, and not by a wildcard."""
        return target in self._exact

    def covers(self, target: Target) -> bool:
        return self.names(target) or any(
            target.port == each.port and target.host.endswith(each.host) for each in self._endings
        )
