"""Showing and exporting the graph. These only read, so a server may be using the database."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from bots.current import Setup
from bots.knowledge.findings import described_relation, with_sources
from bots.policy.office import at_the_database
from bots.problem import Problem
from bots.scopes import scopes_given
from core.knowledge.graph import graphml, walking
from core.wording import counted, one_line
from storage.database import Database, Work
from storage.knowledge.graph_records import Relation
from storage.knowledge.records import Passage, Scopes

LINE = 1200


def neighbours(name: str, scope: list[str] | None, *, depth: int, limit: int, as_json: bool) -> None:
    async def show(work: Work, scopes: Scopes) -> str:
        found = await walking.neighbours(work, scopes, name, depth=depth, limit=limit)
        sourced = await with_sources(work, scopes, found.relations)
        if as_json:
            return json.dumps(
                {"relations": [described_relation(*each) for each in sourced], "cut": found.is_cut}, indent=2
            )
        lines = [_shown(*each) for each in sourced] or [f"“{one_line(name)}” has no relations."]
        return "\n".join(lines + ["There are more. Raise --limit to see them."] * found.is_cut)

    _print(show, scope)


def path(one: str, other: str, scope: list[str] | None, *, hops: int, limit: int, as_json: bool) -> None:
    async def show(work: Work, scopes: Scopes) -> str:
        found = await walking.paths(work, scopes, one, other, hops=hops, limit=limit)
        paths = [await with_sources(work, scopes, each) for each in found.paths]
        if as_json:
            described = [[described_relation(*step) for step in each] for each in paths]
            return json.dumps({"paths": described, "cut": found.is_cut}, indent=2)
        parts = ["\n".join(_shown(*step) for step in each) or "Those are the same entity." for each in paths]
        parts = parts or [f"No path of up to {counted(hops, 'relation')} was found."]
        return "\n\n".join(parts + ["Some entities on the way have too many relations to follow all."] * found.is_cut)

    _print(show, scope)


def export(file: Path, scope: list[str] | None, *, as_json: bool) -> None:
    async def write(work: Work, scopes: Scopes) -> str:
        try:
            # So that a failure leaves an earlier export as it was.
            with TemporaryDirectory(dir=file.parent, prefix=".hartline-") as folder:
                with (draft := Path(folder, "graph")).open("w", encoding="utf-8") as out:
                    entities, relations = await graphml.export(work, scopes, out.write)
                draft.replace(file)
        except OSError as error:
            raise Problem(f"{one_line(str(file), LINE)} cannot be written: {error.strerror}.") from None
        if as_json:
            return json.dumps({"file": str(file), "entities": entities, "relations": relations}, indent=2)
        what = f"{counted(entities, 'entity', 'entities')} and {counted(relations, 'relation')}"
        return f"Wrote {what} to {one_line(str(file), LINE)}."

    if file.is_symlink() or (file.exists() and not file.is_file()):
        raise Problem(f"{one_line(str(file), LINE)} is not a plain file. Name one that may be made or replaced.")
    _print(write, scope)


def _print(show: Callable[[Work, Scopes], Awaitable[str]], scope: list[str] | None) -> None:
    scopes = scopes_given(scope)

    async def job(database: Database, _: Setup) -> str:
        async with database.read(snapshot=True) as work:
            return await show(work, scopes)

    try:
        print(at_the_database(job))
    except walking.UnknownName as unknown:
        raise Problem(str(unknown)) from None


def _shown(relation: Relation, passage: Passage) -> str:
    content, more = passage.content, relation.times - 1
    source = ", ".join(filter(None, [passage.origin, f"page {content.page}" if content.page else "", content.heading]))
    source += f" ({passage.scope})" + f", and {counted(more, 'more passage')}" * bool(more)
    return f"{one_line(str(relation), LINE)}\n    {one_line(source, LINE)}"
