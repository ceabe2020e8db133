"""Schedules and their firings, and a second place for a notice that cannot be delivered."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("outbox", sa.Column("fallback_id", Id))
    op.create_table(
        "schedules",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("origin_id", Id),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("carried", sa.Text(), nullable=False, server_default="{}"),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False, server_default=""),
        sa.Column("next_at", sa.Double()),
        sa.Column("failures", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["origin_id"], ["conversations.id"], name="fk_schedules_origin_id"),
        sa.PrimaryKeyConstraint("id", name="pk_schedules"),
        sa.UniqueConstraint("name", name="uq_schedules_name"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_schedules_owner", "schedules", ["owner"])
    op.create_index("ix_schedules_next_at", "schedules", ["next_at"])
    op.create_index("ix_schedules_platform_channel", "schedules", ["platform", "channel"])
    op.create_table(
        "firings",
        sa.Column("id", Id, nullable=False),
        sa.Column("schedule_id", Id, nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("times", sa.Integer(), nullable=False),
        sa.Column("asked_by", sa.Text(), nullable=False),
        sa.Column("conversation_id", Id),
        sa.Column("run_id", Id),
        sa.Column("outcome", sa.Text()),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("closed_at", sa.Double()),
        sa.ForeignKeyConstraint(["schedule_id"], ["schedules.id"], name="fk_firings_schedule_id"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="fk_firings_conversation_id"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_firings_run_id", ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name="pk_firings"),
        sa.UniqueConstraint("schedule_id", "due", name="uq_firings_schedule_id_due"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_firings_conversation_id", "firings", ["conversation_id"])
    op.create_index("ix_firings_run_id", "firings", ["run_id"])
    is_open = sa.text("closed_at IS NULL")
    op.create_index(
        "uq_firings_open", "firings", ["schedule_id"], unique=True, sqlite_where=is_open, postgresql_where=is_open
    )
