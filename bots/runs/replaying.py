"""`hartline runs replay`. It only reads the database and the thread, so a server may be using both."""

import asyncio
import filecmp
import itertools
import posixpath
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bots import logs
from bots.database import open_storage
from bots.problem import Problem
from bots.runs import reading
from bots.runs.results import short
from bots.runs.showing import REMOVED, arguments, fitted
from bots.settings import Configuration
from core.provenance.history import History, Step, history_of
from core.provenance.replaying import Replay, Verdict, equipped, needed_steps
from core.sources.ledger import Ledger
from core.tools.tool import Workbench
from core.wording import one_line
from sandbox.pool import SandboxError, Sandboxes, open_sandboxes
from skills.library import Library
from storage.blobs import Blobs
from storage.database import Database
from storage.records import Json


def replay(name: str, out: Path | None) -> Json:
    config = reading.configuration()
    logs.configure("warning", config.secrets)
    try:
        with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
            return asyncio.run(_replay(config, name, Blobs(Path(folder)), out))
    except* (OSError, SandboxError) as errors:
        raise Problem(f"The replay could not be finished: {errors.exceptions[0]}") from None


def report(result: Json) -> str:
    earlier = [str(run) for run in result["runs"] if run != result["run"]]
    count = len(result["calls"])
    head = f"Run {result['run']}: replayed {count} call{'s' * (count != 1)}"
    lines = [head + f", going back to run {''.join(earlier[:1])}" * bool(earlier) + "."]
    for file in result["files"]:
        lines.append(f"  {file['status']:8} {short(file['path'])}" + f": {file['hint']}" * bool(file["hint"]))
    lines += [f"{call['id']} failed this time: {call['failure']}" for call in result["calls"] if call["failure"]]
    lines += [one_line(note, 1000) for note in result["notes"]]
    lines += [f"Saved {one_line(file['saved'], 1000)}" for file in result["files"] if file["saved"]]
    counts = Counter(file["status"] for file in result["files"])
    tally = ", ".join(f"{number} {status}" for status, number in counts.items())
    ending = "Reproduced" if result["reproduced"] else "Not reproduced" if count else "Nothing could be replayed"
    return "\n".join([*lines, f"{ending}: {tally}."])


async def _replay(config: Configuration, name: str, made: Blobs, out: Path | None) -> Json:
    async with open_storage(config) as database:
        history = await _history(database, name)
        if out:
            await asyncio.to_thread(_make, out)
        library, blobs = Library(config.home), Blobs(config.home / "blobs")
        sandboxes = await _sandboxes(config, library, history)
        try:
            async with sandboxes.scratch() as thread_id:
                ledger = Ledger(database.read, thread_id, sandboxes.folders(thread_id))
                bench = Workbench(thread_id, sandboxes, blobs, 0, ledger, config.settings, library)
                again = Replay(history, await equipped(bench, history.run), made, _announce)
                verdicts = await again.verdicts()
        finally:
            await sandboxes.close()
    statuses = {verdict.status for verdict in verdicts}
    return {
        "run": history.run.id,
        "reproduced": statuses - {"skipped"} == {"same"},
        "runs": sorted({step.run for step in again.steps}),
        "calls": [{"id": step.id, "tool": step.tool, "failure": again.failures.get(step.id)} for step in again.steps],
        "files": [await asyncio.to_thread(_file, verdict, made, out) for verdict in verdicts],
        "notes": [*again.notes, *(REMOVED[part] for part in history.removed)],
    }


async def _history(database: Database, name: str) -> History:
    async with database.read(snapshot=True) as work:
        history = await history_of(work, await reading.named(work, name))
    if history.run.finished_at is None:
        raise Problem(f"Run {history.run.id} has not ended. Replay it when it has.")
    if lost := sorted(history.removed - {"earlier"}, reverse=True):
        raise Problem(f"Run {history.run.id} cannot be replayed. {REMOVED[lost[0]]}")
    if not history.lineages:
        raise Problem(f"Run {history.run.id} delivered no files, so there is nothing to compare.")
    return history


async def _sandboxes(config: Configuration, library: Library, history: History) -> Sandboxes:
    await asyncio.to_thread(library.refresh, config.extensions.disabled_skills)
    sandboxes = await open_sandboxes(
        config.settings, home=config.home, cache=config.cache, skills=library.mount, report=_say
    )
    if not sandboxes.backend and any(step.did.role == "command" for step in needed_steps(history)):
        raise Problem(f"The commands of run {history.run.id} cannot be replayed. {sandboxes.advice}")
    return sandboxes


def _announce(step: Step) -> None:
    _say(fitted(f"  • {step.id} {one_line(step.tool)}  ", arguments(step.arguments)))


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _make(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise Problem(f"Files cannot be saved in {out}: {reason}.") from None


def _file(verdict: Verdict, made: Blobs, out: Path | None) -> Json:
    file, replayed = verdict.file, verdict.replayed
    return {
        "path": file.path,
        "status": verdict.status,
        "hint": verdict.hint,
        "sha256": file.blob.digest,
        "replayed_sha256": replayed and replayed.digest,
        "saved": out and replayed and str(_save(made.path(replayed.digest), file.path, out)),
    }


def _save(source: Path, path: str, out: Path) -> Path:
    """Under a name that overwrites nothing else."""
    wanted = out.absolute() / "".join(each if each.isprintable() else "_" for each in posixpath.basename(path))
    names = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in itertools.count(1))
    target = next(name for name in names if not name.exists() or filecmp.cmp(name, source, shallow=False))
    return Path(shutil.copyfile(source, target))
