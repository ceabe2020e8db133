"""A scripted model behind Ollama's own protocol."""

import json

from aiohttp import web

from tests.emulators.base import Server
from tests.emulators.model import Failure, Reply, Request, echo

NAME = "scripted:8b"


class ScriptedOllama(Server):
    def __init__(self):
        self.script = echo
        self.requests = []
        self.violations = []
        self.shown = {
            "capabilities": ["completion", "tools"],
            "model_info": {"general.architecture": "llama", "llama.context_length": 131_072},
            "parameters": 'stop                           "<|im_end|>"',
            "template": "{{ .Prompt }}",
        }
        """What /api/show says, or a Failure."""
        self.times_asked = 0

    @property
    def env(self):
        return {"HARTLINE_MODEL": f"ollama_chat/{NAME}", "HARTLINE_MODEL_BASE_URL": self.url}

    def routes(self):
        return [web.post("/api/chat", self._chat), web.post("/api/show", self._show)]

    async def _show(self, http):
        self.times_asked += 1
        if (name := (await http.json()).get("model")) != NAME:
            return _error(Failure(404, f"model '{name}' not found"))
        return _error(self.shown) if isinstance(self.shown, Failure) else web.json_response(self.shown)

    async def _chat(self, http):
        request = Request(await http.json())
        if request.body["model"] != NAME:
            return _error(Failure(404, f"model '{request.body['model']}' not found"))
        if fault := next(_faults(request), None):
            self.violations.append(fault)
            return _error(Failure(400, fault))
        self.requests.append(request)
        if isinstance(reply := self.script(request), Failure):
            return _error(reply)
        lines = _lines(Reply(reply) if isinstance(reply, str) else reply)
        return web.Response(
            text="".join(f"{json.dumps(line)}\n" for line in lines), content_type="application/x-ndjson"
        )


def _lines(reply):
    def line(**said):
        message = {"role": "assistant", "content": "", **said}
        return {"model": NAME, "created_at": "2026-01-01T00:00:00Z", "message": message, "done": False}

    if reply.reasoning:
        yield line(thinking=reply.reasoning)
    yield from (line(content=piece) for piece in (reply.text, *reply.pieces) if piece)
    for index, (name, arguments) in enumerate(reply.calls):
        yield line(tool_calls=[{"function": {"index": index, "name": name, "arguments": arguments}}])
    if reply.break_off:
        yield {"error": "an error was encountered while running the model: unexpected EOF"}
    elif not reply.unfinished:
        read, written, _ = reply.usage or (20, 10, 0)
        counts = {"prompt_eval_count": read, "eval_count": written}
        yield {**line(), "done": True, "done_reason": reply.finish or "stop", **counts}


def _faults(request):
    # The real one says nothing about this, and drops the start of a long history.
    if not isinstance(request.body.get("options", {}).get("num_ctx"), int):
        yield "No num_ctx was given"
    for message in request.messages:
        if not isinstance(message.get("content", ""), str):
            yield "json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type string"
        if any(not isinstance(call["function"]["arguments"], dict) for call in message.get("tool_calls", ())):
            yield "json: cannot unmarshal string into Go struct field .messages.tool_calls.function.arguments"
        if any(image.startswith("data:") for image in message.get("images", ())):
            yield "illegal base64 data at input byte 4"


def _error(failure):
    return web.json_response({"error": failure.message}, status=failure.status)
