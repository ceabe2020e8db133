"""The graph's check of a goal: in code on the files, then by a reviewer. It ends the run or sends the work back."""

import asyncio
import hashlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from core.agent import excerpts, goal_keeping, reviewing
from core.agent.job import Job
from core.agent.journal import note
from core.cards import Check
from core.goals import citations, contents, evidence, figures, notices
from core.goals import goal as naming
from core.goals.goal import Goal
from core.goals.results import ANSWER, Piece, Result, met, unmet
from core.inspection.answer import inspect_answer
from core.inspection.inspector import inspect
from core.sources import marks
from core.tools.effects import Aside, Checked, Effect, Presented
from core.tools.files import OverLimit, snapshot
from core.tools.tool import ToolError, Workbench
from core.wording import clip, one_line, size
from sandbox.folders import FolderError
from sandbox.pool import SandboxError
from storage.records import Deliverable

NOT_REACHED = "the work ended before this was checked"
_PASSING = re.compile(r"(?<![0-9.])[0-9.]++ ?m?s\b|0x[0-9a-f]+|/tmp/\S+")
"""What differs between two runs of a command that fail alike."""


@dataclass
class _Round:
    results: list[Result] = field(default_factory=list)
    files: list[Deliverable] = field(default_factory=list)
    """The bytes that are checked, and then delivered."""
    withdrawn: list[str] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    figures: tuple[str, ...] = ()
    outputs: list[tuple[str, str]] = field(default_factory=list)

    @property
    def unmet(self) -> list[Result]:
        return [result for result in self.results if result.check.state == "unmet"]


async def check(job: Job) -> None:
    """Of the answer that the agent has just given. Nothing is stored until the end, so a crash only repeats it."""
    journal, pursuit = job.journal, job.journal.pursuit
    assert pursuit
    goal = pursuit.goal
    earlier = [effect for effect in journal.effects if isinstance(effect, Checked)]
    job.watcher.step("Checking the work against the goal")
    goal_keeping.show(job)
    this = _Round()
    # Commands go first, since they may change the files.
    commands = [await _run(job, command, this) for command in goal.commands]
    await _examine(job, goal, this, journal.answer or "", goal.files)
    this.results += commands
    new_figures = sorted(set(this.figures).difference(*(each.figures for each in earlier)))
    rounds_left = job.shared.settings.max_repairs - len(earlier)

    def goes_back() -> bool:
        is_stuck = _standing(this, new_figures) in [each.standing for each in earlier]
        return rounds_left > 0 and bool(this.unmet or new_figures) and not is_stuck

    standing = _standing(this, new_figures)
    if this.unmet and goes_back():
        this.results += [Result(Check(criterion)) for criterion in goal.criteria]
        final = False
    else:
        final = bool(this.unmet)
        this.results += await _review(job, goal, this)
        standing, final = _standing(this, new_figures), final or not goes_back()
    text = ""
    if not final:
        owed = this.unmet + [each for each in this.results if new_figures and each.check.name == figures.NAME]
        has_written = bool(await goal_keeping.requesters_words(job, pursuit))
        text = notices.for_repair(owed, rounds_left, may_have_changed=has_written)
    await _record(job, goal, this, standing, text)
    if not final:
        job.watcher.step("Mending what the check found")


async def check_unfinished(job: Job, *, has_failed: bool) -> None:
    """A run that ends without an answer still delivers files. It asks no model and runs no command."""
    journal, goal = job.journal, job.journal.goal
    presented = any(isinstance(effect, Presented) and effect.paths for effect in journal.effects)
    if not goal or not (has_failed or presented) or (journal.checked and journal.checked.final):
        return
    this = _Round()
    await _examine(job, goal, this, "", goal.files if has_failed else ())
    left = [*map(naming.for_command, goal.commands), *goal.criteria]
    # Only a goal that is unmet binds the run that takes the work up again.
    this.results += [Result(Check(name, "unmet" if has_failed else "unverified", NOT_REACHED)) for name in left]
    await _record(job, goal, this, "", "")


async def _run(job: Job, command: str, this: _Round) -> Result:
    name, bench = naming.for_command(command), job.bench
    async with job.journal.transaction() as work:
        if objection := await job.shared.gate.objection_to(work, command):
            return Result(Check(name, "unverified", f"it was not run, since {objection}"))
    try:
        result = await bench.sandbox.run(command)
    except SandboxError as error:
        return unmet(name, f"it could not be run: {one_line(str(error), 200)}")
    this.outputs.append((command, result.output))
    if not (result.exit_code or result.ended_by):
        return met(name)
    ending = f"it passed the {result.ended_by} limit" if result.ended_by else f"its exit status is {result.exit_code}"
    last = one_line(result.output.strip().rpartition("\n")[2].strip("= "), 120)
    advice = await asyncio.to_thread(excerpts.clipped, result.describe(), min(bench.result_tokens // 2, 700))
    return unmet(name, ending + f", after “{last}”" * bool(last), advice, result.output)


async def _examine(job: Job, goal: Goal, this: _Round, answer: str, wanted: Sequence[str]) -> None:
    journal, bench = job.journal, job.bench
    async with journal.database.read() as work:
        presented = await work.transcript.presented(journal.run)
        entries = await work.transcript.everything(journal.run.thread_id)
    is_repair = any(isinstance(effect, Checked) for effect in journal.effects)
    absent = await asyncio.to_thread(_take_files, bench, wanted, presented, this, is_repair)
    absent |= {path: unmet(naming.for_file(path), "it is not ready") for path in goal.files if path not in wanted}
    files = [Piece(file.path, found) for file, found in zip(this.files, await inspect(bench, this.files), strict=True)]
    sources = await bench.ledger.sources()

    def in_code() -> None:
        said = Piece(ANSWER, inspect_answer(marks.listed(answer, sources)))
        this.pieces = [*files, said]
        # What the goal names must meet it. Notes beside a report do not make up for the report.
        named = [piece for piece in files if piece.path in goal.files]
        written = [piece for piece in named or files if piece.found.kind != "image"]
        is_owed = len(named) < len(goal.files)
        subjects = written if is_owed or any(piece.is_prose for piece in written) else [*written, said]
        facts = [fact.text for fact in job.bench.consulting.memory.recalled]
        known = evidence.gather("\n".join([job.prompt.system, *facts]), entries, this.outputs)
        borne_out, this.figures = figures.check(this.pieces, known.numbers)
        this.results += [
            *contents.files(goal, files, absent),
            *contents.sections(goal, subjects),
            *contents.charts(goal, subjects, files),
            *citations.check(goal, subjects, this.pieces, sources, known),
            *borne_out,
            *(Result(Check(f"all of {each.name}", "unverified", "only its start was read")) for each in cut),
        ]

    cut = [piece for piece in files if piece.is_prose and piece.found.cut]
    await asyncio.to_thread(in_code)


def _take_files(
    bench: Workbench, wanted: Sequence[str], presented: Sequence[Deliverable], this: _Round, is_repair: bool
) -> dict[str, Result]:
    """Copy the files as they are now. Returns, by path, why any is absent. This blocks."""
    earlier, absent = {file.path: file for file in presented}, {}
    for path in dict.fromkeys([*wanted, *earlier]):
        try:
            this.files.append(snapshot(bench, path))
        except (ToolError, FolderError) as error:
            # At first, a file that was presented and then tidied away is still wanted.
            if path in earlier and not is_repair and isinstance(error, FolderError):
                this.files.append(earlier[path])
                continue
            this.withdrawn.append(path)
            absent[path] = unmet(naming.for_file(path), _why_absent(error), str(error))
    return absent


def _why_absent(error: Exception) -> str:
    if isinstance(error, OverLimit):
        return f"it is over this chat's limit of {size(error.limit)}"
    return "it is missing" if isinstance(error, FolderError) else "it is empty"


async def _review(job: Job, goal: Goal, this: _Round) -> list[Result]:
    if not goal.criteria:
        return []
    files = this.pieces[:-1]
    if goal.files and all(piece.found.problem for piece in files):
        return [Result(Check(criterion, "unverified", "there is no file to review")) for criterion in goal.criteria]
    job.watcher.step("Reviewing the work")
    # The answer says what its writer thinks of the files, so it is shown only where they have no text to judge.
    results = await reviewing.judge(job, goal, files if any(piece.found.text for piece in files) else this.pieces)
    digests = " ".join(file.blob.digest for file in this.files) or this.pieces[-1].found.text
    return [replace(result, trace=digests) if result.check.state == "unmet" else result for result in results]


def _standing(this: _Round, new_figures: Sequence[str]) -> str:
    """A reviewer words one fault in many ways, and a command prints its time, so a result's `trace` speaks for it."""
    faults = [(each.check.name, _PASSING.sub("", each.trace or each.check.detail)) for each in this.unmet]
    return hashlib.sha256(repr([faults, new_figures]).encode(errors="replace")).hexdigest()[:16]


async def _record(job: Job, goal: Goal, this: _Round, standing: str, repair: str) -> None:
    """The files and the verdict on them are stored together. Without a `repair` to ask for, it is the last."""
    journal = job.journal
    order = {name: at for at, name in enumerate(goal.requirements)}
    found = sorted((result.check for result in this.results), key=lambda check: order.get(check.name, len(order)))
    checks = tuple(replace(check, name=clip(check.name, 500), detail=one_line(check.detail, 1000)) for check in found)
    ran = tuple(command for command, _ in this.outputs)
    meaning: list[Effect] = [Aside(), Checked(checks, not repair, standing, this.figures, ran)]
    if this.files or this.withdrawn:
        meaning.append(Presented(_other_problems(job, goal), tuple(file.path for file in this.files)))
    async with journal.transaction(forgive=True) as work:
        for path in this.withdrawn:
            await work.transcript.withdraw(journal.run, path)
        for file in this.files:
            await work.transcript.present(journal.run, file)
        await journal.append(work, note(repair or notices.for_record(checks)), meaning)
    job.watcher.goal(goal.objective, checks)


def _other_problems(job: Job, goal: Goal) -> tuple[str, ...]:
    """Of files that could not be presented. The check speaks for the goal's own."""
    last = next((effect for effect in reversed(job.journal.effects) if isinstance(effect, Presented)), Presented())
    names = [f"“{posixpath.basename(path)}”" for path in goal.files]
    return tuple(problem for problem in last.problems if not any(name in problem for name in names))
