"""The knowledge bank's graph."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _of_a_passage(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], name=f"fk_{table}_passage_id", ondelete="CASCADE")


def upgrade() -> None:
    ends = [f"{end}_{part}" for end in ("subject", "object") for part in ("key", "name", "kind")]
    op.create_table(
        "relations",
        *(sa.Column(name, Id, nullable=False) for name in ("id", "passage_id", "document_id")),
        sa.Column("is_mined", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("basis", "predicate", *ends)),
        sa.Column("nearby_key", sa.Text()),
        _of_a_passage("relations"),
        sa.PrimaryKeyConstraint("id", name="pk_relations"),
    )
    op.create_table(
        "handles",
        *(sa.Column(name, Id, nullable=False) for name in ("id", "passage_id", "document_id")),
        sa.Column("rank", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("key", "entity_key", "entity_name")),
        _of_a_passage("handles"),
        sa.PrimaryKeyConstraint("id", name="pk_handles"),
    )
    op.create_table(
        "mined_passages",
        sa.Column("passage_id", Id, nullable=False),
        _of_a_passage("mined_passages"),
        sa.PrimaryKeyConstraint("passage_id", name="pk_mined_passages"),
    )
    for table, *columns in (
        ("relations", "passage_id"),
        ("relations", "subject_key", "basis", "id", "document_id"),
        ("relations", "object_key", "basis", "id", "document_id"),
        ("handles", "passage_id"),
        ("handles", "key", "rank", "id"),
        ("handles", "entity_key", "rank", "id"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)
