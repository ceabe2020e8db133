"""A server at an address, over streamable HTTP or SSE."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from http.client import responses
from urllib.parse import urljoin

import httpx2
from mcp.client import oauth
from mcp.client._transport import TransportStreams
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from core import bodies
from core.mcp.results import RESULT_BYTES
from core.mcp.settings import OAuthSettings, ServerSettings
from core.wording import size

MESSAGE_BYTES = RESULT_BYTES * 3 // 2
"""Room for the largest result in base64."""
_TOO_LARGE = f"its answer is larger than the limit of {size(RESULT_BYTES)}"
_TIMEOUT = httpx2.Timeout(30, connect=10, read=None)
"""Streams may be silent for hours. Each request has a time limit of its own."""


@dataclass
class Receipt:
    """How HTTP answered a request. The SDK does not pass that on, and it tells whether a call can have been made."""

    status: int = 0
    accepted: bool = False
    forgotten: bool = False
    """The server does not know our session."""

    @property
    def refusal(self) -> str:
        if self.status < 400:
            return ""
        advice = {401: "credentials", 403: "credentials", 404: "url", 405: "url and type"}.get(self.status)
        answer = f"it answered HTTP {self.status} {responses.get(self.status, '')}".strip()
        return f"{answer} (check its {advice})" if advice else answer


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, raw: httpx2.AsyncByteStream, encoding: str) -> None:
        self._raw, self._encoding = raw, encoding

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async with aclosing(bodies.within(MESSAGE_BYTES, self._raw, self._encoding)) as pieces:
                async for piece in pieces:
                    yield piece
        except bodies.TooLarge:
            raise httpx2.ReadError(_TOO_LARGE) from None

    async def aclose(self) -> None:
        await self._raw.aclose()


receipt: ContextVar[Receipt] = ContextVar("receipt")
"""The SDK sends each request in the context of the task that made it."""


@asynccontextmanager
async def reached(settings: ServerSettings, on_broken: Callable[[], None]) -> AsyncIterator[TransportStreams]:
    url, sse = settings.url or "", settings.transport == "sse"

    async def begin(request: httpx2.Request) -> None:
        if request.method == "POST":
            receipt.get().status = 0

    async def note(response: httpx2.Response) -> None:
        # The SDK limits each event of a stream, and reads any other body whole.
        if not (response.is_success and response.headers.get("content-type", "").startswith("text/event-stream")):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Bounded(response.stream, response.headers.pop("content-encoding", ""))
        if response.request.method != "POST":
            return
        noted = receipt.get()
        noted.status = response.status_code
        noted.accepted |= response.is_success
        # The standard says 404. Servers made from the TypeScript SDK's examples say 400.
        noted.forgotten = noted.status in (400, 404) and (sse or MCP_SESSION_ID in response.request.headers)
        renews_token = settings.oauth and noted.status == 401
        if sse and response.is_error and not renews_token:
            on_broken()  # The SDK sends nothing more after this, and tells nobody.
        if int(response.headers.get("content-length", 0)) > MESSAGE_BYTES:
            raise httpx2.ReadError(_TOO_LARGE)

    # Making a client reads the system's certificates.
    http = await asyncio.to_thread(
        httpx2.AsyncClient,
        headers=settings.headers,
        auth=_auth(url, settings.oauth),
        timeout=_TIMEOUT,
        event_hooks={"request": [begin], "response": [note]},
    )
    if sse:
        async with sse_client(
            url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=MESSAGE_BYTES
        ) as both:
            yield both
    else:
        transport = streamable_http_client(
            url, http_client=http, max_sse_event_size=MESSAGE_BYTES, keep_open_on_network_error=True
        )
        async with http, transport as both:
            yield both


def _auth(url: str, given: OAuthSettings | None) -> httpx2.Auth | None:
    if not given:
        return None
    issuer, parameters = urljoin(given.token_url, "/"), {"audience": given.audience or None, **given.extra_token_params}
    resource = parameters.pop("resource", None)
    settings = oauth.ServerSettings(
        client=oauth.RegisteredClient(
            issuer=issuer,
            client_id=given.client_id,
            client_secret=given.client_secret,
            metadata=oauth.AuthorizationServerMetadata(issuer=issuer, token_endpoint=given.token_url),
        ),
        grant=oauth.client_credentials,
        scopes=given.scope.split(),
        resource=resource or url,
        # Some providers refuse a resource that nobody registered with them.
        token_params=parameters if resource else {**parameters, "resource": None},
        allow_insecure_http=True,  # Both addresses are the operator's own choice.
    )
    app = oauth.OAuthApp("hartline", store=oauth.InMemoryOAuthStore(), server_settings={url: settings})
    return app.auth(url, user_id="hartline")
