"""The model, which decides from the request alone, and the ledger that its tools write to."""

import asyncio
import json
import random
import re
from collections import deque
from contextlib import suppress

from mcp.server.mcpserver import Context, MCPServer

from tests.chaos.aiming import CALLER
from tests.chaos.history import LONG_LINES, NOTE
from tests.core.agent.scripts import system, task_of, tasks
from tests.core.mcp.hosted import Hosted
from tests.emulators.model import Failure, Reply, call

ASKED = re.compile(rf"(?<!> )\b({NOTE.pattern}) (text|long|file|effect|shell|team|approval|hold)\b")
FILLER = "of an answer that is far too long for one message, on any of the platforms."
FAULTS = ("error", "rate limit", "stop mid-stream", "no finish", "stall")
STALL_SECONDS = 20
"""Longer than the servers are told to wait."""


class Ledger(Hosted):
    """Side effects in another system, which cannot be taken back. `pay` needs approval."""

    def __init__(self, history, sights):
        super().__init__()
        self._history, self._sights = history, sights

    @property
    def entry(self):
        return super().entry | {"safe": ["record"], "public": True}

    def _build(self):
        async def record(key: str, ctx: Context) -> str:
            self.headers.clear()
            CALLER.set(ctx.request_context.request.client.port)
            if self._sights.passing("before tool"):
                return "Its caller is dead, and it had not begun."
            self._history.effects[key].append(self._history.now)
            self._sights.passing("after tool")
            await asyncio.sleep(0.1)
            return f"Recorded {key}"

        mcp = MCPServer("ledger", log_level=None)
        mcp.add_tool(record)
        mcp.add_tool(record, name="pay")
        return mcp


class Script:
    def __init__(self, model, history, sights, plan):
        self._history, self._sights, self._chance = history, sights, plan.weather
        self._random = random.Random(f"{plan.seed} model")
        self.is_calm = False
        self.model, model.script, model.requests = model, self, deque(maxlen=0)

    async def __call__(self, request):
        self._sights.passing("before model")
        if len({*NOTE.findall(json.dumps(request.messages))}) > 1:
            self._history.complaints.append(("crossed", f"The model was shown several threads: {request.texts}"))
        await asyncio.sleep(self._random.expovariate(5))
        if not self.is_calm and self._random.random() < self._chance:
            self._history.fault(f"model {(fault := self._random.choice(FAULTS))}")
            return await _gone_wrong(fault)
        reply = self._decide(request)
        if isinstance(reply, str):
            return Reply(pieces=self._streamed(reply))
        if reply.calls:
            # What follows is in the kernel's hands before a paused server wakes.
            self._sights.passing("during model")
        return reply

    def _streamed(self, text):
        """A long answer takes long enough to get a preview."""
        for start in range(0, len(text), 1500):
            yield text[start : start + 1500]
            self._sights.passing("during model")
            if start + 1500 < len(text):
                yield _after(0.8)
        yield {}
        if self._sights.is_on("after model"):
            asyncio.get_running_loop().call_later(0.005, self._sights.passing, "after model")

    def _decide(self, request):
        if key := task_of(request):
            return request.results[-1] if request.results else call("ledger_record", key=key)
        if system(request).startswith("You review"):
            return "\n".join(f"{number}. MET: it says so" for number in range(1, 4))
        words = "\n".join(line for text in request.texts for line in text.splitlines() if not line.startswith(">"))
        if scheduled := re.search(rf"({NOTE.pattern}) report", words):
            return f"Reported {scheduled[1]}."
        said = " ".join(each.get("content") or "" for each in request.messages if each["role"] == "assistant")
        asked = [(word, kind) for word, _, kind in ASKED.findall(words)]
        if asked and asked[-1][1] == "hold":
            return Reply(pieces=self._held(self._history.notes[asked[-1][0]]))
        # A message that the model is given twice is answered twice, and so shows.
        for word, _ in re.findall(rf"Got ({NOTE.pattern})", said):
            with suppress(ValueError):
                asked.remove((word, self._history.notes[word].kind))
        if not (owed := [each for each in asked if each[1] != "hold"]):
            return "I was asked nothing."
        lines = [f"Answer to {owed[0][0]}."]
        for word, kind in owed:
            results = _results(request, word)
            if not results and (step := _step(word, kind, words)):
                return step
            lines.append(f"Got {word}, {_state(kind, results, words)}.")
            lines += [f"{word} line {number} {FILLER}" for number in range(LONG_LINES) if kind == "long"]
        self._history.answered.update(word for word, _ in owed)
        return "\n\n".join(lines)

    def _held(self, note):
        """It thinks until people have been told that it was stopped, and then answers after all."""
        note.is_asked = True
        while not note.is_stopped:
            yield {"reasoning_content": "."}
            yield _after(1)
        yield f"Got {note.word}, done."


def _step(word, kind, words):
    match kind:
        case "file" if f"- /mnt/user-data/uploads/{word}.bin (" in words:
            return call("present_files", filepaths=[f"/mnt/user-data/uploads/{word}.bin"])
        case "effect":
            return call("ledger_record", key=word)
        case "approval":
            return call("ledger_pay", key=word)
        case "shell":
            return call("bash", command=f"echo {word} >> ledger.txt && sleep 1 && echo Recorded")
        case "team":
            return tasks(f"{word}a", f"{word}b")
    return None


def _results(request, word):
    calls = [each for message in request.messages for each in message.get("tool_calls") or ()]
    ids = {each["id"] for each in calls if word in each["function"]["arguments"]}
    return [message["content"] for message in request.messages if message.get("tool_call_id") in ids]


def _state(kind, results, words):
    if kind in ("text", "long"):
        return "done"
    if kind == "approval":
        if len(results) == 1:
            return "denied" if "Denied by" in words else "failed"
        results = results[1:]
    if results and all("Recorded" in each or "will be sent with" in each for each in results):
        return "done"
    return "unknown" if any("unknown" in each for each in results) else "failed"


async def _gone_wrong(fault):
    match fault:
        case "error":
            return Failure(500)
        case "rate limit":
            return Failure(429, headers={"Retry-After": "1"})
        case "stop mid-stream":
            return Reply("Half of a reply that must never be shown.", break_off=True)
        case "no finish":
            return Reply("Half of a reply that must", unfinished=True)
    await asyncio.sleep(STALL_SECONDS)
    return Failure(504)


def _after(seconds):
    asyncio.get_running_loop().call_later(seconds, (event := asyncio.Event()).set)
    return event
