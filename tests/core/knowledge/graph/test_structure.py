import pytest

from core.knowledge import loading
from core.knowledge.graph import names
from core.knowledge.graph.walking import UnknownName, neighbours, paths
from core.knowledge.readers.chunk import Chunk
from tests.core.knowledge.graph.asking import around, between, count, stating
from tests.core.knowledge.shelf import shelve


@pytest.mark.parametrize(
    "ways",
    [
        ("José García", "jose  garcia", "JOSE\u0301 GARCI\u0301A", "@jose.garcia", "Ｊｏｓｅ Garcia"),
        ("The Łódź Office", "lodz-office", "#lodz_office"),
        ("PostgreSQL", "Postgre SQL", "PostgreSQL™"),
        ("Straße", "STRASSE"),
    ],
)
def test_a_name_is_the_same_however_it_is_written(ways):
    assert len({names.key_of(each) for each in ways}) == 1


def test_names_that_differ_in_a_mark_that_matters_stay_apart():
    apart = ["C", "C++", "C#", "1.5", "15", "-15", "15%", "$15", "€15", "कल", "काल", "かき", "かぎ", "🙂", "The"]
    assert len({names.key_of(each) for each in apart} - {""}) == len(apart)


async def test_authors_replies_tags_and_statements_become_relations_that_go_with_their_document(database):
    talk = Chunk("Hello.", title="general", authors=("Zoë", "Bo"), replies=(("Bo", "Zoë"), ("Bo", "bo")), tags=("ops",))
    await shelve(database, "chat.zip", talk, talk)
    await shelve(database, "findings", stating("zoe", "leads", "Falcon"))
    assert await around(database, "ZOE") == [
        "zoe → leads → Falcon",
        "Bo → replied to → Zoë",
        "Zoë → wrote in → general",
    ]
    assert await around(database, "#ops") == ["general → is tagged → ops"]
    assert await count(database) == (5, 6)

    async with database.write() as work:
        await work.documents.drop((await work.documents.at("team", "chat.zip", "ready")).id)
    assert await count(database) == (2, 1)
    await loading.clear(database)
    assert await around(database, "Zoë") == ["zoe → leads → Falcon"]


LINKS = [
    # From, as written, to, and the address of the passage there.
    ("/a/one.md", "https://www.example.org/guide/?utm_source=x#top", "http://example.org/guide", ""),
    ("/b/one.md", "https://example.org/post/7", "/exports/posts.csv", "https://example.org/post/7"),
    ("/c/deep/one.md", "../set%20up.md#first", "/c/set up.md", ""),
    ("/d/one.md", "specs/plan.pdf", "/d/specs/plan.pdf", ""),
    ("/e/one.md", "guide/", "/e/guide/README.md", ""),
    ("/f/one.md", "Café Rules", "/f/elsewhere/cafe rules.md", ""),
    ("/g/one.md", "Target 6", "/g/by-its-title.md", ""),
    ("/h/one.md", "[[tools/Node.js#Versions|node]]", "/vault/tools/Node.js.md", ""),
    ("https://example.org/docs/one", "../faq", "https://example.org/faq", ""),
    ("/i/one.md", "café.md", "/i/cafe\u0301.md", ""),
    ("/j/one.md", "C%23.md#top", "/j/C#.md", ""),
    ("/k/src/one.md", "/manual/deploy.md", "/k/manual/deploy.md", ""),
    ("/l/one.md", "/NOTES.md", "/l/NOTES.md", ""),
]


@pytest.mark.parametrize("order", [1, -1])
async def test_a_link_joins_two_documents_whichever_came_first(database, order):
    for at, (origin, written, target, address) in enumerate(LINKS):
        both = [(origin, Chunk("See.", links=(written,)), "Source"), (target, Chunk("It.", address=address), "Target")]
        for where, chunk, title in both[::order]:
            await shelve(database, where, chunk, title=f"{title} {at}")
    for at, (_, _, target, _) in enumerate(LINKS):
        assert await around(database, target) == [f"Source {at} → links to → Target {at}"]
    assert await count(database) == (2 * len(LINKS), len(LINKS))


async def test_a_link_means_the_note_beside_it_and_follows_a_replacement(database):
    await shelve(database, "/other/Plan.md", "Theirs.", title="Their plan")
    await shelve(database, "/other/setup.md", "Theirs.", title="Their setup")
    await shelve(database, "/ours/Plan.md", "Ours.", title="Our plan")
    links = ("Plan", "setup.md", "#top", "mailto:a@example.org")
    await shelve(database, "/ours/home.md", Chunk("See.", links=links), title="Home")
    assert await around(database, "home.md") == ["Home → links to → Our plan", "Home → links to → setup.md"]
    assert await around(database, "Their plan") == []
    await shelve(database, "/ours/Plan.md", "Changed.", title="New plan")
    assert await around(database, "New plan") == ["Home → links to → New plan"]


async def test_the_folders_in_a_link_count(database):
    for origin in ("/v/a/Runbook.md", "/v/ops/Runbook.md", "/other/docs/deploy.md", "/v/docs/deploy.md"):
        await shelve(database, origin, "It.", title=f"At {origin}")
    links = ("[[Ops/runbook]]", "[[gone/Runbook]]", "/docs/deploy.md")
    await shelve(database, "/v/docs/deep/home.md", Chunk("See.", links=links), title="Home")

    assert {each.removeprefix("Home → links to → ") for each in await around(database, "home.md")} == {
        "At /v/ops/Runbook.md",
        "gone/Runbook",
        "At /v/docs/deploy.md",
    }
    assert await around(database, "/other/docs/deploy.md") == []


async def test_any_text_can_be_a_name(database):
    long = "".join(chr(0x4E00 + at * 7 % 9000) for at in range(5000))
    odd = ("a\0b\ud800", "100%_'; --", long, "...", "")
    await shelve(database, "odd", Chunk("Odd.", authors=odd, links=(*odd, f"https://[{long}", f"./{long}\0")))
    assert await around(database, "100%_'; --") == ["odd → links to → 100%_'; --", "100%_'; -- → wrote in → odd"]
    assert len(await around(database, long)) == 2
    for name in ("", "%", "\0", "x\udcff"):
        with pytest.raises(UnknownName):
            await around(database, name)


async def test_neighbours_and_paths(database):
    chain = [("Ada Byron", "leads", "Core"), ("Core", "owns", "Falcon"), ("Heron", "calls", "Falcon")]
    chain += [("Ada Byron", "founded", "Edge"), ("Edge", "funds", "Falcon"), ("Moss", "grows on", "Stone")]
    await shelve(database, "facts", *(stating(*each) for each in chain), stating("CORE", "owns", "falcon"))
    leads, owns, calls, founded, funds, _ = (" → ".join(each) for each in chain)

    assert await around(database, "heron", depth=2) == [calls, owns, funds]
    assert await between(database, "ada byron", "Heron") == [[leads, owns, calls], [founded, funds, calls]]
    assert await between(database, "Heron", "Ada Byron", limit=1) == [[calls, owns, leads]]
    assert await between(database, "Ada Byron", "Heron", hops=2) == await between(database, "Core", "Moss") == []
    async with database.read() as work:
        found = await neighbours(work, ["team"], "Falcon", limit=1)
        (relation,) = found.relations
        source = (await work.documents.passages([relation.passage_id], None))[relation.passage_id]
        assert (source.content.text, relation.times, found.is_cut) == ("Core owns Falcon.", 2, True)
        assert (await paths(work, None, "Core", "core")).paths == [()]
    for written, near in (("Flacon", ["Falcon"]), ("byron", ["Ada Byron", "Heron"]), ("Zzz", [])):
        with pytest.raises(UnknownName) as unknown:
            await around(database, written)
        assert [each.title() for each in unknown.value.near] == near
