"""The stored messages in the form that one model's server takes. Those given are never changed."""

import hashlib
import json
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from core.models.arguments import are_portable
from core.models.quirks import Quirks
from storage.records import Json

MADE_BY = "made_by"
"""The key of a stored message that says which model may be given its reasoning."""
BETWEEN_MESSAGES = "\n\n"
"""Starts each message that is merged into the one before. Some servers join a message's parts with nothing between."""
_REASONING = (
    "thinking_blocks",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "provider_specific_fields",
)
_COMMON_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")


@dataclass(frozen=True)
class Recipient:
    identity: str
    quirks: Quirks
    thinking: bool = True
    """Whether it is given back its reasoning."""

    def made(self, message: Json) -> bool:
        return message.get(MADE_BY) == self.identity


def prepared(messages: Sequence[Json], to: Recipient) -> list[Json]:
    result: list[Json] = []
    ids: dict[str, str] = {}
    for stored in messages:
        if stored["role"] == "assistant":
            message = _reply(stored, to, ids)
        else:
            message = {"role": stored["role"], "content": deepcopy(stored["content"])}
            if stored["role"] == "tool":
                message["tool_call_id"] = ids.get(stored["tool_call_id"], stored["tool_call_id"])
                message["content"] = message["content"] or "(no output)"
        _append(result, _as_text(message) if to.quirks.no_tool_role else message, to.quirks)
    return result


def _reply(stored: Json, to: Recipient, ids: dict[str, str]) -> Json:
    own = to.made(stored)
    message: Json = {"role": "assistant", "content": deepcopy(stored.get("content"))}
    if own and to.thinking:
        message |= {key: deepcopy(stored[key]) for key in _REASONING if key in stored}
    if to.quirks.refuses_reasoning:
        message.pop("reasoning_content", None)
    elif to.quirks.wants_reasoning:
        message.setdefault("reasoning_content", " ")
    for call in stored.get("tool_calls") or ():
        fits = _SHORT_ID.fullmatch(call["id"]) if to.quirks.short_ids else own or _COMMON_ID.fullmatch(call["id"])
        ids[call["id"]] = call["id"] if fits else hashlib.sha256(call["id"].encode()).hexdigest()[:9]
        # Servers refuse a history that repeats the model's own broken JSON or name. The result says what was wrong.
        name, arguments = call["function"]["name"], call["function"].get("arguments", "")
        function = {
            "name": _NOT_IN_A_NAME.sub("_", name)[:64],
            "arguments": arguments if are_portable(arguments) else "{}",
        }
        sent = (deepcopy(call) if own else {}) | {"id": ids[call["id"]], "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(sent)
    return message


def _as_text(message: Json) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>\n{message['content']}\n</tool_response>"}
    if "tool_calls" not in message:
        return message
    functions = (call["function"] for call in message["tool_calls"])
    calls = (f'{{"name": {json.dumps(each["name"])}, "arguments": {each["arguments"]}}}' for each in functions)
    lines = [message["content"] or "", *(f"<tool_call>{call}</tool_call>" for call in calls)]
    return {"role": "assistant", "content": "\n".join(lines).strip()}


def _append(messages: list[Json], message: Json, quirks: Quirks) -> None:
    last: Json = messages[-1] if messages else {"role": None}
    roles = last["role"], message["role"]
    if roles == ("user", "user"):
        first, *rest = _parts(message["content"])
        first = {**first, "text": BETWEEN_MESSAGES + first["text"]} if "text" in first else first
        last["content"] = [*_parts(last["content"]), first, *rest]
    elif roles == ("assistant", "assistant") and quirks.alternates:
        messages[-1] = message | {"content": BETWEEN_MESSAGES.join(filter(None, [last["content"], message["content"]]))}
    elif roles == ("tool", "user") and quirks.alternates:
        messages += [{"role": "assistant", "content": "I have the results."}, message]
    else:
        messages.append(message)


def _parts(content: str | list[Json]) -> list[Json]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def mark_for_caching(messages: list[Json], tools: list[Json]) -> None:
    """Put Claude's four markers on prepared messages: tools, system message, the last request's end and this one's."""
    ends = [0] if messages[0]["role"] == "system" else []
    # A call with no tools is a summary. Nothing will follow on from it, and writing to the cache costs extra.
    if tools:
        tools[-1]["cache_control"] = {"type": "ephemeral"}
        # The cache is searched only 20 blocks back from a marker, and one step may add more.
        replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
        ends += [*(index - 1 for index in replies[-1:]), -1]
    for message in (messages[index] for index in ends):
        if message["role"] == "tool":
            message["cache_control"] = {"type": "ephemeral"}
        elif message["content"]:
            message["content"] = _parts(message["content"])
            message["content"][-1]["cache_control"] = {"type": "ephemeral"}
