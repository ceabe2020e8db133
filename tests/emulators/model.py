"""A scripted model behind OpenAI's chat-completions protocol, as strict about the history as real servers are."""

import asyncio
import base64
import inspect
import json
import re
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from tests.emulators.base import Server

KEY = "sk-scripted-model-key"
AUDIO_SUFFIXES = (".flac", ".mp3", ".mp4", ".mpeg", ".mpga", ".m4a", ".ogg", ".wav", ".webm")
MESSAGE_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id", "reasoning_content", "reasoning_details"}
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
    """More text, sent piece by piece. An asyncio.Event among them is waited for. A dict is a whole delta."""
    reasoning: str = ""
    """Sent first, in the way of the server's format."""
    usage: tuple | None = None
    """The tokens read, written and cached. Without it, OpenAI's format reports none."""
    unfinished: bool = False
    """End the stream in good order, but with no finish reason."""


@dataclass
class Failure:
    status: int
    message: str = "It went wrong."
    headers: dict = field(default_factory=dict)


def call(name, /, **arguments):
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
        return [text.partition("\n")[2] for text in self.texts]

    @property
    def texts(self):
        """Each user message whole, also where several were merged into one. Images and their captions are left out."""
        texts = []
        for content in (message["content"] for message in self.messages if message["role"] == "user"):
            parts = content if isinstance(content, list) else [{"text": content}]
            for part, following in zip(parts, [*parts[1:], {}], strict=True):
                if "text" in part and "image_url" not in following:
                    texts.append(part["text"].removeprefix("\n\n"))
        return texts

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

    @property
    def findable(self):
        """What the prompt says that there are unlisted tools for."""
        found = re.search(r"tool_search finds the tools for: ([^.]+)", str(self.messages[0]["content"]))
        return found[1].split(", ") if found else []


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
        self.moderation = lambda text: ()
        """Gives the categories that a text is flagged for, or a Failure."""
        self.moderated = []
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

    @property
    def moderation_env(self):
        return {
            "HARTLINE_MODERATION_MODEL": "openai/omni-moderation-latest",
            "HARTLINE_MODERATION_BASE_URL": f"{self.url}/v1",
            "HARTLINE_MODERATION_API_KEY": KEY,
        }

    def routes(self):
        return [
            web.post("/v1/chat/completions", self._complete),
            web.post("/v1/audio/transcriptions", self._transcribe),
            web.post("/v1/moderations", self._moderate),
        ]

    async def _moderate(self, http):
        if http.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(Failure(401, f"Incorrect API key provided: {http.headers.get('Authorization')}"))
        body = await http.json()
        self.moderated.append(body["input"])
        if isinstance(found := self.moderation(body["input"]), Failure):
            return _error(found)
        categories = {name: name in found for name in ("harassment", "hate", "violence")}
        result = {
            "flagged": bool(found),
            "categories": categories,
            "category_scores": {name: float(is_so) for name, is_so in categories.items()},
            "category_applied_input_types": {name: ["text"] for name in categories},
        }
        return web.json_response({"id": "modr-1", "model": body["model"], "results": [result]})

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
            await self._stream(http, response, Reply(reply) if isinstance(reply, str) else reply, request)
        except ConnectionError:
            pass  # The client was stopped or killed.
        self._streams = [each for each in self._streams if each not in transports]
        return response

    async def _stream(self, http, response, reply, request):
        async def send(delta, finish=None, **more):
            choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
            chunk = {
                "id": "c",
                "object": "chat.completion.chunk",
                "created": 1,
                "model": "scripted",
                "choices": choices,
                **more,
            }
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        await send({"role": "assistant", "content": ""})
        for piece in _halves(reply.reasoning):
            await send({"reasoning_content": piece})
        for piece in _halves(reply.text):
            await send({"content": piece})
            if reply.break_off:
                http.transport.close()
                return
        for piece in reply.pieces:
            if isinstance(piece, asyncio.Event):
                await piece.wait()
            else:
                await send(piece if isinstance(piece, dict) else {"content": piece})
        for index, (name, arguments) in enumerate(reply.calls):
            head = {"id": reply.call_id or f"call_{next(self._ids)}", "type": "function"}
            await send({"tool_calls": [{"index": index, **head, "function": {"name": name, "arguments": ""}}]})
            for piece in _halves(arguments if isinstance(arguments, str) else json.dumps(arguments)):
                await send({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        if not reply.unfinished:
            await send({}, reply.finish or ("tool_calls" if reply.calls else "stop"))
        if reply.usage and request.body.get("stream_options", {}).get("include_usage"):
            read, written, cached = reply.usage
            counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
            await send(None, usage={**counts, "prompt_tokens_details": {"cached_tokens": cached}})
        await response.write(b"data: [DONE]\n\n")


def fault_in(messages):
    """Why a strict server would refuse this history, or None."""
    roles = [message["role"] for message in messages]
    if roles[:2] != ["system", "user"] or roles.count("system") > 1 or roles[-1] == "assistant":
        return f"The roles are in an order that is not allowed: {roles}"
    owed, seen = [], set()
    for message in messages:
        if unknown := message.keys() - MESSAGE_KEYS:
            return f"Extra inputs are not permitted: {unknown}"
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
    body = {"error": {"message": failure.message, "type": "error"}}
    return web.json_response(body, status=failure.status, headers=failure.headers)
