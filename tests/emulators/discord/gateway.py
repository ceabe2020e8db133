"""Discord's gateway: sessions, intents, and resuming. Frames are plain JSON, whatever compression is asked for."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.emulators.discord.world import DIRECT

GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11


class Close(Exception):
    def __init__(self, code):
        self.code = code


@dataclass
class Socket:
    transport: asyncio.Transport
    frames: asyncio.Queue = field(default_factory=asyncio.Queue)
    session: "Session | None" = None
    silent: bool = False

    def send(self, op, data=None):
        self.frames.put_nowait({"op": op, "d": data, "s": None, "t": None})


@dataclass
class Session:
    intents: int
    socket: Socket | None
    events: list[dict] = field(default_factory=list)

    def dispatch(self, name, data):
        self.events.append(frame := {"op": DISPATCH, "t": name, "s": len(self.events) + 1, "d": data})
        if self.socket:
            self.socket.frames.put_nowait(frame)


class Gateway:
    def __init__(self, emulator):
        self._emulator, self._world = emulator, emulator.world
        self.sessions = {}
        self.identifies = 0
        self.resumes = 0
        self.identifies_left = 1000
        self.identify_every = 0
        """Discord's is 5 seconds. It is off unless a test sets it, so that tests can restart at once."""
        self.server_is_up = True
        self.heartbeat_seconds = 41.25
        self.heartbeats = 0
        self.open_sockets = 0
        """Those that have no session count too."""

    @property
    def url(self):
        return self._emulator.url.replace("http", "ws", 1) + "/gateway"

    @property
    def sockets(self):
        return [session.socket for session in self.sessions.values() if session.socket]

    def dispatch(self, name, data, intent=0):
        for session in self.sessions.values():
            if session.intents & intent == intent:
                session.dispatch(name, data)

    def announce_thread(self, name, thread, **extra):
        if thread.permissions and self.server_is_up:
            self.dispatch(name, self._world.channel_json(thread) | extra, GUILDS)

    def announce(self, name, message, **extra):
        """Tell each session of a message, as far as its intents and the bot's permissions allow."""
        world, is_direct = self._world, message.channel.type == DIRECT
        if not is_direct:
            if not (message.channel.permissions and self.server_is_up):
                return
            extra |= {"guild_id": world.guild}
            if message.author not in world.webhooks:
                extra |= {"member": world.member_json(message.author)}
        for session in self.sessions.values():
            if session.intents & (DIRECT_MESSAGES if is_direct else GUILD_MESSAGES):
                shown = world.message_json(message, content_intent=bool(session.intents & MESSAGE_CONTENT))
                session.dispatch(name, shown | extra)

    def set_server(self, *, up):
        """Begin or end an outage of the server, during which none of its events are sent."""
        self.server_is_up = up
        if up:
            self.dispatch("GUILD_CREATE", self._world.guild_json(), GUILDS)
        else:
            self.dispatch("GUILD_DELETE", {"id": self._world.guild, "unavailable": True}, GUILDS)

    def announce_deletion(self, channel, ids):
        is_direct = channel.type == DIRECT
        if is_direct or (channel.permissions and self.server_is_up):
            name, which = ("MESSAGE_DELETE", {"id": ids[0]}) if len(ids) == 1 else ("MESSAGE_DELETE_BULK", {"ids": ids})
            place = {"channel_id": channel.id} | ({} if is_direct else {"guild_id": self._world.guild})
            self.dispatch(name, which | place, DIRECT_MESSAGES if is_direct else GUILD_MESSAGES)

    def cut(self, *, resumable):
        for socket in self.sockets:
            socket.session.socket = None
            socket.transport.abort()
        if not resumable:
            self.sessions.clear()

    async def serve(self, request):
        ws = web.WebSocketResponse(autoclose=False)
        await ws.prepare(request)
        socket = Socket(request.transport)
        self.open_sockets += 1
        writer = asyncio.create_task(self._write(ws, socket))
        try:
            if request.query.get("v") != "10":
                raise Close(4012)
            socket.send(HELLO, {"heartbeat_interval": round(self.heartbeat_seconds * 1000)})
            while (frame := await ws.receive()).type is WSMsgType.TEXT:
                if not socket.silent:
                    self._read(socket, frame.data)
            if socket.silent:
                # Not even the closing handshake gets through.
                socket.transport.abort()
            elif frame.type is WSMsgType.CLOSE and frame.data in (1000, 1001):
                self.sessions = {id: other for id, other in self.sessions.items() if other is not socket.session}
        except Close as close:
            if close.code not in (4004, 4014):
                self._emulator.violations.append(f"The gateway closed with {close.code}")
            await ws.close(code=close.code)
        finally:
            self.open_sockets -= 1
            writer.cancel()
            if socket.session and socket.session.socket is socket:
                socket.session.socket = None
        return ws

    async def _write(self, ws, socket):
        with suppress(ConnectionError):
            while True:
                frame = await socket.frames.get()
                if not socket.silent:
                    await ws.send_json(frame)

    def _read(self, socket, text):
        try:
            frame = json.loads(text)
            op, data = frame["op"], frame["d"]
        except (ValueError, KeyError, TypeError):
            raise Close(4002) from None
        if len(text.encode()) > 4096:
            raise Close(4002)
        if op == HEARTBEAT:
            self.heartbeats += 1
            socket.send(HEARTBEAT_ACK)
        elif op not in (IDENTIFY, RESUME):
            raise Close(4001 if socket.session else 4003)
        elif socket.session:
            raise Close(4005)
        elif data.get("token") != self._emulator.token:
            raise Close(4004)
        elif op == IDENTIFY:
            self._identify(socket, data.get("intents"))
        else:
            self._resume(socket, self.sessions.get(data.get("session_id")), data.get("seq") or 0)

    def _identify(self, socket, intents):
        world = self._world
        if not isinstance(intents, int) or not 0 <= intents < 1 << 26:
            raise Close(4013)
        if self.identify_every and self._emulator.over_rate("identify", 1, self.identify_every):
            socket.send(INVALID_SESSION, False)
            return
        if not self.identifies_left:
            self._emulator.violations.append("Passed the daily identify limit, so the token was reset")
            self._emulator.token = secrets.token_urlsafe()
            raise Close(4004)
        self.identifies, self.identifies_left = self.identifies + 1, self.identifies_left - 1
        if intents & MEMBERS_AND_PRESENCES or (intents & MESSAGE_CONTENT and not world.message_content):
            raise Close(4014)
        self.sessions[id := secrets.token_hex(16)] = socket.session = Session(intents, socket)
        ready = {
            "v": 10,
            "user": world.user_json(world.bot),
            "guilds": [{"id": world.guild, "unavailable": True}],
            "session_id": id,
            "resume_gateway_url": self.url,
            "application": {key: world.application_json()[key] for key in ("id", "flags")},
        }
        socket.session.dispatch("READY", ready)
        if intents & GUILDS and self.server_is_up:
            socket.session.dispatch("GUILD_CREATE", world.guild_json())

    def _resume(self, socket, session, seen):
        if session is None:
            socket.send(INVALID_SESSION, False)
            return
        if seen > len(session.events):
            raise Close(4007)
        if session.socket:
            session.socket.transport.abort()
        self.resumes += 1
        session.socket, socket.session = socket, session
        for frame in session.events[seen:]:
            socket.frames.put_nowait(frame)
        session.dispatch("RESUMED", {})
