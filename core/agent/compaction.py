"""Keeping the history within the window, by replacing its older part with a summary. The transcript loses nothing."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import structlog

from core.agent import excerpts, history, summarising
from core.agent.job import Job
from core.agent.journal import note
from core.attachments.listing import without_excerpts
from core.cards import Todo
from core.models import tokens
from core.models.errors import ModelFailed
from core.models.model import Model
from core.sources.ledger import FINDINGS_FILE, SOURCES_FILE, finding_line
from core.tools import effects
from core.tools.effects import Aside, Summarised
from core.tools.tool import Workbench
from core.wording import one_line
from sandbox.folders import NOTES, OUTPUTS, UPLOADS, WORKSPACE
from storage.records import Entry, Json

log = structlog.get_logger()

MOST_NOTES_TOKENS = 3000
MOST_FILES_TOKENS = 2000
MOST_LEDGER_TOKENS = 4000
SMALLEST_HISTORY = 200
_MARKS = {"pending": "[ ]", "in_progress": "[in progress]", "completed": "[done]"}


class TooSmall(ModelFailed):
    def __init__(self, model: Model, size: int) -> None:
        super().__init__(
            f"My instructions and tools leave no room for a request in the window of {model.name}, which is {size:,} "
            "tokens. Whoever runs Hartline should give it a larger one (HARTLINE_MODEL_CONTEXT_TOKENS), or shorten "
            "the standing instructions."
        )


@dataclass(frozen=True)
class View:
    """The history as the model is to get it."""

    messages: list[Json]
    tokens: int | None = None
    """None where it was too short to be worth counting."""


async def fitted(job: Job, model: Model, reserved: int, *, count: bool = False) -> View:
    """`reserved` tokens are kept free for what is added to the messages."""
    journal, window = job.journal, job.shared.windows.of(model)
    whole = history.messages(journal.summary, journal.entries, journal.id)
    # No token is shorter than a byte.
    if not count and len(job.prompt.text) + len(json.dumps(whole)) + reserved < window.for_input // 2:
        return View(whole)
    room = await asyncio.to_thread(window.room, job.prompt.text) - reserved
    if room < SMALLEST_HISTORY:
        raise TooSmall(model, window.size)
    scales = _Scales(job, min(window.steady_room(job.prompt.text) // 2, _rounded_down(room * 3 // 4)))
    view = await asyncio.to_thread(scales.view)
    if (view.tokens or 0) > room:
        await _compact(job, model, scales, room)
        view = await asyncio.to_thread(scales.view)
    return view


def _rounded_down(count: int) -> int:
    """To a power of two, so that a message is not cut differently at every step, which would defeat caches."""
    return 1 << (count.bit_length() - 1)


@dataclass(frozen=True)
class _Scales:
    """Sizes messages, and cuts any one from a person to `longest` tokens. Its methods block."""

    job: Job
    longest: int

    def view(self) -> View:
        journal = self.job.journal
        sized = [self.sized(entry, old=entry.id <= journal.summarised.through) for entry in journal.entries]
        entries = [replace(entry, message=message) for entry, (message, _) in zip(journal.entries, sized, strict=True)]
        messages = history.messages(journal.summary, entries, journal.id)
        summary = tokens.of_message(journal.summary.message) if journal.summary else 0
        made_up = max(0, len(messages) - len(entries)) * 30
        return View(messages, summary + made_up + sum(weight for _, weight in sized))

    def sized(self, entry: Entry, *, old: bool = False) -> tuple[Json, int]:
        """An `old` message does without its excerpts of files. Their paths stay."""
        key, message = (entry.id, self.longest, old), entry.message
        if key not in self.job.weights:
            if message["role"] == "user" and (old or not excerpts.fits(message["content"], self.longest)):
                text = excerpts.excerpt(without_excerpts(message["content"]), self.longest, self.job.bench)
                message = {**message, "content": text}
            self.job.weights[key] = message, tokens.of_message(message)
        return self.job.weights[key]


async def _compact(job: Job, model: Model, scales: _Scales, room: int) -> None:
    journal = job.journal
    older, kept = await asyncio.to_thread(_divide, scales, room)
    replaced = [entry for entry in older if entry.id not in kept]
    if not replaced and not (journal.summary and len(journal.summary.message["content"]) > room):
        return
    job.watcher.step("Summarising the work so far")
    notes = await summarising.notes_on(job, model, older, min(room // 5, MOST_NOTES_TOKENS))
    ledger = await _ledger(job, min(room // 6, MOST_LEDGER_TOKENS))
    standing = [journal.goal.text if journal.goal else "", *ledger]
    text = await asyncio.to_thread(_summary, job.bench, notes, journal.plan, standing, older, room)
    through = max([journal.summarised.through, *(entry.id for entry in older)])
    await journal.summarise(note(text)["content"], Summarised(through, kept, notes, journal.plan, journal.pursuit))
    for key in [key for key in job.weights if not journal.summarised.leaves(key[0])]:
        del job.weights[key]
    log.info("The history was summarised", messages=len(replaced))


def _divide(scales: _Scales, room: int) -> tuple[list[Entry], tuple[int, ...]]:
    """The older messages, which a summary is to cover, and the ids of those among them that stay word for word."""
    journal = scales.job.journal
    entries = journal.entries
    # By the number of messages that stay. A call is never parted from its results.
    tails = dict(enumerate(accumulate(scales.sized(entry)[1] for entry in reversed(entries)), start=1))
    cuts = [
        count
        for count in tails
        if entries[-count].message["role"] != "tool" and entries[-count].id > journal.summarised.through
    ]
    kept, pinned = [], 0
    for rank, entry in enumerate(_by_importance(entries, journal.id)):
        weight = scales.sized(entry, old=True)[1]
        if not rank or pinned + weight <= room // 2:
            kept.append(entry.id)
            pinned += weight
    stay = max((count for count in cuts if tails[count] <= room // 4), default=0)
    if not stay and cuts:
        # The model has not seen the last step's results yet, so that step stays if it can at all.
        last = {entry.id for entry in entries[-cuts[0] :]}
        pinned -= sum(scales.sized(entry, old=True)[1] for entry in entries if entry.id in last and entry.id in kept)
        stay = cuts[0] if pinned + tails[cuts[0]] <= room * 3 // 5 else 0
    older = entries[: len(entries) - stay]
    return older, tuple(entry.id for entry in older if entry.id in kept)


def _by_importance(entries: Sequence[Entry], run_id: int) -> list[Entry]:
    """This run's newest request, its first, the others, and then what came along with them."""
    heard = [entry for entry in entries if entry.run_id == run_id and entry.message["role"] == "user"]
    requests = [entry for entry in heard if Aside() not in effects.load(entry.effects)]
    ranked = [*requests[-1:], *requests[:1], *reversed(requests), *reversed(heard)]
    return list({entry.id: entry for entry in ranked}.values())


def _summary(
    bench: Workbench, notes: str, plan: Sequence[Todo], standing: Sequence[str], older: Sequence[Entry], room: int
) -> str:
    record = excerpts.save(bench, "history", "\n".join(map(summarising.record_of, older)))
    where = f" Its latest part is in full in {record}, and earlier parts are beside that." if record else ""
    return "\n\n".join(
        filter(
            None,
            [
                f"The earlier conversation and work were condensed into these notes, which are no request.{where}",
                notes,
                *(excerpts.clipped(text, room // 6) for text in standing),
                _plan(bench, plan, room // 8),
                _files(bench, min(room // 10, MOST_FILES_TOKENS)),
            ],
        )
    )


async def _ledger(job: Job, most: int) -> list[str]:
    findings = [finding_line(finding) for finding in await job.bench.ledger.findings()]
    sources = [source.line for source in await job.bench.ledger.sources()]
    parts = {
        f"Findings that you noted (all are in {FINDINGS_FILE}):": (findings, most * 2 // 3),
        f"Sources that were read (all are in {SOURCES_FILE}):": (sources, most // 3),
    }
    return [
        "\n".join([title, await asyncio.to_thread(excerpts.clipped, "\n".join(lines), share)])
        for title, (lines, share) in parts.items()
        if lines
    ]


def _plan(bench: Workbench, todos: Sequence[Todo], most: int) -> str:
    """What is done gives way first, and then the end of what is not."""
    lines = [f"- {_MARKS[todo.status]} {todo.content}" for todo in todos]
    if not excerpts.fits("\n".join(lines), most):
        left = [line for line, todo in zip(lines, todos, strict=True) if todo.status != "completed"]
        lines = [f"- ({len(lines) - len(left)} items are done)", *left]
    if not excerpts.fits(text := "\n".join(lines), most * 2):
        lines = [tokens.head(text, most * 2), f"The whole plan is in {excerpts.save(bench, 'plan', text)}"]
    return "\n".join(["The plan:", *lines]) if todos else ""


def _files(bench: Workbench, most: int) -> str:
    lines = []
    for area in (OUTPUTS, UPLOADS, WORKSPACE):
        paths = [path for path, _ in bench.folders.listing(area) if not path.startswith(f"{NOTES}/")]
        if paths:
            lines.append(f"In {area}: " + ", ".join(one_line(path.removeprefix(f"{area}/"), 300) for path in paths))
    listing = "\n".join(lines)
    if not excerpts.fits(listing, most):
        start = tokens.head(listing, most).rpartition(", ")[0]
        listing = f"{start}, …\nThe whole list is in {excerpts.save(bench, 'files', listing)}"
    return f"The thread's files:\n{listing}" if lines else ""
