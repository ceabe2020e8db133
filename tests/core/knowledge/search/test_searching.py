import random

import pytest

from core.knowledge.readers.chunk import Chunk
from core.knowledge.search import by_words
from core.knowledge.search.searcher import BadFilter, Filters
from storage.knowledge.fulltext import Frequencies, Fts5, TsVectors

WAYS = ("text", "vectors", "hybrid")


async def test_words_and_meaning_each_find_what_the_other_misses_and_what_both_find_comes_first(bank):
    await bank.add("notes", "an automobile", "many invoices", "car invoice", "lunch is served at noon")
    await bank.catch_up()
    assert await bank.texts("car invoice", way="text") == ["car invoice", "many invoices"]
    assert await bank.texts("car invoice", way="vectors", limit=2) == ["car invoice", "an automobile"]
    found = await bank.search("car invoice", limit=3)
    assert [each.content.text for each in found.passages] == ["car invoice", "many invoices", "an automobile"]
    assert not found.notice


async def test_a_rare_word_outweighs_a_repeated_common_one_and_a_short_passage_a_long_one(bank):
    long = "kafka " + "and so on " * 30
    await bank.add("notes", *(f"server server server {n}" for n in range(4)), long, "kafka lags", *"abcdefghij")
    assert await bank.texts("server kafka", way="text", limit=1) == ["kafka lags"]
    assert await bank.texts("kafka", way="text") == ["kafka lags", long]


async def test_text_is_found_however_it_is_written(bank):
    wanted = {
        "ERR_CONN-42": "The proxy logs err_conn-42.",
        "cafe zurich": "Le Café de Zürich",
        "STRASSE": "Die Straße",
        "москва": "МОСКВА",
        "東京": "私は東京に住んでいます",
        "猫": "我的猫很可爱",
        "서울": "서울에서 만나요",
        "किताब": "यह किताब है",
        "deploying": "We deployed on Friday",
        "to be or not to be": "To be, or not to be",
        "v2.10.3": "Fixed in v2.10.3.",
        "runbook": Chunk("Restart it", title="Runbook"),
    }
    await bank.add("notes", "42 err conn", "v2 3 10", "कि ताब", *wanted.values())
    for query, text in wanted.items():
        assert await bank.texts(query, way="text", limit=1) == [getattr(text, "text", text)], query


async def test_any_text_is_a_safe_query_and_a_safe_filter(bank):
    await bank.add("notes", "needle", "x" * 5000 + " \\ ' ſ ǅ ½ ℃ a'b")
    await bank.catch_up()
    odd = [
        '"',
        "'",
        "\\",
        "\0",
        "\ud83d",
        "NEAR(a b)",
        "terms:* ^-",
        "a & !b <-> (",
        "%",
        "'; DROP TABLE x",
        "😀",
        ":a",
    ]
    for text in [*odd, "z" * 100_000, " ".join(f"w{n}" for n in range(20_000))]:
        assert await bank.texts(f"needle {text}", way="text") != [], text[:20]
        await bank.search(text)
    for text in odd[:3] + odd[5:]:
        for name in ("author", "origin", "format"):
            assert await bank.texts("needle", way="text", **{name: text}) == []
    assert await bank.texts("needle", way="text", tags=odd) == await bank.texts(" ") == []


async def test_filters(bank):
    await bank.add(
        "/wiki/Über_uns.md",
        Chunk("plan a", authors=("Émile Zola", "Bo"), date="2023", tags=("Ops", "q1")),
        Chunk("plan b", authors=("Bo",), date="2024-03", tags=("ops",)),
    )
    await bank.add("https://example.org/x", Chunk("plan c", date="2024-03-09", tags=("devops",)), "plan d", title="Map")
    await bank.catch_up()
    for filters, letters in [
        ({"tags": ["#OPS"]}, "ab"),
        ({"tags": ["ops", "q1"]}, "a"),
        ({"author": "emile"}, "a"),
        ({"since": "2023-12-31"}, "abc"),
        ({"since": "2024-03-10"}, "b"),
        ({"until": "2024-03-08"}, "ab"),
        ({"since": "2024", "until": "2024"}, "bc"),
        ({"origin": "über_"}, "ab"),
        ({"origin": "w_ki"}, ""),
        ({"origin": "map"}, "cd"),
        ({"format": "text", "author": "bo", "until": "2023"}, "a"),
        ({"format": "pdf"}, ""),
    ]:
        for way in WAYS[:2]:
            assert "".join(sorted(text[-1] for text in await bank.texts("plan", way=way, **filters))) == letters, (
                filters
            )


@pytest.mark.parametrize("date", ["March", "2024-13", "2024-02-30", "24", "2024-3-9"])
def test_a_date_that_is_none_is_refused(date):
    with pytest.raises(BadFilter, match="`since` must be a date like"):
        Filters(since=date)


async def test_a_small_scope_beside_a_large_one_gets_its_best_hits_and_nothing_else(bank, monkeypatch):
    for index in (Fts5, TsVectors):
        monkeypatch.setattr(index, "affordable", 50)
    bank = bank.another(few=5)
    await bank.add("large", *(f"budget review n{n}" for n in range(1100)), scope="channel:slack:C1")
    await bank.add("small", "the budget for the year ahead", *(f"other {n}" for n in range(9)), scope="person:slack:U1")
    await bank.add("tiny", Chunk("a review of sorts", tags=("x",)), "unrelated")
    await bank.catch_up()
    assert (await bank.searcher.statistics()).index in ("pgvector, HNSW", "Faiss, exact, in memory")
    for way in WAYS:
        found = (await bank.search("budget review", ["person:slack:U1"], way)).passages
        assert found[0].content.text == "the budget for the year ahead"
        assert {each.scope for each in found} == {"person:slack:U1"}
        assert (await bank.texts("budget review", ["team"], way))[0] == "a review of sorts"
        assert await bank.texts("budget review", None, way, tags=["x"]) == ["a review of sorts"]
        assert await bank.texts("budget review n77", None, way, limit=1) == ["budget review n77"]
        assert await bank.texts("budget review", [], way) == []


def test_a_shortlist_takes_rare_terms_alone_and_common_ones_together():
    known = Frequencies(100_000, {"kafka": 40, "team": 20_000, "plan": 10_000, "work": 50_000})
    assert by_words.shortlist(known, 3000) == [("kafka",), ("plan", "team")]
    assert by_words.shortlist(known, 100_000) is None


def test_widening_a_shortlist_ends_with_every_passage():
    chance = random.Random(1)
    for _ in range(300):
        having = {f"t{n}": int(10 ** chance.uniform(0, 5)) for n in range(chance.randint(1, 9))}
        known, budget = Frequencies(chance.choice([0, 50, 100_000]), having), 10
        while (clauses := by_words.shortlist(known, budget)) is not None:
            assert clauses
            assert budget < sum(having.values())
            budget *= 3


async def test_an_empty_bank_calls_no_model(bank, server):
    await bank.add("private", "secret", scope="person:slack:U1")
    found = await bank.search("secret")
    assert (found.passages, found.notice, server.requests) == ([], "", [])
