"""`hartline erase`. It only needs the database and the data folder, so a server may be using both."""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from adapters.terminal.adapter import OPERATOR
from bots import asking, settings
from bots.database import database_of, open_storage
from bots.home import server_lock
from bots.platforms import PLATFORMS
from bots.problem import Problem
from core.gateway.leases import is_held
from core.policy.erasure import Eraser, Outcome, Survey, survey
from core.wording import counted, one_line
from storage.anonymising import Person
from storage.records import Json
from storage.snapshots import snapshots_of

MOST_SHARED = 20
BEYOND_REACH = "Out of Hartline's reach: the chat's own copy, the model provider's, backups and logs."


def erase(written: str, *, yes: bool, as_json: bool) -> int:
    person, config = _person(written), settings.load()
    _check_home(config)
    found, outcome = asyncio.run(_survey(config, person)), None
    try:
        if not (yes or found.is_empty):
            print(_preview(config, person, found), file=sys.stderr if as_json else sys.stdout, flush=True)
            _confirm(person)
        found, outcome = asyncio.run(_erase(config, person))
    finally:
        if as_json:
            print(json.dumps(_described(config, person, found, outcome), indent=2))
    if not as_json:
        print(_report(config, person, found, outcome, in_full=yes))
    return int(bool(outcome.problems))


def _person(written: str) -> Person:
    platform, _, name = written.partition(":")
    if not any(each.name == platform and each.id_pattern.fullmatch(name) for each in PLATFORMS):
        raise Problem(f"{one_line(written, 60)!r} should be a platform and a person's id, like slack:U012.")
    return Person(platform, name)


def _check_home(config: settings.Configuration) -> None:
    if not config.home.is_dir():
        raise Problem(f"There is no data folder at {config.home}, so nothing has run there. Check HARTLINE_HOME.")
    # Stored files that this database does not name would be taken for leftovers.
    if any(is_held(lock) for lock in config.home.glob("server*.lock") if lock != server_lock(config)):
        raise Problem(f"The server on {config.home} uses another database. Give this its HARTLINE_DATABASE_URL.")


async def _survey(config: settings.Configuration, person: Person) -> Survey:
    async with open_storage(config) as database:
        async with database.read() as work:
            if await work.erasure.is_channel(person):
                raise Problem(f"{person.principal} is a channel. Name a person.")
        return await survey(database, person)


async def _erase(config: settings.Configuration, person: Person) -> tuple[Survey, Outcome]:
    async with open_storage(config) as database:
        found = await survey(database, person)
        return found, await Eraser(database, config.home, person, OPERATOR).erase(found)


def _confirm(person: Person) -> None:
    if not asking.can_ask():
        raise Problem("Nothing was erased, since there is no terminal to ask on. To erase, add --yes.")
    if not asking.agrees(f"\nErase {person.principal}? This cannot be undone."):
        raise Problem("Nothing was erased.")


def _preview(config: settings.Configuration, person: Person, found: Survey) -> str:
    return "\n".join(
        [f"This would erase, of {person.principal}:", *_contents(found), *_cautions(config, person, found)]
    )


def _report(config: settings.Configuration, person: Person, found: Survey, outcome: Outcome, *, in_full: bool) -> str:
    if found.is_empty:
        lines = [f"There is nothing of {person.principal} to erase.", *_snapshots(config)]
        lines += [f"Removed {counted(outcome.files, 'file')} that an earlier deletion had left."] * bool(outcome.files)
    elif in_full:
        lines = [f"Erased, of {person.principal}:", *_contents(found), *_cautions(config, person, found)]
    else:
        lines = [f"Erased {person.principal}."]
    if outcome.problems:
        lines += ["", *outcome.problems, "Run this again to finish. A server also tries every hour."]
    return "\n".join(lines)


def _contents(found: Survey) -> Iterator[str]:
    records = found.records
    stopped = f" ({found.unfinished:,} unfinished, and so stopped)" * bool(found.unfinished)
    items = [
        (found.messages, counted(found.messages, "message")),
        (found.threads, f"{counted(len(found.threads), 'thread')}, with all transcripts, traces and files"),
        (found.runs, counted(found.runs, "run") + stopped),
        (found.schedules, f"{counted(len(found.schedules), 'schedule')}, with history and files"),
        (found.facts, f"{counted(found.facts, 'fact')} in memory, theirs or told by them"),
        (found.documents, f"{counted(found.documents, 'private document')} in the knowledge bank"),
        (records.approvals, counted(records.approvals, "approval")),
        (records.pairing, "their request to be let in"),
        (records.role not in (None, "revoked"), f"their role, {records.role}"),
        (records.spending, f"their id in {counted(records.spending, 'record')} of spending; the amounts stay"),
        (records.audit, f"their id and details in {counted(records.audit, 'record')} of the audit log"),
        (found.is_named_elsewhere, "their id wherever it says who decided, granted or spent"),
    ]
    yield from (f"  {text}" for is_there, text in items if is_there)
    if found.shared:
        yield (
            f"\nOther people wrote in {len(found.shared):,} of those threads. Summaries and files mix everyone's words,"
            "\nso such a thread goes whole, with the others' messages and files, and the bot starts afresh there:"
        )
    for each in found.shared[:MOST_SHARED]:
        thread = f", thread {each.address.thread}" * bool(each.address.thread)
        yield "  " + one_line(f"{each.address.place}{thread}, with {', '.join(each.others)}", 200)
    if (more := len(found.shared) - MOST_SHARED) > 0:
        yield f"  and {more:,} more, which --json lists"


def _cautions(config: settings.Configuration, person: Person, found: Survey) -> list[str]:
    return ["", *_notes(config, person, found), BEYOND_REACH]


def _notes(config: settings.Configuration, person: Person, found: Survey) -> Iterator[str]:
    if found.records.role == "revoked":
        yield "Their role stays revoked, under their id, so that they cannot come back in."
    if found.records.role == "guest":
        yield "Without their role guest, a list that names their channel or server can make them a member."
    if person.principal in config.admins or person.id in config.allowed.get(person.platform, ()):
        yield "The settings still name them, in an allow-list or as an admin."
    for row in found.schedules:
        if row.name:
            yield f"Take the schedule `{row.name}` out of config.yaml, or it will be made again."
    yield from _snapshots(config)


def _snapshots(config: settings.Configuration) -> Iterator[str]:
    if file := database_of(config).file:
        for snapshot in snapshots_of(Path(file)):
            yield f"{snapshot} is a copy of the database from before an upgrade, and may hold their data. Delete it."


def _described(config: settings.Configuration, person: Person, found: Survey, outcome: Outcome | None) -> Json:
    records = found.records
    return {
        "person": person.principal,
        "erased": outcome is not None and not found.is_empty,
        "messages": found.messages,
        "threads": len(found.threads),
        "runs": found.runs,
        "unfinished": found.unfinished,
        "schedules": len(found.schedules),
        "facts": found.facts,
        "documents": found.documents,
        "approvals": records.approvals,
        "pairing": records.pairing,
        "role": records.role,
        "spending": records.spending,
        "audit": records.audit,
        "shared": [{**each.address._asdict(), "others": each.others} for each in found.shared],
        "files": outcome.files if outcome else None,
        "notes": list(_notes(config, person, found)),
        "problems": outcome.problems if outcome else [],
    }
