"""The console's pages for runs."""

import json
import re
from typing import get_args

from aiohttp import web

from bots.api import runs
from bots.api.run_shapes import RunState, Step
from bots.api.shapes import Number, Paging, moment
from bots.console.charts import Span
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes
from bots.runs import showing

routes = Routes("console", "session")

_PREAMBLE = re.compile(r"^\[[^]]*\] ")
"""The time, or the note that Hartline is speaking, with which a message is given to the model."""
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


def _arguments(text: str | None) -> dict[str, str]:
    """Each under its name, so that a script keeps its lines. What is clipped, or is no object, stays as written."""
    try:
        given = json.loads(text or "{}").items()
    except (ValueError, AttributeError, RecursionError):
        return {"Arguments": text or ""}
    return {
        name: each if each and isinstance(each, str) else json.dumps(each, ensure_ascii=False) for name, each in given
    }


def _gist(step: Step) -> str:
    if step.error:
        return f"Failed: {step.error}"
    if step.input:
        return showing.arguments(step.input)
    if step.id is None:
        return _PREAMBLE.sub("", step.output or "")
    return step.output or (f"Calls {', '.join(dict.fromkeys(step.calls))}" if step.calls else "")


def _visible(text: str) -> str:
    """What would make a command read as another is spelt out."""
    return _REORDERING.sub(lambda found: ascii(found[0])[1:-1], text)


_WORDING = {
    "took": showing.took,
    "gist": _gist,
    "arguments": _arguments,
    "visible": _visible,
    "removed": showing.REMOVED,
}


@routes.on("GET /runs")
async def runs_page(call: Call, query: runs.RunQuery) -> web.Response:
    """The newest runs."""
    found = await runs.list_runs(call, query)
    return page(call, "runs.html", found=found, query=query, states=get_args(RunState), **_WORDING)


@routes.on("GET /runs/{number}")
async def run_page(call: Call, number: Number, query: Paging) -> web.Response:
    """A run's timeline."""
    timeline = await runs.get_timeline(call, number, query)
    span = Span.of(timeline.run, timeline.items, moment(call.database.clock()))
    return page(call, "run.html", timeline=timeline, run=timeline.run, span=span, query=query, **_WORDING)


@routes.on("GET /runs/{number}/steps/{step}")
async def step_page(call: Call, number: Number, step: runs.StepId) -> web.Response:
    """One call, whole."""
    return page(call, "step.html", number=number, step=await runs.get_step(call, number, step), **_WORDING)
