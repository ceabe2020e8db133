"""A host name that belongs to a sandbox, and what may cross between a browser and the sandbox there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from aiohttp import web
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from core.workstation.links import LABEL

_HOST = re.compile(rf"(?P<label>{LABEL.pattern})\.(?P<domain>[a-z0-9.-]+)(?::[0-9]{{1,5}})?")
_OUR_COOKIE = re.compile(r"[\s=]*(__Host-)?hartline-pass\b", re.IGNORECASE)
"""A cookie with no name is sent back as its value alone, and could so pass for ours."""
_ONE_HOP = "connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|sec-websocket-.*"
PASSED_ON = "x-hartline-passed-on"
"""One replica has sent it to another, which must not send it further."""
_NOT_INWARD = re.compile(f"{_ONE_HOP}|host|cookie|expect|forwarded|x-forwarded-.*|x-real-ip|{PASSED_ON}")
_NOT_BETWEEN = re.compile(f"{_ONE_HOP}|expect")
_NOT_OUTWARD = re.compile(
    # These reach beyond the one host, outlast the sandbox, or give orders to a proxy in front of us.
    f"{_ONE_HOP}|clear-site-data|alt-svc|strict-transport-security|nel|report-to|service-worker-allowed"
    "|x-accel-.*|x-sendfile|x-lighttpd-.*|.*-cache-control|surrogate-control|access-control-.*"
)
APART = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Or two threads' pages could join through `document.domain`.
    "Origin-Agent-Cluster": "?1",
}


@dataclass(frozen=True)
class Site:
    label: str
    scheme: str
    authority: str
    """The host and port, as the browser has them."""

    @classmethod
    def named(cls, host: str, public: str | None) -> Self | None:
        base = URL(public or "http://localhost")
        if not (match := _HOST.fullmatch(host.lower())) or match["domain"] != base.raw_host:
            return None
        # A proxy may leave the port out of Host, and a tunnel may have any.
        return cls(
            match["label"], base.scheme, f"{match['label']}.{base.host_port_subcomponent}" if public else match[0]
        )

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def port(self) -> str:
        """Empty for the editor."""
        return self.label.partition("-")[0].removeprefix("code")

    @property
    def cookie(self) -> str:
        """With the prefix, no other host can set it. Under `localhost` none can anyway, as that is a top domain."""
        return "__Host-hartline-pass" if self.scheme == "https" else "hartline-pass"

    def passes_in(self, request: web.BaseRequest) -> list[str]:
        pairs = (each.partition("=") for each in _cookies(request))
        return [value for name, _, value in pairs if name == self.cookie][:8]

    def is_own(self, request: web.BaseRequest) -> bool:
        """Whether the person or this host's own page made it. SameSite does not keep one domain's hosts apart."""
        source, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
        if source == "same-origin" and origin == "null":
            return True
        return source in (None, "none", "same-origin") and origin in (None, self.origin)

    def inward(self, request: web.BaseRequest) -> CIMultiDict[str]:
        headers = _without(request.headers, _NOT_INWARD)
        headers.update({"Host": self.authority, "X-Forwarded-Host": self.authority, "X-Forwarded-Proto": self.scheme})
        if cookies := [each for each in _cookies(request) if not _OUR_COOKIE.match(each)]:
            headers["Cookie"] = "; ".join(cookies)
        return headers


def outward(given: MultiMapping[str]) -> CIMultiDict[str]:
    headers = _without(given, _NOT_OUTWARD)
    for cookie in headers.popall("Set-Cookie", ()):
        pair, *attributes = cookie.split(";")
        if not _OUR_COOKIE.match(pair):
            kept = [each for each in attributes if each.partition("=")[0].strip().lower() != "domain"]
            headers.add("Set-Cookie", ";".join([pair, *kept]))
    # A cache that many people share would hand it to those who have no pass.
    caching = (each.strip() for line in headers.popall("Cache-Control", ()) for each in line.split(","))
    own = [each for each in caching if each and not each.lower().startswith(("public", "private", "s-maxage"))]
    headers.update({"Cache-Control": ", ".join(["private", *own]), **APART})
    headers.add("Content-Security-Policy", "frame-ancestors 'self'")
    return headers


def between_replicas(given: MultiMapping[str]) -> CIMultiDict[str]:
    """The one that has the sandbox checks the pass again, and filters both ways."""
    return _without(given, _NOT_BETWEEN)


def would_see_links(request: web.BaseRequest) -> bool:
    """Whether it fetches a service worker for the whole host, which could read the address of everyone's links."""
    return "Service-Worker" in request.headers and request.rel_url.raw_path.count("/") < 2


def _cookies(request: web.BaseRequest) -> Iterator[str]:
    return filter(None, (each.strip() for line in request.headers.getall("Cookie", ()) for each in line.split(";")))


def _without(headers: MultiMapping[str], names: re.Pattern[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if not names.fullmatch(name.lower()))
