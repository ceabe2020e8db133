"""A scripted model behind OpenAI's chat-completions protocol, as strict about the history as real servers are."""

import asyncio
import base64
import inspect
import json
from dataclasses import dataclass
from itertools import count

from aiohttp import web

from tests.emulators.base import Server

KEY = "sk-scripted-model-key"
AUDIO_SUFFIXES = (".flac", ".mp3", ".mp4", ".mpeg", ".mpga", ".m4a", ".ogg", ".wav", ".webm")
IMAGE_SIGNATURES = {"png": b"\x89PNG", "jpeg": b"\xff\xd8", "gif": b"GIF8", "webp": b"RIFF"}


@dataclass
class Reply:
    text: str = ""
    calls: tuple = ()
    """(name, arguments), where arguments is a dict, or a string to send as it is."""
    finish: str | None = None
    call_id: str | None = None
    break_off: bool = False
    """Drop the connection half way through the stream."""
    pieces: tuple = ()
    """More text, sent piece by piece. An asyncio.Event among them is waited for."""


@dataclass
class Failure:
    status: int
    message: str = "It went wrong."


def call(name, **arguments):
    return Reply(calls=((name, arguments),))


@dataclass
class Request:
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def said(self):
        """What people have written, without the line that says who and when."""
        contents = [message["content"] for message in self.messages if message["role"] == "user"]
        return [content.partition("\n")[2] for content in contents if isinstance(content, str)]

    @property
    def images(self):
        """The bytes of each image that the model is shown."""
        return [base64.b64decode(url.partition(",")[2]) for message in self.messages for url in _image_urls(message)]

    @property
    def results(self):
        """The results of the tool calls since the last answer."""
        results = []
        for message in self.messages:
            if message["role"] == "tool":
                results.append(message["content"])
            elif message["role"] == "assistant" and not message.get("tool_calls"):
                results = []
        return results

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools") or ()]


def echo(request):
    return f"You said: {request.said[-1]}"


def in_turn(*replies):
    """A script that gives its nth reply after n tool results. A function among them is given the request."""

    def script(request):
        reply = replies[len(request.results)]
        return reply(request) if callable(reply) else reply

    return script


class ScriptedModel(Server):
    """`script(request)` may be async, and returns text, a Reply or a Failure."""

    def __init__(self):
        self.script = echo
        self.requests = []
        self.violations = []
        self.transcript = "Words."
        """What a recording says: text or a Failure."""
        self.recordings = []
        """The name and bytes of each."""
        self._ids = count()
        self._streams = []

    @property
    def env(self):
        return {
            "HARTLINE_MODEL": "openai/scripted",
            "HARTLINE_MODEL_BASE_URL": f"{self.url}/v1",
            "HARTLINE_MODEL_API_KEY": KEY,
        }

    @property
    def listening(self):
        """How many replies are being streamed to a client that is still there."""
        return sum(not transport.is_closing() for transport in self._streams)

    @property
    def transcription_env(self):
        return {
            "HARTLINE_TRANSCRIPTION_MODEL": "openai/whisper-1",
            "HARTLINE_TRANSCRIPTION_BASE_URL": f"{self.url}/v1",
            "HARTLINE_TRANSCRIPTION_API_KEY": KEY,
        }

    def routes(self):
        return [
            web.post("/v1/chat/completions", self._complete),
            web.post("/v1/audio/transcriptions", self._transcribe),
        ]

    async def _transcribe(self, http):
        if http.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(Failure(401, f"Incorrect API key provided: {http.headers.get('Authorization')}"))
        upload = (await http.post())["file"]
        with upload.file:
            self.recordings.append((upload.filename, upload.file.read()))
        if not upload.filename.endswith(AUDIO_SUFFIXES):
            return _error(Failure(400, "Invalid file format."))
        if isinstance(self.transcript, Failure):
            return _error(self.transcript)
        return web.json_response({"text": self.transcript})

    async def _complete(self, http):
        if http.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(Failure(401, f"Incorrect API key provided: {http.headers.get('Authorization')}"))
        request = Request(await http.json())
        if fault := fault_in(request.messages):
            self.violations.append(fault)
            return _error(Failure(400, fault))
        self.requests.append(request)
        reply = self.script(request)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, Failure):
            return _error(reply)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        self._streams += (transports := [http.transport] if http.transport else [])
        try:
            await response.prepare(http)
            await self._stream(http, response, Reply(reply) if isinstance(reply, str) else reply)
        except ConnectionError:
            pass  # The client was stopped or killed.
        self._streams = [each for each in self._streams if each not in transports]
        return response

    async def _stream(self, http, response, reply):
        async def send(delta, finish=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {
                "id": "c",
                "object": "chat.completion.chunk",
                "created": 1,
                "model": "scripted",
                "choices": [choice],
            }
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        await send({"role": "assistant", "content": ""})
        for piece in _halves(reply.text):
            await send({"content": piece})
            if reply.break_off:
                http.transport.close()
                return
        for piece in reply.pieces:
            await (piece.wait() if isinstance(piece, asyncio.Event) else send({"content": piece}))
        for index, (name, arguments) in enumerate(reply.calls):
            head = {"id": reply.call_id or f"call_{next(self._ids)}", "type": "function"}
            await send({"tool_calls": [{"index": index, **head, "function": {"name": name, "arguments": ""}}]})
            for piece in _halves(arguments if isinstance(arguments, str) else json.dumps(arguments)):
                await send({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        await send({}, reply.finish or ("tool_calls" if reply.calls else "stop"))
        await response.write(b"data: [DONE]\n\n")


def fault_in(messages):
    """Why a strict server would refuse this history, or None."""
    roles = [message["role"] for message in messages]
    if roles[:2] != ["system", "user"] or roles.count("system") > 1 or roles[-1] == "assistant":
        return f"The roles are in an order that is not allowed: {roles}"
    owed, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in owed:
                return "A tool message answers no call"
            owed.remove(message["tool_call_id"])
        elif owed:
            return f"These calls have no result: {owed}"
        if not message.get("content") and not message.get("tool_calls"):
            return "A message is empty"
        for url in _image_urls(message):
            kind, _, data = url.removeprefix("data:image/").partition(";base64,")
            if message["role"] != "user":
                return "Only a user's message may hold an image"
            if kind not in IMAGE_SIGNATURES or not base64.b64decode(data).startswith(IMAGE_SIGNATURES[kind]):
                return "An image is not of the type that it claims"
        for each in message.get("tool_calls") or ():
            if each["id"] in seen:
                return f"The id {each['id']} is used twice"
            try:
                json.loads(each["function"]["arguments"])
            except ValueError:
                return "A call's arguments are not JSON"
            seen.add(each["id"])
            owed.append(each["id"])
    return f"These calls have no result: {owed}" if owed else None


def _image_urls(message):
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def _halves(text):
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def _error(failure):
    return web.json_response({"error": {"message": failure.message, "type": "error"}}, status=failure.status)
