import asyncio
import secrets

import pytest
from sqlalchemy import make_url, text

from core.knowledge.search import catching_up, indexing
from core.knowledge.search.embedding import NoEmbeddings
from core.knowledge.search.searcher import UNFINISHED
from storage.database import open_database
from storage.scrubbing import scrub
from tests.core.knowledge.search.bank import Bank
from tests.databases import empty_database
from tests.emulators.base import until
from tests.sql import connection


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(catching_up, "BATCH", 2)


async def rows(database_url, home):
    async with connection(database_url, home) as sql:
        return [await sql.scalar(text(f"SELECT count(*) FROM {name}")) for name in ("facets", "fulltext", "vectors")]


async def test_a_server_notices_what_another_process_adds_embeds_and_removes(bank):
    command = bank.another()
    await command.add("first", "lunch")
    await command.catch_up()
    assert await bank.texts("automobile") == ["lunch"]
    assert not await bank.searcher.is_behind()

    await command.add("second", "car")
    assert await bank.searcher.is_behind()
    assert await bank.searcher.missing() == 1
    found = await bank.search("car")
    assert (found.passages[0].origin, found.notice) == ("second", UNFINISHED)

    await command.catch_up()
    assert not await bank.searcher.is_behind()
    assert await bank.texts("automobile") == ["car", "lunch"]
    await command.remove("second")
    assert await bank.texts("automobile") == ["lunch"]

    await command.add("private", "diary", scope="person:slack:U1")
    assert not (await bank.search("lunch")).notice


async def test_a_text_is_embedded_once_and_nothing_outlives_its_passages(bank, server, database_url, tmp_path):
    await bank.add("notes", "kept", "kept", "dropped", "kept")
    assert await bank.catch_up() == 4
    await bank.add("notes", "kept", "zyzzyva")
    assert await bank.catch_up() == 1
    assert server.texts == ["kept", "dropped", "zyzzyva"]
    assert await rows(database_url, tmp_path) == [2, 2, 2]
    await bank.remove("notes")
    assert await rows(database_url, tmp_path) == [0, 0, 0]
    await indexing.compact(bank.database)
    if file := bank.database.file:
        await asyncio.to_thread(scrub, file, rewrite=True)
        assert b"yzzyv" not in (tmp_path / "hartline.db").read_bytes()


async def test_a_change_of_model_that_is_cut_short_loses_nothing_and_mixes_nothing(bank, server):
    await bank.add("notes", "doctor", "lunch", "invoice", "car")
    await bank.catch_up()
    before = bank.another()
    bank.settings["embedding_model"], server.dimensions = "openai/other", 64
    assert await bank.searcher.is_behind()

    server.requests.clear()
    task = asyncio.create_task(bank.catch_up(lambda *_: server.answering.clear()))
    await until(lambda: len(server.requests) == 2)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    server.answering.set()

    assert (await before.searcher.missing(), await bank.searcher.missing()) == (0, 2)
    assert await bank.texts("physician", way="vectors") == ["doctor", "lunch"]
    found = await bank.search("car")
    assert (found.passages[0].content.text, found.notice) == ("car", UNFINISHED)

    progress = []
    assert await bank.another().catch_up(lambda *step: progress.append(step)) == 2
    assert progress == [(2, 2)]
    assert await bank.texts("automobile", limit=1) == ["car"]
    assert await before.searcher.missing() == 4


async def test_two_that_catch_up_at_once_pay_once(bank, server):
    await bank.add("notes", *"abcdefg")
    assert sum(await asyncio.gather(bank.catch_up(), bank.another().catch_up())) == 7
    assert sorted(server.texts) == list("abcdefg")


async def test_a_document_that_is_removed_while_it_is_embedded_leaves_no_vector(bank, server, database_url, tmp_path):
    await bank.add("notes", "car")
    server.answering.clear()
    task = asyncio.create_task(bank.catch_up())
    await until(lambda: server.requests)
    await bank.remove("notes")
    server.answering.set()
    await task
    assert await rows(database_url, tmp_path) == [0, 0, 0]


async def test_a_model_that_changes_under_its_name_is_not_compared_until_its_vectors_are_redone(bank, server):
    await bank.add("notes", "car")
    await bank.catch_up()
    await bank.add("more", "lunch")
    server.dimensions = 64
    assert "should rebuild" in (await bank.search("car")).notice
    with pytest.raises(NoEmbeddings, match=r"gives 64 numbers .* gave 256"):
        await bank.catch_up()
    assert not await bank.searcher.is_behind()
    bank.now += 31
    await bank.searcher.rebuild(vectors=True)
    assert await bank.catch_up() == 2
    assert await bank.texts("automobile", limit=1) == ["car"]


async def test_a_server_notices_vectors_that_another_process_made_afresh(bank, server):
    await bank.add("notes", "car", "lunch", "dinner")
    await bank.catch_up()
    assert await bank.texts("automobile", limit=1) == ["car"]
    server.synonyms, command = {"dinner": "automobile"}, bank.another()
    await command.searcher.rebuild(vectors=True)
    await command.catch_up()
    assert await bank.texts("automobile", limit=1) == ["dinner"]


async def test_the_indexes_are_rebuilt_from_the_database_without_a_model(bank, server, database_url, tmp_path):
    bank = bank.another(few=1, embedding_model="openai/it's 100% :odd")
    await bank.add("notes", "car", "lunch", "doctor")
    await bank.catch_up()
    before, calls = await bank.searcher.statistics(), len(server.requests)
    async with connection(database_url, tmp_path) as sql:
        await sql.execute(text("DELETE FROM fulltext"))
        await sql.execute(text("DELETE FROM facets WHERE passage_id = 1"))
    await bank.searcher.rebuild()
    assert (await bank.searcher.statistics(), len(server.requests)) == (before, calls)
    assert (before.vectors, before.missing) == (3, 0)
    assert await bank.texts("car", way="text") == await bank.texts("automobile", limit=1) == ["car"]


async def test_without_embeddings_full_text_works_and_says_so(bank, server):
    await bank.add("notes", "car", "lunch")
    server.status = 500
    for way in ("hybrid", "vectors"):
        found = await bank.search("car", way=way)
        assert [each.content.text for each in found.passages] == ["car"]
        assert found.notice.startswith("Only full text was searched. The embedding model could not be reached")
    bank.settings["embedding_model"] = "none"
    assert "turned off" in (await bank.search("car")).notice
    assert (await bank.catch_up(), await bank.searcher.is_behind()) == (0, False)


async def test_postgresql_searches_without_the_right_to_enable_pgvector_and_takes_it_up_later(server, tmp_path):
    async with empty_database("postgresql") as url:
        user = f"hartline_test_{secrets.token_hex(6)}"
        async with connection(url, tmp_path) as sql:
            await sql.execute(text(f"CREATE ROLE {user} LOGIN PASSWORD 'plain'"))
            await sql.execute(text(f"GRANT CREATE ON SCHEMA public TO {user}"))
        plain = make_url(url).set(username=user, password="plain").render_as_string(hide_password=False)
        try:
            async with open_database(plain, tmp_path) as database:
                bank = Bank(database, tmp_path, server.settings, few=1)
                await bank.add("notes", "lunch", "car", "doctor")
                await bank.catch_up()
                assert await bank.texts("automobile", limit=1) == ["car"]
                assert "does not have pgvector" in (await bank.searcher.statistics()).index

                async with connection(url, tmp_path) as sql:
                    await sql.execute(text("CREATE EXTENSION vector"))
                bank = bank.another(few=1)
                assert await bank.searcher.is_behind()
                assert await bank.catch_up() == 0
                assert (await bank.searcher.statistics()).index == "pgvector, HNSW"
                assert await bank.texts("automobile", limit=1) == ["car"]
        finally:
            async with connection(url, tmp_path) as sql:
                await sql.execute(text(f"DROP OWNED BY {user}"))
                await sql.execute(text(f"DROP ROLE {user}"))
