"""What every route of Discord's API shares: the token, rate limits, errors and injected faults."""

import asyncio
import json
import math
import time
from dataclasses import dataclass

from aiohttp import web

PREFIX = "/api/v10"
MALFORMED = {10014, 40005, 50006, 50035, 50109}
"""The error codes that only a faulty client meets."""
MAX_REQUEST = 25 * 2**20


class Refusal(Exception):
    def __init__(self, status, code, message, *, headers=None, injected=False, **details):
        self.status, self.headers, self.injected = status, headers or {}, injected
        self.body = {"code": code, "message": message, **details}


def invalid(field, why, **options):
    errors = {field: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": why}]}}
    return Refusal(400, 50035, "Invalid Form Body", errors=errors, **options)


def too_fast(seconds, scope):
    headers = {"Retry-After": str(math.ceil(seconds)), "X-RateLimit-Scope": scope}
    if is_global := scope == "global":
        headers["X-RateLimit-Global"] = "true"
    details = {"retry_after": round(seconds + 0.001, 3), "global": is_global}
    return Refusal(429, 0, "You are being rate limited.", headers=headers, **details)


def missing_permissions():
    return Refusal(403, 50013, "Missing Permissions")


@dataclass
class Call:
    """One request and its reply. `emulator.http.log` keeps them all."""

    method: str
    route: str
    path: dict
    query: dict
    body: object = None
    files: dict | None = None
    """The form's file fields, as name: (file name, bytes)."""
    status: int | None = None
    reply: object = None
    fault: object = None


class Http:
    def __init__(self, emulator):
        self._emulator = emulator
        self._buckets = {}
        self.log = []

    def route(self, method, route, handler, *, rate=(5, 1), bucket=None, fault=None, needs_token=True):
        """`handler(call)` returns the reply's JSON, or (status, JSON). `fault(call)` names the call for a Fault.

        Routes that name the same `bucket` share their rate.
        """

        async def serve(request):
            self.log.append(call := Call(method, route, dict(request.match_info), dict(request.query)))
            headers = {"Via": "1.1 google", "Content-Type": "application/json"}
            try:
                if needs_token:
                    self._admit(request)
                await self._read(request, call)
                self._count(call, bucket or f"{method} {route}", rate, headers)
                if fault:
                    await self._before(call, fault(call))
                result = handler(call)
                call.status, call.reply = result if isinstance(result, tuple) else (200, result)
            except ConnectionError:
                return web.Response(status=400)
            except Refusal as refusal:
                call.status, call.reply = refusal.status, refusal.body
                headers |= refusal.headers
                if refusal.body["code"] in MALFORMED and not refusal.injected:
                    self._emulator.violations.append(f"{method} {route}: {refusal.body}")
            await after(request, call.fault)
            body = None if call.status == 204 else json.dumps(call.reply).encode()
            return web.Response(status=call.status, body=body, headers=headers)

        return web.route(method, PREFIX + route, serve)

    async def unknown(self, request):
        self._emulator.violations.append(f"No such route: {request.method} {request.path}")
        body = json.dumps({"code": 0, "message": "404: Not Found"}).encode()
        return web.Response(status=404, body=body, headers={"Content-Type": "application/json"})

    def _admit(self, request):
        if request.headers.get("Authorization") != f"Bot {self._emulator.token}":
            raise Refusal(401, 0, "401: Unauthorized")
        if not request.headers.get("User-Agent", "").startswith("DiscordBot ("):
            raise Refusal(403, 40333, "internal network error")
        if wait := self._emulator.over_rate("global", 50, 1):
            raise too_fast(wait, "global")

    async def _read(self, request, call):
        if not request.body_exists:
            return
        if (request.content_length or 0) > MAX_REQUEST:
            await request.read()
            raise Refusal(413, 40005, "Request entity too large")
        if request.content_type == "multipart/form-data":
            text, call.files = "{}", {}
            async for part in await request.multipart():
                if part.name == "payload_json":
                    text = await part.text()
                else:
                    call.files[part.name] = part.filename, bytes(await part.read())
        elif request.content_type == "application/json":
            text = await request.text()
        else:
            raise invalid("content-type", "Expected application/json or multipart/form-data.")
        try:
            call.body = json.loads(text)
        except ValueError:
            raise Refusal(400, 50109, "The request body contains invalid JSON.") from None

    def _count(self, call, name, rate, headers):
        """A bucket is one route in one channel. It refills all at once."""
        (limit, seconds), now = rate, time.monotonic()
        bucket = name, call.path.get("channel_id") or call.path.get("interaction_id") or call.path.get("webhook_token")
        used, ends = self._buckets.get(bucket, (0, 0))
        if ends <= now:
            used, ends = 0, now + seconds
        self._buckets[bucket] = used + 1, ends
        headers |= {
            "X-RateLimit-Bucket": name.encode().hex(),
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(max(limit - used - 1, 0)),
            "X-RateLimit-Reset": f"{time.time() + ends - now:.3f}",
            "X-RateLimit-Reset-After": f"{ends - now + 0.001:.3f}",
        }
        if used >= limit:
            self._emulator.rate_limited.append(f"{name} {bucket[1]}")
            raise too_fast(ends - now, "user")

    async def _before(self, call, name):
        used = self._emulator.interactions.by_token(call.path.get("webhook_token"))
        channel = used.channel if used else self._emulator.world.channels.get(call.path.get("channel_id"))
        call.fault = self._emulator.take_fault(name, channel and (channel.parent or channel).id)
        await before(call.fault)


async def before(fault):
    match fault and fault.kind:
        case "rate_limit":
            raise too_fast(fault.seconds, "shared")
        case "global_limit":
            raise too_fast(fault.seconds, "global")
        case "unavailable":
            raise Refusal(503, 0, "503: Service Unavailable")
        case "forbidden":
            raise Refusal(403, 50001, "Missing Access")
        case "bad_markup":
            raise invalid("content", "The content is not valid.", injected=True)
        case "banned":
            # Cloudflare's static reply, which names no time to wait.
            raise Refusal(429, 0, "You are being blocked from accessing our API temporarily.")
        case "firewall":
            raise web.HTTPForbidden(text="<html>Access denied</html>", content_type="text/html")
        case "cloudflare":
            raise Refusal(403, 40333, "internal network error")
        case "paused":
            raise Refusal(403, 40004, "Send messages has been temporarily disabled")
        case "too_many_dms":
            raise Refusal(400, 40003, "You are opening direct messages too fast")
        case "unrouted":
            raise web.HTTPNotFound(text="<html>Not found</html>", content_type="text/html")
        case "hang_before":
            await asyncio.Event().wait()


async def after(request, fault):
    """Besides the kinds that every emulator has, "bad_gateway" takes effect and then answers 502."""
    match fault and fault.kind:
        case "drop" if request.transport:
            request.transport.abort()
        case "hang_after":
            await asyncio.Event().wait()
        case "bad_gateway":
            raise web.HTTPBadGateway
