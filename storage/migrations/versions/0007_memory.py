"""Lasting facts, who reads each conversation, and how far it has been read for facts."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("conversations", sa.Column("readers", sa.JSON()))
    op.add_column("conversations", sa.Column("learn_at", sa.Double()))
    op.add_column("conversations", sa.Column("learned_through", Id, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("learn_failures", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("ix_conversations_learn_at", "conversations", ["learn_at"])
    # These were written to a bot that kept no memory.
    op.execute("UPDATE conversations SET learned_through = (SELECT coalesce(max(id), 0) FROM inbox)")
    texts = ("scope", "text", "key", "kind", "source", "author", "author_name", "place")
    op.create_table(
        "facts",
        sa.Column("id", Id, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("message_id", Id),
        sa.Column("said_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_facts"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_facts_scope_key", "facts", ["scope", "key"])
    op.create_index("ix_facts_author", "facts", ["author"])
    op.create_index("ix_facts_message_id", "facts", ["message_id"])
