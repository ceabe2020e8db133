"""Who is calling: a program with the bearer token, or an admin whose browser has a session."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from yarl import URL

from bots import documents
from bots.console.inviting import THE_OPERATOR
from bots.home import TOKEN_FILE
from bots.http.calls import SERVICES
from bots.http.errors import Refused
from bots.problem import Problem
from core.policy import signing_in
from storage.sign_ins import SignIn

NOBODY = SignIn("", "")
CSRF_HEADER = "X-CSRF-Token"


def own_token(home: Path) -> str:
    """The data folder's, made if it has none. Of two processes that make one at once, both get the same."""
    path = home / TOKEN_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(f"{secrets.token_hex(32)}\n")
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    if not (token := documents.read(path).strip()):
        raise Problem(f"{path} is empty. Delete it, and a new token will be made.")
    return token


async def by_token(request: web.Request) -> SignIn:
    if "Authorization" not in request.headers and cookie_name(request) in request.cookies:
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise Refused(403, "Another site made this request, so it was refused.")
        return await by_session(request)
    services = request.app[SERVICES]
    chosen = services.setup.config.settings.api_token
    if (given := bearer(request)) is None:
        # The langgraph-sdk sends its `api_key` there.
        given = request.headers.get("X-Api-Key", "")
    if not same(given.strip(), chosen.get_secret_value() if chosen else services.own_token):
        where = "HARTLINE_API_TOKEN" if chosen else f"the file {TOKEN_FILE} of the data folder"
        refused = Refused(401, f"This needs the header `Authorization: Bearer TOKEN`. The token is in {where}.")
        refused.headers["WWW-Authenticate"] = "Bearer"
        raise refused
    return THE_OPERATOR


async def as_scraper(request: web.Request) -> SignIn:
    """With a token that opens nothing else, so that Prometheus need not hold the operator's."""
    own = request.app[SERVICES].setup.config.settings.metrics_token
    if own and (given := bearer(request)) is not None and same(given.strip(), own.get_secret_value()):
        return NOBODY
    return await by_token(request)


async def by_session(request: web.Request) -> SignIn:
    services = request.app[SERVICES]
    async with services.gateway.database.read() as work:
        who = await signing_in.holder(work, services.setup, "session", session_secret(request))
    if not who:
        raise Refused(401, "You are not signed in.")
    if request.method not in ("GET", "HEAD") and not same(request.headers.get(CSRF_HEADER, ""), csrf_token(request)):
        raise Refused(403, "This did not come from a current page of the console. Reload the page, and try again.")
    return who


def is_secure(request: web.Request) -> bool:
    """Whether it came by the public address, and that has TLS. A proxy may have taken the TLS off."""
    public = URL(request.app[SERVICES].setup.config.settings.public_url or "")
    by_name = public.scheme == "https" and request.host.lower() in (public.raw_host, public.host_port_subcomponent)
    return by_name or request.headers.get("X-Forwarded-Proto") == "https"


def cookie_name(request: web.Request) -> str:
    """With the prefix, no other host can set it, not even a sandbox's under the same domain."""
    return "__Host-hartline-session" if is_secure(request) else "hartline-session"


def session_secret(request: web.Request) -> str:
    return request.cookies.get(cookie_name(request), "")


def csrf_token(request: web.Request) -> str:
    return hmac.digest(session_secret(request).encode(errors="replace"), b"csrf", "sha256").hex()


def bearer(request: web.Request) -> str | None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return given if scheme.lower() == "bearer" else None


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
