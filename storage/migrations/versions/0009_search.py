"""The knowledge bank's indexes. pgvector is taken up later, if it is there, so this needs no extension."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

FULL_TEXT = {
    "sqlite": [
        "CREATE VIRTUAL TABLE fulltext USING fts5(terms, tokenize = \"ascii tokenchars '_'\")",
        "CREATE VIRTUAL TABLE fulltext_terms USING fts5vocab(fulltext, row)",
        "CREATE TRIGGER fulltext_follows AFTER DELETE ON passages BEGIN DELETE FROM fulltext WHERE rowid = old.id; END",
    ],
    "postgresql": [
        # Ranking reads `terms`, so it stays in its row, uncompressed.
        "CREATE TABLE fulltext (rowid bigint PRIMARY KEY REFERENCES passages ON DELETE CASCADE,"
        " length integer NOT NULL, terms tsvector NOT NULL) WITH (toast_tuple_target = 8160)",
        # Every search reads the whole pending list.
        "CREATE INDEX fulltext_terms ON fulltext USING gin (terms) WITH (gin_pending_list_limit = 512)",
    ],
}


def _of_passage(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], name=f"fk_{table}_passage_id", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "facets",
        sa.Column("passage_id", Id, nullable=False, autoincrement=False),
        sa.Column("document_id", Id, nullable=False),
        *(sa.Column(name, sa.Integer()) for name in ("first_day", "last_day")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("tags", "authors", "names")),
        _of_passage("facets"),
        sa.PrimaryKeyConstraint("passage_id", name="pk_facets"),
    )
    op.create_index("ix_facets_document_id", "facets", ["document_id"])
    op.create_table(
        "vectors",
        sa.Column("id", Id, nullable=False),
        sa.Column("passage_id", Id, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("vector", sa.ARRAY(sa.REAL()).with_variant(sa.LargeBinary(), "sqlite"), nullable=False),
        _of_passage("vectors"),
        sa.PrimaryKeyConstraint("id", name="pk_vectors"),
        sa.UniqueConstraint("passage_id", "model", name="uq_vectors_passage_id_model"),
        sqlite_autoincrement=True,
    )
    for statement in FULL_TEXT[op.get_bind().dialect.name]:
        op.execute(statement)
