"""Ranking passages by BM25, with each database's own full-text index.

Terms come ready-made, so that both databases know the same ones. They hold no ASCII but letters, digits and `_`.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    Double,
    Text,
    bindparam,
    cast,
    column,
    delete,
    desc,
    func,
    insert,
    literal_column,
    select,
    table,
    text,
    type_coerce,
)
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

from storage.knowledge.filters import Reach, among
from storage.knowledge.search_schema import facets, fulltext
from storage.queries import Queries

K1, B = 1.2, 0.75
"""BM25's usual parameters, which FTS5 has built in."""

Clauses = Sequence[Sequence[str]]
"""A passage matches if it has every term of any one."""


@dataclass(frozen=True)
class Frequencies:
    total: int
    """Of passages."""
    having: Mapping[str, int]
    """How many passages have each term. One that none has is left out."""
    mean_length: float = 0


class FullText(Queries, ABC):
    name: str
    affordable: int
    """About how many passages it ranks in 20 ms."""

    @abstractmethod
    async def add(self, terms: Mapping[int, Sequence[str]]) -> None:
        """By passage."""

    async def remove(self, ids: Sequence[int]) -> None:
        await self._db.execute(delete(fulltext).where(fulltext.c.rowid.in_(ids)))

    async def sample(self, total: int) -> Frequencies:
        """Estimates for the terms that take too long to count at each search."""
        return Frequencies(total, {})

    @abstractmethod
    async def count(self, terms: Sequence[str]) -> dict[str, int]:
        """How many passages have each. One that none has is left out."""

    @abstractmethod
    async def best(self, known: Frequencies, shortlist: Clauses | None, reach: Reach, most: int) -> list[int]:
        """Of the passages that have any of the terms, or only of those that match the shortlist."""

    async def compact(self, *, is_first: bool) -> bool:
        """One short step of rewriting the index without what was deleted. False once there is no more to do."""
        return False


class Fts5(FullText):
    name = "FTS5"
    affordable = 8000

    async def add(self, terms: Mapping[int, Sequence[str]]) -> None:
        rows = [{"rowid": passage_id, "terms": " ".join(each)} for passage_id, each in terms.items()]
        await self._db.execute(insert(fulltext), rows)

    async def count(self, terms: Sequence[str]) -> dict[str, int]:
        known = table("fulltext_terms", column("term"), column("doc"))
        rows = await self._db.execute(select(known).where(known.c.term.in_(terms)))
        return {row.term: row.doc for row in rows}

    async def best(self, known: Frequencies, shortlist: Clauses | None, reach: Reach, most: int) -> list[int]:
        # Given a plain rowid, FTS5 would start the search afresh for each one.
        found: ColumnElement[int] = literal_column("+fulltext.rowid")
        query = select(fulltext.c.rowid).where(fulltext.c.terms.match(self._any([[term] for term in known.having])))
        if shortlist:
            other = fulltext.alias()
            query = query.where(found.in_(select(other.c.rowid).where(other.c.terms.match(self._any(shortlist)))))
        query = query.where(reach.has(found) if reach.few is None else among(self._db, found, reach.few))
        return list(await self._db.scalars(query.order_by(text("bm25(fulltext)"), fulltext.c.rowid).limit(most)))

    @staticmethod
    def _any(clauses: Clauses) -> str:
        return " OR ".join("(" + " AND ".join(f'"{term}"' for term in clause) + ")" for clause in clauses)

    async def compact(self, *, is_first: bool) -> bool:
        changes = select(func.total_changes())
        before = (await self._db.execute(changes)).scalar_one()
        merge = text("INSERT INTO fulltext (fulltext, rank) VALUES ('merge', :pages)")
        await self._db.execute(merge, {"pages": -500 if is_first else 500})
        return bool((await self._db.execute(changes)).scalar_one() - before >= 2)


class TsVectors(FullText):
    """ts_rank does not weigh a term by its rarity, so BM25 is worked out from the tsvector."""

    name = "PostgreSQL's tsvector and GIN"
    affordable = 2000
    _SAMPLE = 5000
    _TRUSTED = 12
    """A term that the sample has so often is not counted, which would mean visiting each passage that has it."""

    async def add(self, terms: Mapping[int, Sequence[str]]) -> None:
        def written(some: Sequence[str]) -> str:
            counts = Counter(some).items()
            return " ".join(f"'{term}':{','.join(map(str, range(1, min(count, 255) + 1)))}" for term, count in counts)

        rows = [{"rowid": key, "length": len(each), "written": written(each)} for key, each in terms.items()]
        await self._db.execute(insert(fulltext).values(terms=cast(bindparam("written", type_=Text), TSVECTOR)), rows)

    async def sample(self, total: int) -> Frequencies:
        some = f"fulltext TABLESAMPLE BERNOULLI ({100 * min(1, self._SAMPLE / max(total, 1)):f}) REPEATABLE (0)"
        size, length = (await self._db.execute(text(f"SELECT count(*), avg(length) FROM {some}"))).one()
        having = {}
        if size > self._SAMPLE / 5:
            query = text("SELECT word, ndoc FROM ts_stat(:rows) WHERE ndoc >= :trusted")
            rows = await self._db.execute(query, {"rows": f"SELECT strip(terms) FROM {some}", "trusted": self._TRUSTED})
            having = {word: round(count / size * total) or 1 for word, count in rows}
        return Frequencies(total, having, float(length or 1))

    async def count(self, terms: Sequence[str]) -> dict[str, int]:
        query = text(
            "SELECT term, (SELECT count(*) FROM fulltext WHERE terms @@ CAST(quote_literal(term) AS tsquery))"
            " FROM unnest(CAST(:terms AS text[])) AS term"
        )
        return {term: count for term, count in await self._db.execute(query, {"terms": list(terms)}) if count}

    async def best(self, known: Frequencies, shortlist: Clauses | None, reach: Reach, most: int) -> list[int]:
        weights = [max(math.log((max(known.total - n, 0) + 0.5) / (n + 0.5)), 1e-6) for n in known.having.values()]
        # Marking the wanted terms and filtering by the mark spares unnesting all the others.
        score = text(
            "(SELECT sum((CAST(:weights AS float8[]))[array_position(CAST(:terms AS text[]), lexeme)]"
            " * cardinality(positions) / (cardinality(positions) + :base + :slope * fulltext.length))"
            " FROM unnest(ts_filter(setweight(fulltext.terms, 'A', CAST(:terms AS text[])), '{a}')))"
        ).bindparams(weights=weights, terms=list(known.having), base=K1 * (1 - B), slope=K1 * B / known.mean_length)
        query = select(fulltext.c.rowid, type_coerce(score, Double).label("score"))
        query = query.where(self._matches(fulltext.c.terms, shortlist or [[term] for term in known.having]))
        if reach.few is not None:
            query = query.where(among(self._db, fulltext.c.rowid, reach.few))
        elif reach.is_narrow:
            query = query.where(reach.has(fulltext.c.rowid))
        # With OFFSET the planner leaves each part as it is written, so only the best are checked for reach.
        ranked = query.order_by(desc("score"), fulltext.c.rowid).offset(0).subquery()
        is_in_reach = reach.query.where(facets.c.passage_id == ranked.c.rowid).offset(0).exists()
        best = select(ranked.c.rowid).where(is_in_reach).order_by(ranked.c.score.desc(), ranked.c.rowid)
        return list(await self._db.scalars(best.limit(most)))

    @staticmethod
    def _matches(terms: ColumnElement[object], clauses: Clauses) -> ColumnElement[bool]:
        written = " | ".join(" & ".join(f"'{term}'" for term in clause) for clause in clauses)
        return terms.bool_op("@@")(cast(bindparam(None, written, Text), TSQUERY))
