import asyncio
import hashlib
import io

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from storage.blobs import Blobs, TooLarge
from storage.database import open_database
from storage.knowledge.search_schema import UNDECLARED
from storage.records import StorageUnavailable
from storage.schema import metadata
from tests.sql import connection

pytestmark = pytest.mark.unmigrated


async def test_the_migrations_build_the_schema_that_the_code_uses(database, database_url, tmp_path):
    declared = {"include_name": lambda name, *_: not (name or "").startswith(UNDECLARED)}
    async with connection(database_url, tmp_path) as sql:
        context = await sql.run_sync(lambda sync: MigrationContext.configure(sync, opts=declared))
        assert await sql.run_sync(lambda _: compare_metadata(context, metadata)) == []


async def test_two_that_start_on_an_empty_database_both_open_it(database_url, tmp_path):
    async def start(key):
        async with open_database(database_url, tmp_path) as database, database.write() as work:
            await work.notes.set("chat", key, "here")

    await asyncio.gather(start("a"), start("b"))
    async with open_database(database_url, tmp_path) as database, database.read() as work:
        assert [await work.notes.get("chat", key) for key in "ab"] == ["here", "here"]


async def test_data_from_a_newer_release_is_refused(database, database_url, tmp_path):
    async with connection(database_url, tmp_path) as sql:
        await sql.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StorageUnavailable, match="newer Hartline"):
        async with open_database(database_url, tmp_path):
            pass


@pytest.mark.parametrize(
    "url", ["mysql://u:hunter22@db/x", "hunter22", "postgresql://u:hunter22@db:port/x", "sqlite://"]
)
async def test_an_unusable_url_is_explained_without_its_password(tmp_path, url):
    with pytest.raises(StorageUnavailable, match="URL must") as raised:
        async with open_database(url, tmp_path):
            pass
    assert "hunter22" not in str(raised.value)


async def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "hartline.db").write_bytes(content := b"not a database" * 100)
    with pytest.raises(StorageUnavailable, match="not a database"):
        async with open_database(None, tmp_path):
            pass
    assert (tmp_path / "hartline.db").read_bytes() == content


def test_a_blob_is_named_by_its_content_and_one_too_large_leaves_nothing(tmp_path):
    blobs = Blobs(tmp_path)
    blob = blobs.put(io.BytesIO(b"12345"), limit=5)
    assert (blob.digest, blob.size) == (hashlib.sha256(b"12345").hexdigest(), 5)
    with pytest.raises(TooLarge):
        blobs.put(io.BytesIO(b"123456"), limit=5)
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"12345"]


async def test_a_database_that_belongs_to_another_program_is_explained(database_url, tmp_path):
    async with connection(database_url, tmp_path) as sql:
        await sql.execute(text("CREATE TABLE threads (title TEXT)"))
    with pytest.raises(StorageUnavailable, match="already exists"):
        async with open_database(database_url, tmp_path):
            pass


async def test_an_urgent_write_does_not_wait_for_a_long_queue(tmp_path):
    order = []

    async def write(name, **options):
        async with database.write(**options):
            order.append(name)

    async with open_database(None, tmp_path) as database:
        await asyncio.gather(*(write("step") for _ in range(20)), write("message", urgent=True))
    assert order.index("message") == 1
