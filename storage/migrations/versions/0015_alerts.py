"""The threads that webhooks have begun, and the subjects that they are about."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _headline(table: str) -> tuple[sa.Column[int], sa.ForeignKeyConstraint]:
    key = sa.ForeignKeyConstraint(["headline_id"], ["outbox.id"], f"fk_{table}_headline_id", ondelete="CASCADE")
    return sa.Column("headline_id", _ID, nullable=False, autoincrement=False), key


def upgrade() -> None:
    op.create_table(
        "alert_threads",
        *_headline("alert_threads"),
        sa.Column("webhook", sa.Text(), nullable=False),
        sa.Column("is_storm", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("opened_at", "active_at", "counted_since")),
        sa.Column("posts", sa.Integer(), nullable=False),
        sa.Column("tally_id", _ID),
        sa.PrimaryKeyConstraint("headline_id", name="pk_alert_threads"),
    )
    op.create_index("ix_alert_threads_webhook_active_at", "alert_threads", ["webhook", "active_at"])
    op.create_table(
        "alerts",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("webhook", "subject", "title", "state", "digest")),
        *_headline("alerts"),
        sa.Column("events", sa.Integer(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("webhook", "subject", name="pk_alerts"),
    )
    op.create_index("ix_alerts_headline_id", "alerts", ["headline_id"])
