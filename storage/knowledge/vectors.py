"""Each passage's vector, by model. These rows are the truth, and any index is made from them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, LargeBinary, Select, delete, func, select

from storage.knowledge.documents import PASSAGES, passage_of, visible
from storage.knowledge.filters import among, ids_of
from storage.knowledge.records import Passage, Scopes
from storage.knowledge.schema import documents, passages
from storage.knowledge.search_schema import vectors
from storage.queries import Queries

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Matrix = NDArray[np.float32]


class Vectors(Queries):
    async def add(self, model: str, ids: Sequence[int], matrix: "Matrix") -> None:
        """A row of the matrix for each passage. One that has gone, or has a vector by now, is passed over."""
        kept = set(await self._db.scalars(_held(select(passages.c.id).where(passages.c.id.in_(ids)))))
        is_packed = self._db.dialect.name == "sqlite"
        rows = [
            {"passage_id": each, "model": model, "vector": row.astype("<f2").tobytes() if is_packed else row.tolist()}
            for each, row in zip(ids, matrix, strict=True)
            if each in kept
        ]
        if rows:
            await self._db.execute(self._insert(vectors).on_conflict_do_nothing(), rows)

    async def inherit(self, some: Sequence[Passage]) -> set[tuple[int, str]]:
        """Give them the vectors that other passages with the same text have. Returns each passage and model served."""
        c = vectors.c
        sources = select(passages.c.digest, func.min(c.id).label("id")).join_from(passages, vectors)
        sources = sources.where(passages.c.digest.in_({each.digest for each in some}))
        source = sources.group_by(passages.c.digest, c.model).subquery()
        copies = select(passages.c.id, c.model, c.vector).join_from(
            passages, source, source.c.digest == passages.c.digest
        )
        copies = copies.join(vectors, c.id == source.c.id).where(passages.c.id.in_([each.id for each in some]))
        query = self._insert(vectors).from_select(["passage_id", "model", "vector"], _held(copies))
        rows = await self._db.execute(query.on_conflict_do_nothing().returning(c.passage_id, c.model))
        return {(row.passage_id, row.model) for row in rows}

    async def lacking(self, model: str, after: int, most: int) -> list[Passage]:
        """The next passages of ready documents that have no vector of that model."""
        # Written so that it walks the passages in order, and does not gather and sort them for each batch.
        owner = documents.alias()
        state = select(owner.c.state).where(owner.c.id == passages.c.document_id).scalar_subquery()
        some = select(passages.c.id).where(passages.c.id > after, _lacks(model, after), state == "ready")
        ids = list(await self._db.scalars(some.order_by(passages.c.id).limit(most)))
        rows = await self._db.execute(PASSAGES.where(passages.c.id.in_(ids)).order_by(passages.c.id))
        return [passage_of(row) for row in rows]

    async def count_lacking(self, model: str, scopes: Scopes = None, most: int | None = None) -> int:
        some = select(passages.c.id).join(documents).where(visible(scopes), _lacks(model)).limit(most)
        return await self._db.scalar(select(func.count()).select_from(some.subquery())) or 0

    async def count(self, model: str) -> int:
        return await self._db.scalar(select(func.count()).where(vectors.c.model == model)) or 0

    async def ids(self, model: str) -> list[int]:
        """Of the passages that have one."""
        return await ids_of(self._db, select(vectors.c.passage_id).where(vectors.c.model == model))

    async def dimensions(self, model: str) -> int | None:
        size = (
            func.length(vectors.c.vector) // 2
            if self._db.dialect.name == "sqlite"
            else func.cardinality(vectors.c.vector)
        )
        found: int | None = await self._db.scalar(select(size).where(vectors.c.model == model).limit(1))
        return found

    async def read(self, model: str, ids: Sequence[int]) -> tuple[list[int], "Matrix"]:
        """Those of the passages that have one, and a row for each."""
        import numpy as np

        is_packed = self._db.dialect.name == "sqlite"
        raw = vectors.c.vector if is_packed else func.array_send(vectors.c.vector, type_=LargeBinary)
        query = select(vectors.c.passage_id, raw).where(vectors.c.model == model)
        if not (rows := (await self._db.execute(query.where(among(self._db, vectors.c.passage_id, ids)))).all()):
            return [], np.empty((0, 0), np.float32)
        matrix = np.frombuffer(b"".join(row[1] for row in rows), "<f2" if is_packed else ">f4").reshape(len(rows), -1)
        # PostgreSQL sends five words about the array, and a length before each number.
        return [row[0] for row in rows], (matrix if is_packed else matrix[:, 6::2]).astype(np.float32)

    async def discard(self, most: int, *, but: str = "") -> bool:
        """Delete up to that many that are not of that model. False once none is left."""
        some = select(vectors.c.id).where(vectors.c.model != but).limit(most)
        return (await self._db.execute(delete(vectors).where(vectors.c.id.in_(some)))).rowcount == most


def _lacks(model: str, after: int = 0) -> ColumnElement[bool]:
    c = vectors.c
    return ~select(c.passage_id).where(c.passage_id == passages.c.id, c.model == model, c.passage_id > after).exists()


def _held(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Its passages cannot be deleted until the transaction ends. Those that are being deleted are left out."""
    return query.with_for_update(read=True, key_share=True, skip_locked=True, of=passages)
