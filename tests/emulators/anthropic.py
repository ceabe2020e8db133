"""A scripted model behind Anthropic's Messages protocol, with the real one's rules for a history."""

import hashlib
import json
import re
from itertools import count

from aiohttp import web

from tests.emulators.base import Server
from tests.emulators.model import KEY, Failure, Reply, Request, echo

STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
REDACTED = "<redacted>"
"""As a reply's reasoning, this is sent as a redacted block."""


def signature(thinking):
    return hashlib.sha256(f"signed {thinking}".encode()).hexdigest()


class AnthropicRequest(Request):
    def blocks(self, kind):
        return [block for message in self.messages for block in _blocks(message) if block["type"] == kind]

    @property
    def texts(self):
        users = [message for message in self.messages if message["role"] == "user"]
        return [block["text"].removeprefix("\n\n") for user in users for block in _blocks(user) if "text" in block]

    @property
    def results(self):
        return [block["content"] for block in self.blocks("tool_result")]

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def markers(self):
        everything = [*self.body.get("tools", ()), *self.body.get("system", ())]
        everything += [block for message in self.messages for block in _blocks(message)]
        return [each for each in everything if "cache_control" in each]


class ScriptedClaude(Server):
    def __init__(self):
        self.script = echo
        self.requests = []
        self.violations = []
        self._ids = count()

    @property
    def env(self):
        name = "anthropic/claude-sonnet-4-5"
        return {"HARTLINE_MODEL": name, "HARTLINE_MODEL_BASE_URL": self.url, "HARTLINE_MODEL_API_KEY": KEY}

    def routes(self):
        return [web.post("/v1/messages", self._complete)]

    async def _complete(self, http):
        if http.headers.get("x-api-key") != KEY or "anthropic-version" not in http.headers:
            return _error(Failure(401, "invalid x-api-key"))
        request = AnthropicRequest(await http.json())
        if fault := next(_faults(request), None):
            self.violations.append(fault)
            return _error(Failure(400, fault))
        self.requests.append(request)
        if isinstance(reply := self.script(request), Failure):
            return _error(reply)
        events = self._events(Reply(reply) if isinstance(reply, str) else reply, request.body["model"])
        body = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)
        return web.Response(text=body, content_type="text/event-stream")

    def _events(self, reply, model):
        read, written, cached = reply.usage or (20, 10, 0)
        usage = {"input_tokens": read - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
        yield "message_start", {"message": {**message, "usage": {**usage, "cache_creation_input_tokens": 0}}}
        yield "ping", {}
        for index, (block, deltas) in enumerate(self._content(reply)):
            yield "content_block_start", {"index": index, "content_block": block}
            yield from (("content_block_delta", {"index": index, "delta": delta}) for delta in deltas)
            if reply.break_off:
                yield "error", {"error": {"type": "overloaded_error", "message": "Overloaded"}}
            if reply.break_off or reply.unfinished:
                return
            yield "content_block_stop", {"index": index}
        reason = STOP_REASONS.get(reply.finish) or ("tool_use" if reply.calls else "end_turn")
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": written}}
        yield "message_stop", {}

    def _content(self, reply):
        if reply.reasoning == REDACTED:
            yield {"type": "redacted_thinking", "data": signature(REDACTED)}, []
        elif reply.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(reply.reasoning)]
            signed = {"type": "signature_delta", "signature": signature(reply.reasoning)}
            yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed]
        if texts := [*_pieces(reply.text), *reply.pieces]:
            yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in texts]
        for name, arguments in reply.calls:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments) if arguments else ""
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *_pieces(text)]]
            yield {"type": "tool_use", "id": f"toolu_{next(self._ids):024}", "name": name, "input": {}}, deltas


def _faults(request):
    messages = request.messages
    if "max_tokens" not in request.body:
        yield "max_tokens: Field required"
    if [message["role"] for message in messages] != ["user", "assistant"] * (len(messages) // 2) + ["user"]:
        yield 'messages: roles must alternate between "user" and "assistant"'
    if len(request.markers) > 4:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {len(request.markers)}."
    owed = []
    for message in messages:
        blocks = _blocks(message)
        if message.keys() != {"role", "content"}:
            yield "messages: Extra inputs are not permitted"
        if sorted(block.get("tool_use_id", "") for block in blocks[: len(owed)]) != sorted(owed):
            yield "`tool_use` ids were found without `tool_result` blocks immediately after"
        if any(block["type"] == "tool_result" for block in blocks[len(owed) :]):
            yield "unexpected `tool_use_id` found in `tool_result` blocks"
        owed = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if not all(re.fullmatch(r"[a-zA-Z0-9_-]+", each) for each in owed):
            yield "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
    if any(not block["text"].strip() for block in request.blocks("text")):
        yield "messages: text content blocks must contain non-whitespace text"
    if any(block.get("signature") != signature(block["thinking"]) for block in request.blocks("thinking")):
        yield "Invalid `signature` in `thinking` block"
    if any(block["data"] != signature(REDACTED) for block in request.blocks("redacted_thinking")):
        yield "Invalid `data` in `redacted_thinking` block"
    if request.body.get("thinking", {}).get("type") == "enabled" and (first := _start_of_the_turn(messages)):
        kind = _blocks(first)[0]["type"]
        if "thinking" not in kind:
            yield f"Expected `thinking` or `redacted_thinking`, but found `{kind}`."


def _start_of_the_turn(messages):
    """The first of the model's messages in the run of tool calls that is still going on."""
    first = None
    for asked, answered in zip(messages[1::2], messages[2::2], strict=False):
        first = (first or asked) if _blocks(answered)[0]["type"] == "tool_result" else None
    return first


def _blocks(message):
    content = message["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def _error(failure):
    error = {"type": ERROR_TYPES.get(failure.status, "api_error"), "message": failure.message}
    return web.json_response({"type": "error", "error": error}, status=failure.status, headers=failure.headers)
