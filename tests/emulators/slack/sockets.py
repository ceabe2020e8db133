"""Socket Mode: tickets, envelopes, acknowledgements and redelivery."""

import asyncio
import itertools
import json
import secrets
from contextlib import suppress

from aiohttp import WSMsgType, web

from tests.emulators.base import until
from tests.emulators.slack.workspace import APP, BOT, TEAM

MOST_SOCKETS = 10
RETRY_AFTER = (0, 60, 300)


class Sockets:
    def __init__(self, slack):
        self._slack = slack
        self._tickets = set()
        self._turn = itertools.count()
        self.live = {}
        """Each open socket, and its transport."""
        self.ack_seconds = 3
        self.sent = []
        """Every envelope that was written to a socket."""
        self.acknowledged = set()
        self.silent = set()
        """The sockets that stay open, and let nothing through."""

    @property
    def unacknowledged(self):
        return [envelope for envelope in self.sent if envelope["envelope_id"] not in self.acknowledged]

    def open(self, args):
        self._tickets.add(ticket := secrets.token_hex(8))
        return {"url": f"{self._slack.url.replace('http', 'ws')}/link/?ticket={ticket}&app_id={APP}"}

    async def serve(self, request):
        if (ticket := request.query.get("ticket")) not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse(autoping=False)
        try:
            await socket.prepare(request)
            if len(self.live) >= MOST_SOCKETS:
                await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
                return socket
            hello = {"type": "hello", "num_connections": len(self.live) + 1, "connection_info": {"app_id": APP}}
            await socket.send_json(hello)
            self.live[socket] = request.transport
            async for frame in socket:
                if socket in self.silent:
                    continue
                if frame.type is WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    self.acknowledge(json.loads(frame.data).get("envelope_id"))
        except ConnectionError:
            pass
        finally:
            self.live.pop(socket, None)
        return socket

    def acknowledge(self, envelope_id):
        if all(envelope["envelope_id"] != envelope_id for envelope in reversed(self.sent)):
            self._slack.violations.append(f"acknowledged an envelope that was never sent: {envelope_id}")
        self.acknowledged.add(envelope_id)

    def payload(self, event, shared=False):
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": event,
            "event_id": f"Ev{secrets.token_hex(5).upper()}",
            "event_time": int(self._slack.now()),
            "authorizations": [{"enterprise_id": None, "team_id": TEAM, "user_id": BOT, "is_bot": True}],
            "is_ext_shared_channel": shared,
        }

    async def deliver(self, payload, attempt=0):
        """Send to any one socket. With none, the event is gone: Slack documents no replay."""
        if not self.live:
            return
        envelope = {
            "type": "events_api",
            "envelope_id": secrets.token_hex(16),
            "payload": payload,
            "accepts_response_payload": False,
            "retry_attempt": attempt,
            "retry_reason": "timeout" if attempt else "",
        }
        self.sent.append(envelope)
        if attempt < len(RETRY_AFTER):
            self._slack.spawn(self._retry(envelope))
        await self._write(envelope)

    async def ask(self, kind, payload):
        """Send a command or a click. It is never sent again: unless it is acknowledged in time, it has failed."""
        assert self.live, "the app did not respond: it has no socket"
        envelope_id = secrets.token_hex(16)
        envelope = {"type": kind, "envelope_id": envelope_id, "payload": payload, "accepts_response_payload": True}
        self.sent.append(envelope)
        await self._write(envelope)
        await until(lambda: envelope_id in self.acknowledged, self.ack_seconds, lambda: "an acknowledgement")

    async def _write(self, envelope):
        if (socket := list(self.live)[next(self._turn) % len(self.live)]) not in self.silent:
            with suppress(ConnectionError):
                await socket.send_json(envelope)

    async def _retry(self, envelope):
        await asyncio.sleep(self.ack_seconds)
        if envelope["envelope_id"] not in self.acknowledged:
            await asyncio.sleep(RETRY_AFTER[envelope["retry_attempt"]])
            await self.deliver(envelope["payload"], envelope["retry_attempt"] + 1)

    async def dismiss(self, reason):
        """Ask the clients to go, as Slack does every few hours."""
        for socket in list(self.live):
            await socket.send_json({"type": "disconnect", "reason": reason})

    def cut(self):
        while self.live:
            self.live.popitem()[1].abort()
