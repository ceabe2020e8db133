"""What the driver and the host agree on. Each call is one connection: a line of JSON there, and a line back."""

import ipaddress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

SOCKET = "\0hartline-browser"
"""An abstract one, so a driver that is killed leaves no file in the next one's way."""
NO_PLAYWRIGHT, NO_CHROMIUM = 3, 4
"""Exit codes."""
CALL_SECONDS = 90
DOWNLOAD_SECONDS = 300
OUTLINE_CHARACTERS = 1_000_000
PICTURE_BYTES = 16 << 20
OWN_NAMES = ("localhost", "sandbox", "0.0.0.0")
TUNNEL_FAILED = "net::ERR_TUNNEL_CONNECTION_FAILED"
"""All that Chromium tells of an HTTPS host that the proxy did not connect it to."""


@dataclass(frozen=True)
class Order:
    action: Literal["open", "read", "click", "type", "download", "screenshot"]
    tab: str = ""
    url: str = ""
    go: str = ""
    ref: str = ""
    how: str = ""
    text: str | None = None
    options: list[str] | None = None
    key: str = ""
    accept: bool = False
    answer: str | None = None
    wait_for: str = ""
    width: int = 0
    height: int = 0
    full_page: bool = False


@dataclass
class Report:
    problem: str = ""
    notes: list[str] = field(default_factory=list)
    """These and `problem` are in the driver's words. Any other text may be a page's."""
    quoted: list[str] = field(default_factory=list)
    """Dialogs, console errors, and what Playwright said of a problem."""
    tab: str = ""
    url: str = ""
    title: str = ""
    status: int = 0
    outline: str = ""
    failed: dict[str, str] = field(default_factory=dict)
    """By address, how a request failed."""
    unreached: list[str] = field(default_factory=list)
    """The addresses of pages or downloads, not of their parts, that the proxy may have turned away."""
    picture: str = ""
    """A PNG, in Base64."""
    path: str = ""


class Problem(Exception):
    """Its first argument is for the model. Any others are quoted."""


def is_own(url: str) -> bool:
    """Whether the address stays within the sandbox."""
    try:
        host = (urlsplit(url).hostname or "").removesuffix(".")
        return not host or host in OWN_NAMES or host.endswith(".localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
