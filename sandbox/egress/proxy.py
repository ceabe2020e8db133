"""Deciding each connection that one sandbox makes. A connection carries one tunnel, or one request."""

import asyncio
import os
import re
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

import h11
import structlog
from yarl import URL

from sandbox.addresses import Address, literal
from sandbox.egress import dialing, relay
from sandbox.egress.dialing import Pipe
from sandbox.egress.hosts import Target
from sandbox.egress.relay import Headers, Mask, Peer
from sandbox.egress.rules import Doorkeeper, Network, Visit
from sandbox.egress.services import DOMAIN, Service
from sandbox.results import News

log = structlog.get_logger()

REQUEST_SECONDS = 120
A_SECOND, AT_ONCE = 20, 300
"""Connections. More wait, so that no sandbox floods the audit log."""
REPEAT_SECONDS = 60
"""The same visit is recorded once in this time."""
NOT_LISTED = "it is not on the sandbox's list of allowed hosts"
PRIVATE = "it is a private, local or reserved address. Only the operator can allow it, in HARTLINE_NETWORK_PRIVATE"
_ABSOLUTE = re.compile(r"http://([^/?#]+)([/?][^#]*)?", re.IGNORECASE)
_NOT_FOR_A_SERVICE = re.compile(
    rb"authorization|cookie|accept-encoding|forwarded|x-forwarded-.*|x-original-.*|x-rewrite-url|x-.*method.*|sudo"
)
"""With these, a request could pass for another, or its answer could hide a secret from the mask."""


@dataclass
class _Refused(Exception):
    visit: Visit
    host: str = ""
    """What an admin could allow."""


class _Failed(Exception):
    """The connection was allowed, and did not work."""


class Proxy:
    def __init__(self, doorkeeper: Callable[[], Doorkeeper | None], tell: Callable[[News], None]) -> None:
        self._doorkeeper, self._tell = doorkeeper, tell
        self._next_at = 0.0
        self._recorded: dict[tuple[int, Visit], float] = {}

    async def serve(self, end: socket.socket) -> None:
        with end:
            client = Peer(h11.SERVER, await asyncio.open_connection(sock=end.dup()))
        try:
            await self._answer(client, self._doorkeeper())
        except (OSError, h11.ProtocolError):
            if client.http.their_state in (h11.IDLE, h11.ERROR):
                await client.answer(400, "This is Hartline's proxy, and that was no request that it could read.")
            else:
                await client.answer(502, "The server hung up, or its answer was not HTTP.")
        except Exception:
            log.exception("The sandbox's proxy failed")
            await client.answer(503, "Hartline's proxy failed. Its log has the cause.")
        except asyncio.CancelledError:
            client.writer.transport.abort()
            raise
        finally:
            client.writer.close()

    async def _answer(self, client: Peer, doorkeeper: Doorkeeper | None) -> None:
        if not isinstance(request := await asyncio.wait_for(client.next(), REQUEST_SECONDS), h11.Request):
            return None
        try:
            target, path = _destination(request)
        except ValueError:
            return await client.answer(400, "This is Hartline's proxy. It takes CONNECT, and whole http:// addresses.")
        self._next_at = max(self._next_at, time.monotonic() - AT_ONCE / A_SECOND) + 1 / A_SECOND
        await asyncio.sleep(self._next_at - time.monotonic())
        network = await doorkeeper.network() if doorkeeper else Network()
        try:
            if target.host.endswith(DOMAIN):
                await self._to_service(client, request, target, path, network, doorkeeper)
            else:
                await self._to_host(client, request, target, path, network, doorkeeper)
        except _Refused as refused:
            await self._record(doorkeeper, refused.visit)
            words = f"The connection to {refused.visit.subject} was refused: {refused.visit.refusal}."
            self._tell(News(words, refused.host if doorkeeper else "", refused.visit.subject))
            await client.answer(403, words)
        except _Failed as failure:
            words = f"The connection to {target.entry} is allowed, but failed: {failure}."
            self._tell(News(words, subject=target.entry))
            await client.answer(502, words)

    async def _to_host(
        self, client: Peer, request: h11.Request, target: Target, path: str, network: Network, keeper: Doorkeeper | None
    ) -> None:
        address = literal(target.host)
        is_named = bool(address) and network.listed.names(target)
        if address and not is_named and not network.private.permits(target.host, address):
            raise _Refused(Visit(target.entry, PRIVATE))
        # Before the look-up, which would itself carry the name out.
        if not (network.listed.covers(target) or network.approved.covers(target)):
            raise _Refused(Visit(target.entry, NOT_LISTED), target.request)
        addresses, proxy = await _route(target, "http" if path else "https", network)
        if not is_named and not all(network.private.permits(target.host, each) for each in addresses):
            raise _Refused(Visit(target.entry, PRIVATE))
        await self._record(keeper, Visit(target.authority))
        async with _connected(target, addresses, proxy) as server:
            if not path:
                await relay.tunnel(client, server)
                return
            host = target.authority.removesuffix(":80")
            onward = _onward(request, host, path, relay.passed_on(request.headers.raw_items()))
            await relay.exchange(client, Peer(h11.CLIENT, server), onward, Mask())

    async def _to_service(
        self, client: Peer, request: h11.Request, target: Target, path: str, network: Network, keeper: Doorkeeper | None
    ) -> None:
        method, given = request.method.decode(), dict(request.headers)
        asked, route = f"{method} {path}"[:300], f"http://{target.host}"
        if not (service := network.services.get(target.host.removesuffix(DOMAIN))):
            raise _Refused(Visit(target.host, "there is no such service for this channel and role", asked))
        if not path:
            raise _Refused(Visit(target.host, f"a service takes plain HTTP, at {route}/", asked))
        if objection := service.objection(method, path, given.get(b"content-type", b"").decode("latin-1")):
            raise _Refused(Visit(target.host, objection, asked))
        url = URL(service.url, encoded=True)
        real = Target.parse(host := url.host_port_subcomponent or "", url.port or 0)
        addresses, proxy = await _route(real, url.scheme, network)
        await self._record(keeper, Visit(target.host, request=asked))
        tls = (
            await asyncio.to_thread(ssl.create_default_context, cafile=service.ca_file)
            if url.scheme == "https"
            else None
        )
        onward = _onward(request, host, url.raw_path.rstrip("/") + path, _with_credential(request, service))
        async with _connected(real, addresses, proxy, tls) as server:
            peer, mask = Peer(h11.CLIENT, server), Mask(service.secrets)
            await relay.exchange(client, peer, onward, mask, lambda headers: _as_the_route(headers, url, route))

    async def _record(self, doorkeeper: Doorkeeper | None, visit: Visit) -> None:
        now, key = time.monotonic(), (id(doorkeeper), visit)
        self._recorded = {each: at for each, at in self._recorded.items() if now - at < REPEAT_SECONDS}
        is_a_write = visit.request and not visit.refusal and not visit.request.startswith(("GET ", "HEAD "))
        if doorkeeper and (is_a_write or key not in self._recorded):
            await doorkeeper.record(visit)
            self._recorded[key] = now


def _destination(request: h11.Request) -> tuple[Target, str]:
    """A tunnel has no path. Raises ValueError."""
    written, names = request.target.decode("ascii"), {name for name, _ in request.headers}
    if request.method == b"CONNECT":
        return Target.parse(written, 443), ""
    # With both lengths, the server might see two requests where we see one.
    if not (match := _ABSOLUTE.fullmatch(written)) or {b"content-length", b"transfer-encoding"} <= names:
        raise ValueError(written)
    path = match[2] or ""
    return Target.parse(match[1], 80), path if path.startswith("/") else f"/{path}"


async def _route(target: Target, scheme: str, network: Network) -> tuple[list[Address], str | None]:
    try:
        proxy = dialing.proxy_for(scheme, target.host)
    except ValueError as error:
        raise _Failed(str(error).rstrip(".")) from None
    if address := literal(target.host):
        return [address], proxy
    try:
        return await dialing.resolve(target.host), proxy
    except OSError:
        if proxy and network.proxy_resolves:
            return [], proxy
        raise _Failed("its name was not found") from None


@asynccontextmanager
async def _connected(
    target: Target, addresses: Sequence[Address], proxy: str | None, tls: ssl.SSLContext | None = None
) -> AsyncIterator[Pipe]:
    try:
        server = await dialing.dial(target, addresses, proxy, tls)
    except ssl.SSLCertVerificationError:
        raise _Failed("its certificate is not trusted. The operator can name its issuer in ca_file") from None
    except TimeoutError:
        raise _Failed("it did not answer in time") from None
    except (OSError, EOFError, asyncio.LimitOverrunError) as error:
        number = None if isinstance(error, ssl.SSLError) else getattr(error, "errno", None)
        raise _Failed(os.strerror(number).lower() if number else str(error)[:200]) from None
    try:
        yield server
    finally:
        server[1].transport.abort()


def _onward(request: h11.Request, host: str, path: str, headers: Headers) -> h11.Request:
    headers = [(b"Host", host.encode()), *headers, (b"Connection", b"close")]
    return h11.Request(method=request.method, target=path, headers=headers)


def _with_credential(request: h11.Request, service: Service) -> Headers:
    ours = [(name.encode(), value.encode()) for name, value in service.credential.items()]
    unfit = [name for name, _ in request.headers if _NOT_FOR_A_SERVICE.fullmatch(name.replace(b"_", b"-"))]
    theirs = relay.passed_on(request.headers.raw_items(), [*unfit, *(name.lower() for name, _ in ours)])
    return [*theirs, (b"Accept-Encoding", b"identity"), *ours]


def _as_the_route(headers: Headers, url: URL, route: str) -> Headers:
    """A redirect, or a link to a next page, is made to lead back here. A cookie would be a credential of its own."""
    base = re.escape(url.raw_path.rstrip("/")).encode()
    real = re.compile(rb"(?:^|(?<=<))(?:%s)?%s(?=/)" % (re.escape(str(url.origin())).encode(), base))
    return [
        (name, real.sub(route.encode(), value) if name.lower() in (b"location", b"link") else value)
        for name, value in headers
        if name.lower() != b"set-cookie"
    ]
