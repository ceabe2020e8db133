"""Sub-agents' runs, summaries, a conversation's choice of model, and the record of model calls."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("threads", sa.Column("since_run_id", Id, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("model", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("parent_id", Id, nullable=True))
    op.add_column("runs", sa.Column("parent_step", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("parent_index", sa.Integer(), nullable=True))
    op.create_index("uq_runs_parent_call", "runs", ["parent_id", "parent_step", "parent_index"], unique=True)
    op.add_column("calls", sa.Column("tokens", sa.Integer(), nullable=True))
    op.create_table(
        "prompts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("system", sa.JSON(), nullable=False),
        sa.Column("tools", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_prompts"),
    )
    op.create_table(
        "model_calls",
        sa.Column("id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("summary_id", Id, nullable=True),
        sa.Column("through_id", Id, nullable=False),
        sa.Column("extra", sa.JSON(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.Column("reply_id", Id, nullable=True),
        sa.Column("output", sa.JSON(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("input_tokens", sa.Integer(), nullable=False),
        sa.Column("output_tokens", sa.Integer(), nullable=False),
        sa.Column("cached_tokens", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.Column("estimated", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_model_calls_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_model_calls"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_model_calls_run_id", "model_calls", ["run_id"])
