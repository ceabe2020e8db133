"""From a URL that the model or a page chose to a route that may be taken, or a refusal."""

import re
from dataclasses import dataclass

from yarl import URL

from core.web.errors import WebError
from core.web.settings import WebSettings
from sandbox.addresses import Address, Policy, is_name, literal
from sandbox.egress import dialing
from sandbox.egress.dialing import resolve

URL_CHARACTERS = 4000
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)
_DOI = re.compile(r"(?:doi:\s?)?(10\.\d{4,9}/\S+)", re.I)
_ARXIV = re.compile(r"arxiv:\s?(\S+)", re.I)


@dataclass(frozen=True)
class Route:
    addresses: tuple[Address, ...]
    """The only ones to connect to. There are none if the proxy is trusted to find them."""
    proxy: str | None


def parse(text: str) -> URL:
    """An address as the model gives it, which may be a DOI or lack its scheme."""
    if doi := _DOI.fullmatch(text):
        return checked(str(URL("https://doi.org").with_path(doi[1])))
    if paper := _ARXIV.fullmatch(text):
        return checked(f"https://arxiv.org/abs/{paper[1]}")
    return checked(text if _SCHEME.match(text) else f"https://{text}")


def checked(text: str, base: URL | None = None) -> URL:
    """With its host in the one spelling that both the guard and the connection use."""
    if len(text) > URL_CHARACTERS:
        raise WebError(f"The address is longer than {URL_CHARACTERS:,} characters.")
    try:
        url = base.join(URL(text)) if base else URL(text)
        if url.scheme not in ("http", "https"):
            raise WebError("Only http and https addresses can be fetched.")
        if url.raw_user or url.raw_password:
            raise WebError("An address that holds a user name or password is not fetched.")
        host = (url.raw_host or "").removesuffix(".")
        address = literal(host)
        if not (address or is_name(host)) or "%" in host or " " in host:
            raise ValueError(host)
        return url.with_host(str(address or host)).with_fragment(None)
    except ValueError:
        raise WebError("The address is not a valid URL.") from None


def proxy_for(url: URL) -> str | None:
    """aiohttp's `trust_env` would also send ~/.netrc."""
    try:
        return dialing.proxy_for(url.scheme, url.raw_host or "")
    except ValueError as error:
        raise WebError(str(error)) from None


async def route(url: URL, settings: WebSettings) -> Route:
    host, proxy = url.raw_host or "", proxy_for(url)
    by_name = bool(proxy) and settings.web_proxy_resolves
    try:
        addresses = [address] if (address := literal(host)) else await resolve(host)
    except OSError:
        if by_name:
            return Route((), proxy)
        advice = " If only the proxy can look names up, the operator can set HARTLINE_WEB_PROXY_RESOLVES."
        raise WebError(f"The name {host} was not found.{advice if proxy else ''}") from None
    policy = Policy(settings.web_allow)
    if not all(policy.permits(host, each) for each in addresses):
        raise WebError(
            f"{host} is a private, local or reserved address, so it is refused. "
            "Only the operator can allow it, in HARTLINE_WEB_ALLOW."
        )
    if proxy and not by_name and url.scheme == "http" and not address:
        # Without a tunnel, a proxy takes both where to connect and which site to ask for from the one URL.
        raise WebError(
            "Through the proxy, a plain http address cannot be held to the address that was checked. Try https. "
            "The operator can lift this with HARTLINE_WEB_PROXY_RESOLVES."
        )
    return Route(() if by_name else tuple(addresses), proxy)
