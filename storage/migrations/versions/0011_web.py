"""Threads of the console and the API, and who is signed in to the console."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("dismissed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "web_threads",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("unsent", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_web_threads"),
        sa.ForeignKeyConstraint(["id"], ["threads.id"], name="fk_web_threads_id", ondelete="CASCADE"),
    )
    op.create_index("ix_web_threads_owner", "web_threads", ["owner"])
    op.create_table(
        "web_runs",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("thread_id", "key")),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("thread_id", "key", name="pk_web_runs"),
        sa.ForeignKeyConstraint(["thread_id"], ["web_threads.id"], name="fk_web_runs_thread_id", ondelete="CASCADE"),
    )
    op.create_table(
        "sign_ins",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("digest", "use", "principal", "name")),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_sign_ins"),
    )
