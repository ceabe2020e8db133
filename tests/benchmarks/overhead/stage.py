"""What a product is measured against: Telegram with a stopwatch, and a model that answers in one chunk."""

import asyncio
import json
import re
import time
from collections import defaultdict

from aiohttp import web

from tests.emulators.base import Server
from tests.emulators.telegram import TelegramEmulator

ANSWER = re.compile(r"Answer (\d+)\.")
CROWD = range(6_000_000_000, 6_000_001_000)
"""People's ids."""


class Telegram(TelegramEmulator):
    """It lets every call through. Those that pass a documented rate are counted in `rate_limited`."""

    def __init__(self):
        super().__init__()
        self.first_poll = asyncio.get_running_loop().create_future()
        self._answered = defaultdict(asyncio.get_running_loop().create_future)
        self._asked = 0

    async def turn(self, user=None, timeout=300):
        """Write privately, and return the seconds until the whole answer shows."""
        self._asked += 1
        answered, began = self._answered[self._asked], time.monotonic()
        await self.direct(f"ping {self._asked}", user=user)
        return await asyncio.wait_for(answered, timeout) - began

    def over_rate(self, bucket, calls, seconds):
        super().over_rate(bucket, calls, seconds)
        return 0

    async def _perform(self, request, method, arguments):
        if method == "getUpdates" and not self.first_poll.done():
            self.first_poll.set_result(time.monotonic())
        result = await super()._perform(request, method, arguments)
        found = method != "sendMessageDraft" and ANSWER.search(json.dumps(arguments))
        if found and not (answered := self._answered[int(found[1])]).done():
            answered.set_result(time.monotonic())
        return result


class Model(Server):
    def __init__(self):
        self.seconds = 0
        self.open = asyncio.Event()
        self.open.set()
        self.calls, self.has_shell = 0, False
        self.prompt_bytes = 0
        """Of the first call's system message and tool schemas."""

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    async def _complete(self, http):
        body = json.loads(text := await http.text())
        system = "".join(each["content"] for each in body["messages"] if each["role"] == "system")
        tools = json.dumps(body.get("tools") or [], separators=(",", ":"), ensure_ascii=False)
        self.prompt_bytes = self.prompt_bytes or len((system + tools).encode())
        self.has_shell |= any(tool["function"]["name"] in ("bash", "exec") for tool in body.get("tools") or ())
        self.calls += 1
        await asyncio.sleep(self.seconds)
        await self.open.wait()
        # A call without tools asks for a summary, a title or the like.
        asked = re.findall(r"ping (\d+)", text) if body.get("tools") else ()
        message = {"role": "assistant", "content": f"Answer {asked[-1]}." if asked else "Nothing of note."}
        read = len(text) // 4
        reply = {"id": "c", "created": 1, "model": body["model"]}
        reply["usage"] = {"prompt_tokens": read, "completion_tokens": 4, "total_tokens": read + 4}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return web.json_response(reply | {"object": "chat.completion", "choices": [choice]})
        choice = {"index": 0, "delta": message, "finish_reason": "stop"}
        chunk = json.dumps(reply | {"object": "chat.completion.chunk", "choices": [choice]})
        return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
