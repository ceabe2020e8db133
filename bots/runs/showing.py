"""Traces as text for a terminal. What people and models wrote cannot command it."""

import json
import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime

from adapters.terminal.screen import harmless
from bots.problem import Problem
from core.trace import given_to, text_of, walk
from core.wording import one_line
from storage.records import Json

SHORTEST_TEXT = 40
REMOVED = {
    "transcript": "Its messages have passed their age (keep_transcripts_days), and have been removed.",
    "trace": "Its calls have passed their age (keep_traces_days), and have been removed.",
    "earlier": "Earlier parts of its thread have passed their age, so its inputs may not all be known.",
}


def table(runs: Sequence[Json]) -> str:
    if not runs:
        return "No runs."
    rows = [("RUN", "STARTED", "STATE", "TOOK", "STEPS", "TOKENS", "COST", "WHO", "REQUEST")]
    for run in runs:
        usage = run["usage"]
        tokens = "~" * usage["estimated"] + f"{usage['input_tokens'] + usage['output_tokens']:,}"
        length = "-" if run["seconds"] is None else took(run["seconds"])
        figures = length, str(run["steps"]), tokens, _cost(usage) or "-"
        who = one_line(f"{run['platform']}:{run['name']}" if run["name"] else run["principal"], 24)
        rows.append((str(run["id"]), when(run["started_at"])[:16], run["state"], *figures, who, run["request"]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for *cells, request in rows:
        start = "".join(f"{cell:{side}{width}}  " for cell, side, width in zip(cells, "><<>>>><", widths, strict=False))
        lines.append(fitted(start, request))
    return "\n".join(lines)


def tree(trace: Json) -> str:
    run = trace["run"]
    where = one_line(f"{run['name'] or run['principal']}, in {run['platform']}:{run['channel']}", 200)
    head = [f"Run {run['id']}, started {when(run['started_at'])} by {where}", _totals(run)]
    return "\n".join([*head, *_removed(run), *_branches(run["events"], "")])


def call(trace: Json, name: str) -> str:
    event = next((each for each, _ in walk(trace["run"]["events"]) if each.get("id") == name), None)
    if event is None:
        why = " ".join(REMOVED[each] for each in trace["run"]["removed"] if each != "earlier") or "Its tree names them."
        raise Problem(f"Run {trace['run']['id']} has no call {one_line(name, 40)!r}. {why}")
    if event["type"] == "tool":
        sections = [("input", event["input"]), ("output", event["output"]), ("files", _changes(event))]
    else:
        prompt, messages = given_to(trace, event)
        sections = [
            ("system", prompt["system"]),
            ("tools", ", ".join(tool["function"]["name"] for tool in prompt["tools"])),
            *((message["role"], text_of(message)) for message in messages),
            ("reasoning", (event["output"] or {}).get("reasoning_content")),
            ("output", text_of(event["output"] or {})),
            ("error", event["error"]),
        ]
    head = "\n".join([f"{_label(event)}, started {when(event['started_at'])}", *_removed(trace["run"])])
    return harmless("\n\n".join([head, *(f"── {title} ──\n{text}" for title, text in sections if text)]))


def _removed(run: Json) -> list[str]:
    return [words for part, words in REMOVED.items() if part in run["removed"]]


def _changes(event: Json) -> str:
    lines = [
        f"{each['how']} {one_line(each['path'], 500)}" + " (or a command beside it did)" * (not each["certain"])
        for each in event.get("changes", ())
    ]
    return "\n".join(lines + [f"and {event.get('more_changes', 0):,} more"] * bool(event.get("more_changes")))


def _branches(events: Sequence[Json], indent: str) -> Iterator[str]:
    for number, event in enumerate(events, 1):
        twig, below = ("└─ ", "   ") if number == len(events) else ("├─ ", "│  ")
        start = f"{indent}{twig}{_label(event)}  "
        if event["type"] == "message":
            yield fitted(start, text_of(event["message"]))
        elif event["type"] == "model":
            output = event["output"] or {}
            calls = [each["function"]["name"] for each in output.get("tool_calls", ())]
            said = output.get("content") or (f"calls {', '.join(dict.fromkeys(calls))}" if calls else "")
            yield fitted(start, f"FAILED: {event['error']}" if event["error"] else said)
        elif subagent := event.get("subagent"):
            yield fitted(start, arguments(event["input"]))
            yield f"{indent}{below}{_totals(subagent)}"
            yield from _branches(subagent["events"], indent + below)
        else:
            half = _room(start) // 2
            yield fitted(start, f"{one_line(arguments(event['input']), half)} → {event['output'] or ''}")


def _label(event: Json) -> str:
    if event["type"] == "message":
        return "check" if event["check"] else "message" if event["message"]["role"] == "user" else "hartline"
    length = "unfinished" if event["seconds"] is None else took(event["seconds"])
    if event["type"] == "tool":
        return f"{event['id']} {one_line(event['tool'], 70)} ({length})"
    name = one_line(event["model"]) + f", {event['purpose']}" * (event["purpose"] != "reply")
    return f"{event['id']} {name} ({', '.join([length, *_used(event['usage'])])})"


def _totals(run: Json) -> str:
    state = run["state"] + ("" if run["seconds"] is None else f" after {took(run['seconds'])}")
    return ", ".join([state, f"{run['steps']} step{'s' * (run['steps'] != 1)}", *_used(run["usage"])])


def _used(usage: Json) -> list[str]:
    if not (usage["input_tokens"] or usage["output_tokens"]):
        return []
    about, cached = "~" * usage["estimated"], f" [{usage['cached_tokens']:,} cached]" * bool(usage["cached_tokens"])
    tokens = f"{about}{usage['input_tokens']:,} in{cached}", f"{about}{usage['output_tokens']:,} out"
    return list(filter(None, [*tokens, _cost(usage)]))


def _cost(usage: Json) -> str:
    return "" if usage["cost"] is None else f"${usage['cost']:.4f}"


def arguments(text: str) -> str:
    """The values alone, which say more in one line than their names do."""
    try:
        values = json.loads(text).values()
    except (ValueError, AttributeError, RecursionError):
        return text
    return " · ".join(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values)


def took(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def when(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _room(start: str) -> int:
    return max(shutil.get_terminal_size((160, 0)).columns - len(start), SHORTEST_TEXT)


def fitted(start: str, text: str) -> str:
    return (start + one_line(text, _room(start))).rstrip()
