"""The knowledge bank's documents and passages."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "documents",
        sa.Column("id", Id, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("scope", "origin", "title", "format", "digest")),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("passages", sa.Integer(), nullable=False),
        sa.Column("added_by", sa.Text(), nullable=False),
        sa.Column("added_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_documents"),
        sqlite_autoincrement=True,
    )
    kept, identity = sa.text("state != 'dropped'"), ["scope", "origin", "state"]
    op.create_index("uq_documents_kept", "documents", identity, unique=True, sqlite_where=kept, postgresql_where=kept)
    op.create_index("ix_documents_state_scope_origin", "documents", ["state", "scope", "origin"])
    op.create_table(
        "passages",
        sa.Column("id", Id, nullable=False),
        sa.Column("document_id", Id, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("digest", "title", "heading")),
        sa.Column("page", sa.Integer()),
        sa.Column("authors", sa.JSON(), nullable=False),
        sa.Column("date", sa.Text(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["document_id"], ["documents.id"], name="fk_passages_document_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_passages"),
        sa.UniqueConstraint("document_id", "position", name="uq_passages_document_id_position"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_passages_digest", "passages", ["digest"])
