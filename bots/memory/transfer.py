"""Facts as a file: our own export, DeerFlow's memory.json, or a list that someone has typed."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.memory.editing import stored
from bots.memory.facts import VERSION, described, kind_of
from bots.platforms import is_id
from bots.policy.office import at_the_database
from bots.problem import Problem
from bots.scopes import FORMS, scope_given
from core.memory import keeping
from core.memory.keeping import NotKept
from core.wording import cleaned, counted, one_line, size
from storage.database import Database
from storage.memory import NewFact, Source

MOST_BYTES = 20 * 2**20
_MARKER = re.compile(r"(?:[-*+•]|\d{1,4}[.)])(?:\s+|$)")
_NO_FACT = re.compile(r"#{1,6}\s.*|[-=*_ ]*")
_SOURCES: tuple[Source, ...] = ("told", "learned", "operator")


class _Entry(BaseModel):
    content: str
    category: str | None = None
    scope: str | None = None
    source: str | None = None
    created_at: datetime | None = Field(None, alias="createdAt")
    author: str | None = None
    author_name: str | None = Field(None, alias="authorName")
    channel: str | None = None


def export(file: Path | None, scopes: list[str] | None) -> None:
    facts = stored(scopes)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    whole = {"version": VERSION, "lastUpdated": now, "facts": list(map(described, facts))}
    if not file:
        print(json.dumps(whole, indent=2))
        return
    try:
        # It may hold what people said in private.
        with open(file, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as target:
            json.dump(whole, target, indent=2, ensure_ascii=False)
    except OSError as error:
        raise Problem(f"{file} cannot be written: {error.strerror}.") from None
    print(f"Wrote {counted(len(facts), 'fact')} to {file}.")


def import_(file: Path, scope: str | None) -> None:
    scope, text = scope and scope_given(scope), _text(file)
    is_json = file.suffix.lower() == ".json" or text.lstrip().startswith("{")
    if not is_json and file.suffix.lower() not in ("", ".txt", ".md", ".markdown"):
        raise Problem(f"{file} should be JSON, or a .txt or .md file with a fact on each line.")
    entries = list(_entries(file, text) if is_json else _lines(file, text))
    if not entries:
        raise Problem(f"{file} holds no facts.")

    async def job(database: Database, _: Setup) -> int:
        added = 0
        async with database.write() as work:
            for where, entry in entries:
                try:
                    fact, said_at = _drafted(entry, scope), _seconds(entry.created_at)
                    added += (await keeping.keep(work, fact, OPERATOR, said_at=said_at, may_evict=False)).is_new
                except (NotKept, Problem) as refusal:
                    raise Problem(f"Nothing was imported. {where}: {refusal}") from None
        return added

    added = at_the_database(job)
    known = f" {len(entries) - added:,} had been there already." * (added < len(entries))
    print(f"Imported {counted(added, 'fact')}.{known}")


def _text(file: Path) -> str:
    try:
        if file.stat().st_size > MOST_BYTES:
            raise Problem(f"{file} is larger than the limit of {size(MOST_BYTES)}.")
        if "\0" not in (text := file.read_text("utf-8-sig")):
            return text
    except UnicodeDecodeError:
        pass
    except OSError as error:
        raise Problem(f"{file} cannot be read: {error.strerror}.") from None
    raise Problem(f"{file} is not UTF-8 text. Save it again as UTF-8.")


def _entries(file: Path, text: str) -> Iterator[tuple[str, _Entry]]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Problem(f"{file} is not valid JSON: {one_line(str(error))}.") from None
    if not isinstance(items := whole.get("facts") if isinstance(whole, dict) else whole, list):
        raise Problem(f'{file} should hold a list under "facts", as `hartline memory export` writes.')
    for number, item in enumerate(items, 1):
        where = f"{file}, fact {number}"
        try:
            yield where, _Entry.model_validate({"content": item} if isinstance(item, str) else item)
        except ValidationError as error:
            fault = error.errors()[0]
            raise Problem(
                f"Nothing was imported. {where}: {' '.join([*map(str, fault['loc']), fault['msg']])}."
            ) from None


def _lines(file: Path, text: str) -> Iterator[tuple[str, _Entry]]:
    """An indented line that starts no item goes on from the one before."""
    found: list[tuple[int, str]] = []
    has_items = False
    for number, line in enumerate(map(cleaned, text.split("\n")), 1):
        if _NO_FACT.fullmatch(words := line.strip()):
            continue
        if marker := _MARKER.match(words):
            has_items = True
            found.append((number, words[marker.end() :]))
        elif has_items and line[0].isspace():
            found[-1] = found[-1][0], f"{found[-1][1]} {words}"
        else:
            found.append((number, words))
    return ((f"{file}, line {number}", _Entry.model_validate({"content": words})) for number, words in found)


def _drafted(entry: _Entry, scope: str | None) -> NewFact:
    """There is no default scope, since a file may hold anyone's private facts."""
    if not (scope := scope_given(entry.scope) if entry.scope else scope):
        raise Problem(f"It names no scope. Say who may know it with --scope: {FORMS}.")
    source: Source = next((each for each in _SOURCES if each == entry.source), "imported")
    fact = keeping.drafted(scope, entry.content, kind_of(entry.category or ""), source)
    if not (entry.author and (entry.author == OPERATOR or is_id(entry.author))):
        return fact
    name, place = one_line(entry.author_name or "", 80), one_line(entry.channel or "", 80)
    return replace(fact, author=entry.author, author_name=name, place=place)


def _seconds(moment: datetime | None) -> float | None:
    return min(moment.replace(tzinfo=moment.tzinfo or UTC), datetime.now(UTC)).timestamp() if moment else None
