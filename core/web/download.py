"""Getting the bytes at an address. Each redirect passes the guard, and connects only to what the guard saw."""

import asyncio
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from core.web import guard
from core.web.errors import WebError, cause
from core.web.settings import WebSettings
from core.wording import duration, size
from sandbox.addresses import Address

REDIRECTS = 10
USER_AGENT = "Mozilla/5.0 (compatible; Hartline)"
_HEADERS = {"User-Agent": USER_AGENT, "Accept": "text/html,application/xhtml+xml,application/pdf;q=0.9,*/*;q=0.8"}
_HEADER_BYTES = 2**16
"""Some sites send a content security policy that is longer than aiohttp allows by default."""


@dataclass(frozen=True)
class Download:
    url: URL
    origins: tuple[URL, ...]
    """The addresses that redirected to it."""
    body: bytes
    media_type: str
    charset: str
    filename: str


async def download(url: URL, settings: WebSettings, origins: Sequence[URL] = ()) -> Download:
    # Some publishers redirect until they get their cookie back. It is kept for this one download.
    origins, cookies = list(origins), aiohttp.CookieJar()
    try:
        async with asyncio.timeout(settings.web_timeout_seconds):
            while len(origins) <= REDIRECTS:
                reply = await _get(url, tuple(origins), cookies, settings)
                if isinstance(reply, Download):
                    return reply
                origins.append(url)
                url = guard.checked(reply, url)
    except TimeoutError:
        problem = f"{url.raw_host} did not finish within {duration(settings.web_timeout_seconds)}."
    except (aiohttp.ClientError, OSError, ValueError) as error:
        problem = f"Fetching from {url.raw_host} failed: {cause(error)}."
    except WebError as error:
        problem = str(error)
    else:
        raise WebError(f"The address redirects more than {REDIRECTS} times.")
    raise WebError(f"After a redirect: {problem}" if origins else problem)


async def _get(url: URL, origins: tuple[URL, ...], cookies: aiohttp.CookieJar, settings: WebSettings) -> Download | str:
    """Or where it redirects to."""
    route = await guard.route(url, settings)
    target, resolver = url, None
    if not route.proxy:
        resolver = _Pinned(route.addresses)
    elif route.addresses:
        # A proxy is likelier to have a route for IPv4.
        target = url.with_host(str(min(route.addresses, key=lambda address: address.version)))
    headers = {**_HEADERS, "Host": url.host_port_subcomponent or ""}
    async with (
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            max_field_size=_HEADER_BYTES,
        ) as http,
        http.get(
            target,
            headers=headers,
            cookies=cookies.filter_cookies(url),
            proxy=route.proxy,
            server_hostname=url.raw_host if url.scheme == "https" else None,
            allow_redirects=False,
        ) as response,
    ):
        if response.status in (301, 302, 303, 307, 308) and "Location" in response.headers:
            cookies.update_cookies(response.cookies, url)
            return response.headers["Location"]
        if response.status not in (200, 203):
            raise WebError(_refusal(url, response.status))
        body = await read_body(response, int(settings.web_max_mb * 2**20))
        if body is None:
            raise WebError(f"It is larger than the limit of {size(settings.web_max_mb * 2**20)}.")
        named = response.content_disposition and response.content_disposition.filename
        return Download(url, origins, body, response.content_type, response.charset or "", named or url.name)


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes | None:
    """None if it passes the limit, as sent or as decompressed."""
    if (response.content_length or 0) > limit:
        return None
    body = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


def _refusal(url: URL, status: int) -> str:
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    advice = {
        401: " It needs a login.",
        403: " It may need a login, or refuse programs. Try another source.",
        429: " That is a rate limit. Try later, or another source.",
    }
    return f"{url.raw_host} answered HTTP {status}{phrase}.{advice.get(status, '')}"


class _Pinned(AbstractResolver):
    """A second look-up could give another answer than the one that was checked."""

    def __init__(self, addresses: Sequence[Address]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        families = {4: socket.AF_INET, 6: socket.AF_INET6}
        return [
            ResolveResult(hostname=host, host=str(each), port=port, family=families[each.version], proto=0, flags=0)
            for each in self._addresses
        ]

    async def close(self) -> None:
        pass
