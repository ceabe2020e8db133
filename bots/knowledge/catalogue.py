"""Listing, removing and counting the bank's documents."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.knowledge import findings
from bots.knowledge.opening import at_the_bank
from bots.policy.office import table, when
from bots.problem import Problem
from bots.scopes import scopes_given
from core.knowledge import adding
from core.knowledge.bank import Bank
from core.web import guard
from core.web.errors import WebError
from core.wording import counted, one_line
from storage.knowledge.records import Document
from storage.records import Json

SHOWN = 10


async def stored(bank: Bank, scopes: Sequence[str] | None) -> list[Document]:
    """Those too whose loading was cut short."""
    async with bank.database.read() as work:
        unfinished = await work.documents.in_state("loading")
        return [*await work.documents.ready(scopes), *(e for e in unfinished if scopes is None or e.scope in scopes)]


def show(words: str, scopes: list[str] | None, *, as_json: bool) -> None:
    given = scopes_given(scopes)

    async def job(bank: Bank, setup: Setup) -> list[Json]:
        found = (each for each in await stored(bank, given) if words.casefold() in _names(each))
        return [{**asdict(each), "added_at": when(each.added_at, setup)} for each in found]

    documents = at_the_bank(job)
    if as_json:
        print(json.dumps(documents, indent=2))
    elif documents:
        print(table([("Id", "Scope", "Format", "Passages", "Added", "Origin"), *map(_row, documents)], "><<><<"))
    else:
        print("No document matches." if words or scopes else "The bank is empty. Try: hartline knowledge add FOLDER")


def _names(document: Document) -> str:
    return f"{document.origin}\n{document.title}".casefold()


def _row(document: Json) -> tuple[str, ...]:
    added = document["added_at"][:10] if document["state"] == "ready" else "unfinished"
    origin = one_line(document["origin"], 300)
    return str(document["id"]), document["scope"], document["format"], f"{document['passages']:,}", added, origin


def remove(sources: Sequence[str], scopes: list[str] | None) -> None:
    given = scopes_given(scopes)

    async def job(bank: Bank, _: Setup) -> list[Document]:
        known, meant = await stored(bank, given), dict[int, Document]()
        for source in sources:
            if not (found := _meant(known, source)):
                raise Problem(
                    f"No document is “{one_line(source)}”, so nothing was removed. See: hartline knowledge list"
                )
            meant |= {each.id: each for each in found}
        await adding.remove(bank.database, list(meant.values()), OPERATOR)
        return list(meant.values())

    removed = at_the_bank(job)
    print(f"Removed {counted(len(removed), 'document')}, with {counted(sum(e.passages for e in removed), 'passage')}:")
    for each in removed[:SHOWN]:
        print(f"  {one_line(each.origin, 300)} ({each.scope})")
    if len(removed) > SHOWN:
        print(f"  and {len(removed) - SHOWN:,} more")


def _meant(known: Sequence[Document], source: str) -> list[Document]:
    forms = {source, path := os.path.realpath(os.path.expanduser(source))}  # noqa: PTH111
    with suppress(WebError):
        forms.add(adding.origin_of(guard.parse(source)) if "://" in source else source)
    named = [each for each in known if each.origin in forms or each.origin.startswith(f"{path.rstrip('/')}/")]
    numbered = [each for each in known if str(each.id) == source]
    if numbered and (named or os.path.lexists(path)):
        raise Problem(
            f"“{source}” is both a document's number and a path. Write ./{source}, or that document's origin."
        )
    return numbered or (named if source else [])


def statistics(*, as_json: bool) -> None:
    figures = at_the_bank(lambda bank, _: findings.figures(bank))
    print(json.dumps(figures, indent=2) if as_json else _text(figures))


def _text(figures: Json) -> str:
    def with_parts(total: int, parts: dict[str, int]) -> str:
        return f"{total:,}" + f" ({one_line(', '.join(f'{k} {v:,}' for k, v in parts.items()), 200)})" * bool(parts)

    search = figures["search"]
    vectors = f"{search['vectors']:,} of {search['model']} ({search['index']})"
    rows = [
        ("Documents", with_parts(figures["documents"], figures["formats"])),
        *[("Unfinished", f"{figures['unfinished']:,}. Add them again to go on.")] * bool(figures["unfinished"]),
        ("Passages", with_parts(figures["passages"], figures["scopes"])),
        ("Full text", search["text_index"]),
        ("Vectors", "None, so search is by full text alone." if search["index"] == "none" else vectors),
        *[("To embed", f"{search['missing']:,}. A server does it, as does `reindex`.")] * bool(search["missing"]),
        ("Graph", f"{figures['entities']:,} entities, {counted(figures['relations'], 'relation')}"),
    ]
    return table(rows, "<<")
