"""The tables of documents and passages. Whatever else is made from a passage is deleted with it."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Index, Integer, Table, Text, UniqueConstraint, text

from storage.schema import Id, metadata

_kept = text("state != 'dropped'")

documents = Table(
    "documents",
    metadata,
    Column("id", Id, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("format", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("passages", Integer, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("added_at", Double, nullable=False),
    Index("uq_documents_kept", "scope", "origin", "state", unique=True, sqlite_where=_kept, postgresql_where=_kept),
    Index(None, "state", "scope", "origin"),
    sqlite_autoincrement=True,
)

passages = Table(
    "passages",
    metadata,
    Column("id", Id, primary_key=True),
    Column("document_id", ForeignKey("documents.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("digest", Text, nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("heading", Text, nullable=False),
    Column("page", Integer),
    Column("authors", JSON, nullable=False),
    Column("date", Text, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("address", Text, nullable=False),
    Column("text", Text, nullable=False),
    UniqueConstraint("document_id", "position"),
    sqlite_autoincrement=True,
)
