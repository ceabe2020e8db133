"""One request to a search service. The operator chose its address, so the guard does not apply."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar
from xml.etree.ElementTree import ParseError

import aiohttp
import structlog
from yarl import URL

from core.web.download import USER_AGENT, read_body
from core.web.errors import WebError, cause
from core.web.guard import proxy_for
from core.wording import duration

log = structlog.get_logger()

REPLY_BYTES = 5 * 2**20
RETRY_SECONDS = (1.0, 2.0)
"""Several services allow one request a second, which two searches at once would pass."""
LONGEST_RETRY = 5
GAPS = {"export.arxiv.org": 3.0, "api.semanticscholar.org": 1.0}
"""The seconds that these ask for between requests."""
_SHORTEST_KEY = 6
_free_at: dict[str, float] = {}

Found = TypeVar("Found")


@dataclass(frozen=True)
class Request:
    service: str
    url: URL = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    json: Mapping[str, object] | None = None
    """With this, it is a POST."""
    key: str = field(default="", repr=False)
    meanings: Mapping[int, str] = field(default_factory=dict)
    """What this service means by a status, as a predicate."""


def endpoint(base: object, path: str) -> URL:
    """The operator may give the service's root, or the whole endpoint."""
    url = URL(str(base))
    return url.with_path(url.path.rstrip("/").removesuffix(path) + path, keep_query=True)


async def ask(request: Request, read: Callable[[bytes], Found], seconds: float) -> Found:
    """Raises WebError. No word of a failed reply is passed on, since it may repeat the key."""
    try:
        async with asyncio.timeout(seconds):
            body = await _exchange(request, seconds)
    except TimeoutError:
        problem = f"did not answer within {duration(seconds)}"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        problem = f"failed: {cause(error)}"
    except _Refusal as refusal:
        problem = str(refusal)
    else:
        if len(request.key) >= _SHORTEST_KEY:
            body = body.replace(request.key.encode(), b"***")
        try:
            return await asyncio.to_thread(read, body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ParseError):
            problem = "sent a reply that is not a list of results. The operator should check its address"
    log.warning("A search failed", service=request.service, reason=problem)
    raise WebError(f"{request.service} {problem}.")


def turn(host: str, now: float, patience: float) -> float | None:
    """Books the next free moment at that host, and returns the wait. None if that would be too long."""
    if host not in GAPS:
        return 0
    start = max(now, _free_at.get(host, now))
    if start - now > patience:
        return None
    _free_at[host] = start + GAPS[host]
    return start - now


class _Refusal(Exception):
    pass


async def _exchange(request: Request, seconds: float) -> bytes:
    headers, pauses = {"User-Agent": USER_AGENT, **request.headers}, list(RETRY_SECONDS)
    method, proxy = "GET" if request.json is None else "POST", proxy_for(request.url)
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as http:
        while True:
            if (wait := turn(request.url.raw_host or "", time.monotonic(), seconds / 2)) is None:
                raise _Refusal("has a rate limit, and too many searches are waiting for it. Try again shortly")
            await asyncio.sleep(wait)
            # A redirect would take the key elsewhere.
            async with http.request(method, request.url, json=request.json, proxy=proxy, allow_redirects=False) as got:
                if got.status == 200:
                    if (body := await read_body(got, REPLY_BYTES)) is None:
                        raise _Refusal("sent a reply that is too large")
                    return body
                asked = got.headers.get("Retry-After", "")
                after = int(asked) if asked.isdecimal() and len(asked) < 9 else 0
                if got.status != 429 or not pauses or after > LONGEST_RETRY:
                    raise _Refusal(f"{_meaning(request, got.status, after)} (HTTP {got.status})")
            await asyncio.sleep(max(after, pauses.pop(0)))


def _meaning(request: Request, status: int, after: int) -> str:
    if status in request.meanings:
        return request.meanings[status]
    if status == 429:
        return f"has reached its rate limit or quota. Try again {f'in {duration(after)}' if after else 'later'}"
    if status in (401, 403) and request.key:
        return "refused the key, which the operator should check"
    if 300 <= status < 400:
        return "redirects elsewhere. The operator should set its final address"
    return "is not working just now" if status >= 500 else "refused the request"
