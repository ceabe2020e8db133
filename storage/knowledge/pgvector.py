"""Nearest vectors inside PostgreSQL, where pgvector is there."""

import hashlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Double, String, Text, bindparam, func, literal, select, text, type_coerce
from sqlalchemy.exc import DBAPIError

from storage.knowledge.filters import Reach, among, ids_of
from storage.knowledge.search_schema import vectors
from storage.queries import Queries
from storage.records import StorageUnavailable

OLDEST = (0, 8)
"""The first version that scans on until enough rows have passed a filter."""
MOST_DIMENSIONS = 4000
"""That HNSW takes."""
BUILD_SECONDS = 24 * 3600
_SCAN = {
    "hnsw.ef_search": "600",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.scan_mem_multiplier": "4",
    # The planner then has only the index to give that order.
    "enable_sort": "off",
}


class PgVector(Queries):
    async def is_usable(self) -> bool:
        if self._db.dialect.name != "postgresql":
            return False
        query = "SELECT extversion FROM pg_extension WHERE extname = 'vector' AND to_regtype('halfvec') IS NOT NULL"
        version = await self._db.scalar(text(query))
        return bool(version) and tuple(map(int, version.split(".")[:2])) >= OLDEST

    async def enable(self) -> None:
        """If the server has it, and this user may."""
        if self._db.dialect.name == "postgresql":
            try:
                async with self._db.begin_nested():
                    await self._db.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
            except DBAPIError as error:
                if error.connection_invalidated:
                    raise

    async def is_indexed(self, model: str) -> bool:
        query = text("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(:name)")
        return bool(await self._db.scalar(query, {"name": _index(model)}))

    async def nearest(self, model: str, vector: Sequence[float], reach: Reach, most: int) -> list[int]:
        c = vectors.c
        query = select(c.passage_id).where(c.model == model).limit(most)
        if reach.few is None and await self.is_indexed(model):
            await self._db.execute(select(*(func.set_config(name, value, True) for name, value in _SCAN.items())))
            distance = _distance(vector, f"halfvec({len(vector)})")
            near = query.add_columns(distance).where(reach.has(c.passage_id)).order_by(distance)
            # With fewer, the scan gave up among passages that are out of reach.
            if len(rows := (await self._db.execute(near)).all()) == most:
                return [row[0] for row in sorted(rows, key=lambda row: (row[1], row[0]))]
            await self._db.execute(select(func.set_config("enable_sort", "on", True)))
        query = query.where(among(self._db, c.passage_id, reach.few or await ids_of(self._db, reach.query)))
        return list(await self._db.scalars(query.order_by(_distance(vector, "vector"), c.passage_id)))

    async def stale(self, *, but: str = "") -> list[str]:
        """The indexes of other models, and those whose building was cut short."""
        query = text(
            "SELECT relname FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid"
            " WHERE indrelid = to_regclass('vectors') AND starts_with(relname, 'hnsw_')"
            " AND NOT (indisvalid AND relname = :kept)"
        )
        return list(await self._db.scalars(query, {"kept": _index(but)}))

    async def drop(self, index: str) -> None:
        """This must be all that its unit of work does."""
        await self._alone(f"DROP INDEX CONCURRENTLY IF EXISTS {self._db.dialect.identifier_preparer.quote(index)}")

    async def build(self, model: str, dimensions: int) -> None:
        """Others read and write meanwhile. This must be all that its unit of work does."""
        name = literal(model, String).compile(dialect=self._db.dialect, compile_kwargs={"literal_binds": True})
        await self._alone(
            # The graph is built many times faster in memory. Workers would need it shared, which containers limit.
            "SET maintenance_work_mem = '512MB'; SET max_parallel_maintenance_workers = 0",
            f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {_index(model)} ON vectors"
            f" USING hnsw ((vector::halfvec({dimensions:d})) halfvec_ip_ops) WITH (ef_construction = 200)"
            f" WHERE model = {name}",
            "RESET maintenance_work_mem; RESET max_parallel_maintenance_workers",
            "ANALYZE documents, passages, facets, fulltext, vectors",
        )

    async def _alone(self, *statements: str) -> None:
        """Outside any transaction, since SQLAlchemy begins one only with its own first statement."""
        import asyncpg

        driver: Any = (await self._db.get_raw_connection()).driver_connection
        try:
            for statement in statements:
                await driver.execute(statement, timeout=BUILD_SECONDS)
        except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise StorageUnavailable(str(error)) from error


def _index(model: str) -> str:
    return f"hnsw_{hashlib.sha256(model.encode()).hexdigest()[:16]}"


def _distance(vector: Sequence[float], kind: str) -> ColumnElement[float]:
    given = bindparam("given", str(list(vector)), Text)
    clause = text(f"CAST(vectors.vector AS {kind}) <#> CAST(CAST(:given AS text) AS {kind})").bindparams(given)
    return type_coerce(clause, Double).label("distance")
