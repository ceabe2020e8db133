"""The graph's tables. An entity has no row of its own, so nothing of it outlasts or outreaches its relations."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Table, Text

from storage.schema import Id, metadata

relations = Table(
    "relations",
    metadata,
    Column("id", Id, primary_key=True),
    Column("passage_id", ForeignKey("passages.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("document_id", Id, nullable=False),
    Column("basis", Text, nullable=False),
    Column("is_mined", Boolean, nullable=False),
    Column("subject_key", Text, nullable=False),
    Column("subject_name", Text, nullable=False),
    Column("subject_kind", Text, nullable=False),
    Column("predicate", Text, nullable=False),
    Column("object_key", Text, nullable=False),
    Column("object_name", Text, nullable=False),
    Column("object_kind", Text, nullable=False),
    Column("nearby_key", Text),
    # With the document, so that relations which may not be seen are passed over without reading their rows.
    Index(None, "subject_key", "basis", "id", "document_id"),
    Index(None, "object_key", "basis", "id", "document_id"),
)

handles = Table(
    "handles",
    metadata,
    Column("id", Id, primary_key=True),
    Column("passage_id", ForeignKey("passages.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("document_id", Id, nullable=False),
    Column("key", Text, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("entity_key", Text, nullable=False),
    Column("entity_name", Text, nullable=False),
    Index(None, "key", "rank", "id"),
    Index(None, "entity_key", "rank", "id"),
)

mined_passages = Table(
    "mined_passages",
    metadata,
    Column("passage_id", ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True),
)
