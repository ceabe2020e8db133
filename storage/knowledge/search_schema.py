"""The tables that make passages findable. Each row is deleted with its passage."""

from sqlalchemy import (
    ARRAY,
    REAL,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    column,
    table,
)

from storage.schema import Id, metadata

UNDECLARED = ("fulltext", "hnsw_")
"""How the names begin of the tables and indexes that only one kind of database has, which `metadata` leaves out."""

facets = Table(
    "facets",
    metadata,
    Column("passage_id", ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("document_id", Id, nullable=False, index=True),
    Column("first_day", Integer),
    Column("last_day", Integer),
    Column("tags", Text, nullable=False),
    Column("authors", Text, nullable=False),
    Column("names", Text, nullable=False),
)
"""What filters ask about, in rows that are narrow enough to scan."""

vectors = Table(
    "vectors",
    metadata,
    Column("id", Id, primary_key=True),
    Column("passage_id", ForeignKey("passages.id", ondelete="CASCADE"), nullable=False),
    Column("model", Text, nullable=False),
    Column("vector", ARRAY(REAL()).with_variant(LargeBinary(), "sqlite"), nullable=False),
    UniqueConstraint("passage_id", "model"),
    sqlite_autoincrement=True,
)
"""SQLite holds half-precision floats. PostgreSQL holds an array, which pgvector can index if it is there."""

fulltext = table("fulltext", column("rowid", Id), column("terms"), column("length", Integer))
"""`rowid` is the passage's id. Only PostgreSQL has `length`."""
