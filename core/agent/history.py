"""Turning a transcript into messages that a strict server accepts."""

from collections.abc import Sequence
from itertools import groupby

from core.models.arguments import are_valid
from core.tools import effects
from core.tools.effects import Checked
from storage.records import Entry, Json

NO_RESULT = "[This call was interrupted, and has no result.]"
STOPPED = {"role": "assistant", "content": "I was stopped before I finished that."}
"""Ends a run that has no answer. Without it, the next message would read as part of the request that was stopped."""


def messages(summary: Entry | None, entries: Sequence[Entry], run_id: int) -> list[Json]:
    """`run_id` is that of the run which is going on."""
    result = [summary.message] if summary else []
    for index, (each_id, group) in enumerate(groupby(entries, lambda entry: entry.run_id)):
        own = list(group)
        run, is_checked = [entry.message for entry in own], _is_last_check(own[-1])
        # The outcome of a goal's last check follows the answer.
        answered = any(each["role"] == "assistant" and not each.get("tool_calls") for each in run[-1 - is_checked :])
        # A run that failed before it read its message holds only the failure.
        if run[0]["role"] == "user" or (summary and not index):
            result += _complete(run if answered or each_id == run_id else [*run, STOPPED])
    return result


def _is_last_check(entry: Entry) -> bool:
    return any(isinstance(effect, Checked) and effect.final for effect in effects.load(entry.effects))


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
    function = call["function"]
    return call if are_valid(function["arguments"]) else {**call, "function": {**function, "arguments": "{}"}}
