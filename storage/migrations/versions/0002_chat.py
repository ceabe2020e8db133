"""Tools' effects, threads where people talk among themselves, messages that wait for more, and streams."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("transcript", sa.Column("effects", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("conversations", sa.Column("aside", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("conversations", sa.Column("history_owed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("inbox", sa.Column("source", sa.Text(), nullable=True))
    op.create_index("ix_inbox_source", "inbox", ["source"])
    op.add_column("inbox", sa.Column("not_before", sa.Double(), nullable=False, server_default="0"))
    op.add_column("inbox", sa.Column("from_bot", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("ix_inbox_conversation_id_principal", "inbox", ["conversation_id", "principal"])
    op.add_column("outbox", sa.Column("streaming", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("outbox", sa.Column("sent_at", sa.Double(), nullable=True))
    op.create_index("ix_outbox_conversation_id_kind", "outbox", ["conversation_id", "kind"])
