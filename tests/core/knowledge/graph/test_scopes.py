"""To an audience, the graph is exactly what it would be if other scopes had no documents."""

import random
from dataclasses import replace

import pytest

from core.knowledge.graph import expansion, mining, walking
from core.knowledge.readers.chunk import Chunk
from storage.database import open_database
from tests.core.knowledge.graph.asking import exported, reads_well
from tests.core.knowledge.graph.conftest import Reader
from tests.core.knowledge.shelf import shelve
from tests.databases import empty_database

SCOPES = ["team", "channel:slack:C1", "person:slack:U1", "person:slack:U2"]
NAMES = ["Ada", "Adam", "Zoë", "Falcon", "Falco", "Heron", "Kestrel", "Vault", "Oulu", "Imre"]
ORIGINS = [f"/{folder}/{name}.md" for folder in "ab" for name in NAMES[3:8]] + ["https://example.org/1"]


def documents(dice):
    """The scopes share names, titles, paths and whole passages, and each spells the names in its own way."""
    for scope, origin in dice.sample([(scope, origin) for scope in SCOPES for origin in ORIGINS], 16):
        spelt = [str, str.upper, str.lower, str.swapcase][SCOPES.index(scope)]
        own = [spelt(each) for each in NAMES[SCOPES.index(scope) :]] + [f"Falcon{SCOPES.index(scope)}"]
        links = [*own, *(f"..{each}" for each in ORIGINS[:-1]), *(f"https://example.org/{at}" for at in range(3))]
        title = dice.choice(own)
        chunks = [
            Chunk(
                dice.choice(["Oulu hosts Imre.", "{} knows {}.".format(*dice.sample(own, 2))]),
                title=dice.choice(["", title]),
                authors=tuple(dice.sample(own, dice.randrange(2))),
                tags=tuple(dice.sample(own, dice.randrange(2))),
                address=dice.choice(["", "", "https://example.org/2"]),
                links=tuple(dice.sample(links, dice.randrange(3))),
                replies=(tuple(dice.sample(own, 2)),) * dice.randrange(2),
                statements=((dice.choice(own), "uses", dice.choice(own)),) * dice.randrange(2),
            )
            for _ in range(dice.randint(1, 2))
        ]
        yield scope, origin, title, chunks


async def fill(database, model, shelved):
    """Half is read by the model. The rest comes after, and gets only what carries over."""
    reader = Reader(database, model)
    for is_read in (True, False):
        for at, (scope, origin, title, chunks) in shelved:
            if is_read == at % 2:
                await shelve(database, origin, *chunks, scope=scope, title=title)
        for scope in SCOPES * is_read:
            await mining.mine(database, reader.model, reader.paying, [scope])


async def view(database, scopes, seed):
    """All that the audience can learn, with each passage's id replaced by its place among theirs."""
    dice, seen = random.Random(seed), {"export": await exported(database, scopes)}
    async with database.read() as work:
        passages = [each for _, each in sorted((await work.documents.passages(range(100), scopes)).items())]
        place = [each.id for each in passages].index

        def plain(relations):
            return [
                replace(each, passage_id=place(each.passage_id), target=each.target and place(each.target.passage_id))
                for each in relations
            ]

        seen["count"] = await work.graph.count(scopes)
        for name in [*dice.sample(NAMES, 3), dice.choice(ORIGINS), *(f"Falcon{at}" for at in range(4))]:
            other, hits = dice.choice(NAMES), dice.sample(passages, min(2, len(passages)))
            reached = await expansion.expand(work, scopes, f"Who knows {name}?", hits, 5)
            seen["expand", name] = [(place(each.passage.id), plain(each.via)) for each in reached]
            try:
                near = await walking.neighbours(work, scopes, name, depth=2, limit=12)
                seen["neighbours", name] = plain(near.relations), near.is_cut
                found = await walking.paths(work, scopes, name, other)
                seen["paths", name] = [plain(each) for each in found.paths], found.is_cut
            except walking.UnknownName as unknown:
                seen["unknown", name] = str(unknown)
    return seen


@pytest.mark.parametrize("seed", range(2))
async def test_other_scopes_leave_no_trace(database, database_url, model, tmp_path, monkeypatch, seed):
    # So low that hidden relations would make hubs, and crowd out others, if they were counted.
    monkeypatch.setattr(expansion, "HUB", {"statement": 6, "link": 3, "label": 3})
    model.script, dice = reads_well, random.Random(seed)
    everything, audience = list(enumerate(documents(dice))), dice.sample(SCOPES, 2)
    await fill(database, model, everything)
    (home := tmp_path / "alone").mkdir()
    async with empty_database("postgresql" if database_url else "sqlite") as url, open_database(url, home) as alone:
        await fill(alone, model, [each for each in everything if each[1][0] in audience])
        expected = await view(alone, None, seed)

    assert await view(database, audience, seed) == expected
    assert {key[0] for key, value in expected.items() if value} >= {"expand", "neighbours", "paths", "unknown"}
    async with database.read() as work:
        assert await work.graph.count([]) == (0, 0) < expected["count"] < await work.graph.count(None)
