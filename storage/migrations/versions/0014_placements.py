"""Which replica has each thread's sandbox."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "placements",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("thread_id", "owner", "host")),
        sa.Column("port", sa.Integer()),
        sa.Column("takes_runs", sa.Boolean(), nullable=False),
        sa.Column("lease_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("thread_id", name="pk_placements"),
    )
