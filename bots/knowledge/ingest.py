"""`hartline knowledge add` and `reindex`: the long jobs, with their progress."""

import asyncio
import json
import os
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.knowledge import catalogue
from bots.knowledge.opening import at_the_bank
from bots.problem import Problem
from bots.scopes import scope_given
from core.knowledge import adding, finding
from core.knowledge.adding import Adder, Outcome
from core.knowledge.bank import Bank
from core.knowledge.finding import Item, Skipped
from core.knowledge.reading import Reader, open_reader
from core.knowledge.search.embedding import NoEmbeddings
from core.policy.audience import TEAM
from core.wording import counted, one_line
from sandbox.pool import open_sandboxes

LINE_SECONDS = 10.0
"""Between two lines of progress, where there is no terminal."""
SHOWN_NAMES = 3
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.I)


@dataclass(frozen=True)
class Order:
    sources: Sequence[str]
    scope: str
    tags: Sequence[str]
    include_private: bool
    prunes: bool


@dataclass
class _Report:
    documents: list[Outcome] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    """Still in the bank, though no longer in their folder."""
    elsewhere: list[tuple[str, str]] = field(default_factory=list)
    """Origins that another scope has too, each with that scope."""
    notice: str = ""


class _Meter:
    """A bar in a terminal, and elsewhere a line now and then."""

    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        is_plain = not self.console.is_terminal
        self.bar = Progress(*columns, TimeRemainingColumn(), console=self.console, transient=True, disable=is_plain)
        self._task, self._total, self._shown_at = (
            self.bar.add_task("Looking for files", total=None),
            -1,
            time.monotonic(),
        )

    def show(self, doing: str, done: int, total: int) -> None:
        if total != self._total:
            self.bar.reset(self._task, total=total, completed=done)
        self._total = total
        self.bar.update(self._task, description=one_line(doing, 50), completed=done)
        if self.bar.disable and time.monotonic() - self._shown_at > LINE_SECONDS:
            self._shown_at = time.monotonic()
            self.say(f"{doing}: {done:,} of {total:,}")

    def say(self, line: str) -> None:
        self.console.print(one_line(line, 2000))


def add(order: Order, *, as_json: bool) -> int:
    if order.include_private and not order.scope:
        raise Problem("With --include-private, say who may find those messages, as with --scope me or --scope team.")
    order, meter, report = replace(order, scope=scope_given(order.scope or TEAM)), _Meter(), _Report()

    async def job(bank: Bank, setup: Setup) -> None:
        with meter.bar:
            await _read(order, bank, setup, meter, report)
            await _compare(order, bank, report)
            report.notice = await _embed(bank, meter)

    try:
        at_the_bank(job)
    except KeyboardInterrupt:
        meter.say("Stopped. What is done is kept: run the same command to go on.")
        return 130
    print(json.dumps(asdict(report), indent=2) if as_json else _summary(order, report))
    return int(not (report.documents or report.removed) or any(each.status == "failed" for each in report.documents))


async def _read(order: Order, bank: Bank, setup: Setup, meter: _Meter, report: _Report) -> None:
    def record(outcome: Outcome) -> None:
        report.documents.append(outcome)
        if outcome.remarks:
            meter.say(" ".join([f"{'Not read: ' * (outcome.status == 'failed')}{outcome.origin}:", *outcome.remarks]))

    wanted: list[Item | str] = []
    walk = finding.items(_paths(order), include_private=order.include_private)
    for found in await asyncio.to_thread(list, walk):
        if isinstance(found, Item):
            wanted.append(found)
        elif found.is_problem:
            record(adding.failed(found.origin, found.reason))
        else:
            report.skipped.append(found)
    if not (wanted := [*wanted, *dict.fromkeys(filter(_URL.match, order.sources))]):
        return
    adder = Adder(bank.database, order.scope, OPERATOR, adding.tags_of(order.tags))
    async with _reader(setup, meter) as reader:
        for number, each in enumerate(wanted):
            name = each if isinstance(each, str) else each.name

            def advance(done: int, total: int, name: str = name) -> None:
                if done < total:
                    meter.show(f"Storing {name}", done, total)

            meter.show(f"Reading {name}", number, len(wanted))
            one = replace(adder, advance=advance)
            record(
                await (one.page(reader, each, setup.settings()) if isinstance(each, str) else one.file(reader, each))
            )


def _paths(order: Order) -> list[Path]:
    return [Path(os.path.expanduser(each)) for each in order.sources if each and not _URL.match(each)]  # noqa: PTH111


@asynccontextmanager
async def _reader(setup: Setup, meter: _Meter) -> AsyncIterator[Reader]:
    config = setup.config
    async with AsyncExitStack() as stack:
        await setup.skills()
        sandboxes = await open_sandboxes(
            config.settings, home=config.home, cache=config.cache, skills=setup.library.mount, report=meter.say
        )
        stack.push_async_callback(sandboxes.close)
        yield await stack.enter_async_context(open_reader(sandboxes))


async def _compare(order: Order, bank: Bank, report: _Report) -> None:
    """With what the bank holds. A folder that is absent or empty may only be unmounted, so its documents stay."""
    known, met = await catalogue.stored(bank, None), {each.origin for each in report.documents}
    report.elsewhere = [(each.origin, each.scope) for each in known if each.origin in met and each.scope != order.scope]
    folders = tuple(f"{os.path.realpath(path).rstrip('/')}/" for path in _paths(order) if _has_entries(path))
    ours = (each for each in known if each.scope == order.scope and each.origin.startswith(folders))
    gone = [each for each in ours if each.origin not in met and _is_gone(Path(each.origin))]
    if order.prunes:
        await adding.remove(bank.database, gone, OPERATOR)
    (report.removed if order.prunes else report.gone).extend(dict.fromkeys(each.origin for each in gone))


def _has_entries(path: Path) -> bool:
    try:
        return any(path.iterdir())
    except OSError:
        return False


def _is_gone(path: Path) -> bool:
    """Or emptied, or a folder that no longer holds an export. One that merely cannot be opened is not."""
    try:
        return path.is_dir() or not path.stat().st_size
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


async def _embed(bank: Bank, meter: _Meter) -> str:
    """Returns why there are passages without a vector, if there are."""
    try:
        if missing := await bank.searcher.missing():
            meter.show("Loading the embedding model", 0, missing)
        await bank.searcher.catch_up(bank.paying(), lambda done, total: meter.show("Embedding", done, total))
    except NoEmbeddings as failure:
        return f"Until they are embedded, only their words find the new passages. {failure}"
    return f"Search is by full text alone. {trouble}" if (trouble := bank.embedders.current.trouble) else ""


def _summary(order: Order, report: _Report) -> str:
    counts = Counter[str](each.status for each in report.documents)
    new = sum(each.passages for each in report.documents if each.status in ("added", "replaced"))
    words = {"added": "added", "replaced": "replaced", "unchanged": "unchanged", "failed": "not read"}
    tally = ", ".join(f"{counts[status]:,} {word}" for status, word in words.items() if counts[status])
    lines = [f"Documents for {order.scope}: {tally}. {counted(new, 'passage')} stored." if tally else "Nothing to add."]
    for reason in dict.fromkeys(each.reason for each in report.skipped):
        lines.append(f"Passed over, since {reason}: {_some([e.origin for e in report.skipped if e.reason == reason])}")
    lines += [f"Removed, since they have gone: {_some(report.removed)}"] * bool(report.removed)
    lines += [f"Gone from their folder, and kept until you add --prune: {_some(report.gone)}"] * bool(report.gone)
    for scope in dict.fromkeys(scope for _, scope in report.elsewhere):
        origins = _some([origin for origin, each in report.elsewhere if each == scope])
        lines.append(f"Also kept for {scope}, until you `remove` them with --scope {scope}: {origins}")
    return "\n".join(one_line(line, 2000) for line in [*lines, report.notice] if line)


def _some(origins: Sequence[str]) -> str:
    more = f" and {len(origins) - SHOWN_NAMES:,} more, which --json lists" * (len(origins) > SHOWN_NAMES)
    return ", ".join(Path(origin).name for origin in origins[:SHOWN_NAMES]) + more


def reindex(*, vectors: bool) -> int:
    meter = _Meter()

    async def job(bank: Bank, _: Setup) -> tuple[str, int]:
        with meter.bar:
            meter.show("Indexing", 0, 1)
            try:
                if vectors:
                    await bank.embedders.embed(["Does it work?"], bank.paying())
            except NoEmbeddings as failure:
                raise Problem(f"Nothing was changed, since the vectors could not be made again. {failure}") from None
            await bank.searcher.rebuild(vectors=vectors)
            return await _embed(bank, meter), await bank.searcher.missing()

    notice, missing = at_the_bank(job)
    print(f"The indexes are made afresh. {notice}".strip())
    return int(bool(missing))
