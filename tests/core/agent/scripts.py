"""Scripts for long jobs and sub-agents. Each decides from the request alone, as a model must."""

import json
import re

from tests.emulators.model import Failure, Reply, call

NOTES = "NOTES-FOR-THE-AGENT"


def system(request):
    return str(request.messages[0]["content"])


def sent(request):
    return json.dumps(request.messages, ensure_ascii=False)


def is_summary(request):
    return "You keep the notes" in system(request)


def task_of(request):
    """The title of a sub-agent's task, or None for the lead."""
    found = "You are a sub-agent" in system(request) and re.search(r"Your task: (.*?)\\n", sent(request))
    return found[1] if found else None


def tasks(*titles, **more):
    return Reply(calls=tuple(("task", {"description": title, "prompt": f"Do {title}.", **more}) for title in titles))


def team(lead, subagent):
    return lambda request: subagent(request) if task_of(request) else lead(request)


def one_after_another(*replies):
    remaining = list(replies)
    return lambda request: remaining.pop(0)


def size(request):
    from core.models import tokens  # It brings LiteLLM, which a script alone does not need.

    return tokens.of_json(request.body.get("tools") or []) + sum(map(tokens.of_message, request.messages))


def within(window, script, refusal="This model's maximum context length is {window} tokens."):
    """A server that refuses what does not fit."""
    return lambda request: Failure(400, refusal.format(window=window)) if size(request) > window else script(request)


def pages_in(request):
    return [int(number) for number in re.findall(r"page-(\d+)\.txt", sent(request))]


def write_page(number):
    words = " ".join(f"Line {line} of page {number} says {number * line % 97}." for line in range(20))
    return call("write_file", path=f"page-{number}.txt", content=words)


def long_job(steps, step=write_page):
    """One page at each step, going on from the last that the request names."""

    def script(request):
        last = max(pages_in(request), default=0)
        if is_summary(request):
            return f"{NOTES}: all up to page-{last}.txt is written."
        return step(last + 1) if last < steps else f"All {last} pages are written."

    return script
