"""Turning a transcript into messages that a strict server accepts and a window holds."""

import json
from collections.abc import Sequence
from itertools import groupby

from core.attachments.listing import without_excerpts
from core.wording import clip
from storage.records import Entry, Json

NO_RESULT = "[This call was interrupted, and has no result.]"
STOPPED = {"role": "assistant", "content": "I was stopped before I finished that."}
"""Ends a run that has no answer. Without it, the next message would read as part of the request that was stopped."""
BYTES_PER_TOKEN = 3
"""Prose takes about four. Code, tables and other scripts take fewer, and too low a guess costs a failed call."""


def tokens(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode()) // BYTES_PER_TOKEN


def fit(entries: Sequence[Entry], budget: int) -> list[Json]:
    """The newest run, and as many earlier ones as fit. Each is shortened as far as it has to be."""
    *earlier, newest = [[entry.message for entry in run] for _, run in groupby(entries, lambda entry: entry.run_id)]
    messages = _shorten(_complete(newest), budget)
    budget -= tokens(messages)
    for run in reversed(earlier):
        answered = run[-1]["role"] == "assistant" and not run[-1].get("tool_calls")
        kept = _shorten(_complete(run if answered else [*run, STOPPED]), budget)
        if (budget := budget - tokens(kept)) < 0:
            break
        # A run that failed before it read its message holds only the failure.
        if kept[0]["role"] == "user":
            messages = kept + messages
    return messages


def _complete(run: Sequence[Json]) -> list[Json]:
    """Follow every call with its result, in the order of the calls, also where the run was cut short."""
    results = {message["tool_call_id"]: message for message in run if message["role"] == "tool"}
    messages = []
    for message in run:
        if calls := message.get("tool_calls"):
            messages.append({**message, "tool_calls": [_with_valid_arguments(call) for call in calls]})
            missing = {"role": "tool", "content": NO_RESULT}
            messages += [results.get(call["id"]) or {**missing, "tool_call_id": call["id"]} for call in calls]
        elif message["role"] != "tool":
            messages.append(dict(message))
    return messages


def _with_valid_arguments(call: Json) -> Json:
    """Servers refuse a history that repeats the model's own broken JSON. The call's result says what was wrong."""
    try:
        valid = isinstance(json.loads(call["function"]["arguments"]), dict)
    except (ValueError, RecursionError):
        valid = False
    return call if valid else {**call, "function": {**call["function"], "arguments": "{}"}}


def _shorten(messages: list[Json], budget: int) -> list[Json]:
    """Drop excerpts of files, clip tool results, then leave out whole steps, each oldest first.

    What people wrote and the last step always stay.
    """
    excess = tokens(messages) - budget
    for index, message in enumerate(messages):
        if excess > 0 and message["role"] == "user":
            messages[index] = {**message, "content": without_excerpts(message["content"])}
            excess -= tokens(message) - tokens(messages[index])
    for index, message in enumerate(messages):
        if excess > 0 and message["role"] == "tool":
            length = max(200, len(message["content"]) - excess * BYTES_PER_TOKEN - 100)
            messages[index] = {**message, "content": clip(message["content"], length)}
            excess -= tokens(message) - tokens(messages[index])
    last_reply = next((message for message in reversed(messages) if message["role"] == "assistant"), None)
    kept, leaving_out = [], False
    for message in messages:
        if message["role"] != "tool":
            leaving_out = excess > 0 and message["role"] == "assistant" and message is not last_reply
        if leaving_out:
            excess -= tokens(message)
        else:
            kept.append(message)
    return kept
