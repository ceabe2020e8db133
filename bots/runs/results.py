"""What came of a run, as text below its tree: the goal and its checks, the files, the sources and the findings."""

from collections.abc import Iterator, Sequence

from bots.runs.showing import arguments, fitted, when
from core.cards import Check
from core.wording import one_line, size
from sandbox.folders import USER_DATA
from storage.records import Json

MOST_WRITERS = 10
MOST_INPUTS = 12
MOST_WORKING = 5
_UNWRITTEN = {
    "hartline": "Hartline made it itself.",
    "upload": "It was uploaded, and no call changed it.",
    "unknown": "No recorded call wrote it.",
}
_ORIGINS = {"upload": "uploaded", "hartline": "kept by Hartline", "unknown": "no recorded writer"}


def sections(run: Json) -> list[str]:
    parts = [
        _goal(run["goal"]),
        *map(_round, run["rounds"]),
        *(_file(run, index) for index in range(len(run["files"]))),
        _sources(run["sources"]),
        _findings(run["findings"]),
    ]
    return list(filter(None, map("\n".join, parts)))


def short(path: str) -> str:
    return one_line(path.removeprefix(f"{USER_DATA}/"), 500)


def _goal(goal: Json | None) -> Iterator[str]:
    if goal:
        yield f"Goal: {one_line(goal['objective'], 400)}"
        yield from (f"  - {one_line(each, 400)}" for each in goal["requirements"])
        yield from (f"  - dropped by the requester: {one_line(each, 400)}" for each in goal["dropped"])


def _round(checked: Json) -> Iterator[str]:
    yield f"Check {checked['round']}, {when(checked['at'])}: {'final' if checked['final'] else 'sent back for repair'}"
    yield from (f"  {one_line(Check(**each).line, 1000)}" for each in checked["checks"])


def _file(run: Json, index: int) -> Iterator[str]:
    file = run["files"][index]
    unsent = {"done": "", "failed": "", "stopped": ", never sent"}.get(run["state"], ", not sent yet")
    yield f"File {short(file['path'])}, {size(file['size'])}, sha256 {file['sha256'][:12]}{unsent}"
    if not (writers := file["writers"]):
        yield f"  {_UNWRITTEN[file['origin']]}"
    if (earlier := len(writers) - MOST_WRITERS) > 0:
        yield f"  after {earlier:,} earlier, which the export lists:"
    for each in writers[-MOST_WRITERS:]:
        how = each["how"] if each["certain"] else f"perhaps {each['how']}"
        yield fitted(f"  {how} by {_call(run, each)}  ", arguments(each["input"]))
    if alike := next((other for other in run["files"][:index] if other["inputs"] == file["inputs"] != []), None):
        yield f"  inputs present: as for {short(alike['path'])}"
    elif writers and writers[-1]["role"] != "fetch":
        yield from _inputs(run, file)
    if working := file["working_files"]:
        # The scripts that the model wrote say most about a file.
        working = sorted(working, key=lambda each: each["writer"]["role"] == "edit")[::-1]
        named = [f"{short(each['path'])} ({each['writer']['call']})" for each in working]
        more = f", and {len(named) - MOST_WORKING:,} more" * (len(named) > MOST_WORKING)
        yield f"  written before it: {', '.join(named[:MOST_WORKING])}{more}"


def _inputs(run: Json, file: Json) -> Iterator[str]:
    order = ("upload", "fetched", "earlier", "unknown", "hartline")
    inputs = sorted(file["inputs"], key=lambda each: (order.index(each["origin"]), each["path"].count("/")))
    yield "  inputs present:" + " none" * (not inputs)
    for each in inputs[:MOST_INPUTS]:
        origin = f"from {_call(run, each['writer'])}" if each["writer"] else _ORIGINS[each["origin"]]
        digest = f"sha256 {each['sha256'][:12]}" if each["sha256"] else "no copy kept"
        what = "a link" if each["link"] else f"{size(each['size'])}, {digest}"
        yield f"    {short(each['path'])}, {what}, {origin}"
    if more := len(inputs[MOST_INPUTS:]) + file["more_inputs"]:
        yield f"    and {more:,} more"


def _call(run: Json, call: Json) -> str:
    where = "" if call["run"] == run["id"] else f" in run {call['run']}"
    return f"{call['call']} {one_line(call['tool'], 70)}{where}"


def _sources(sources: Sequence[Json]) -> Iterator[str]:
    if sources:
        yield "Sources read in this thread"
    for each in sources:
        published = f" ({one_line(each['published'], 20)})" * bool(each["published"])
        yield f"  {each['id']} {one_line(each['title'], 200)}{published}"
        yield f"  {'':{len(each['id'])}} {one_line(each['address'], 500)}, read {when(each['read_at'])[:10]}"


def _findings(findings: Sequence[Json]) -> Iterator[str]:
    if findings:
        yield "Findings"
    for each in findings:
        yield "  " + one_line(f"{each['subject']} | {each['predicate']} | {each['object']} [{each['source']}]", 1500)
