"""The tables of access, approvals, spending and the audit log."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from storage.schema import Id, metadata

grants = Table(
    "grants",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("granted_by", Text, nullable=False),
    Column("granted_at", Double, nullable=False),
)


pairings = Table(
    "pairings",
    metadata,
    Column("principal", Text, primary_key=True),
    Column("code", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False),
    Column("expires_at", Double, nullable=False),
)


approvals = Table(
    "approvals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("subject", Text, nullable=False, index=True),
    Column("details", JSON, nullable=False),
    Column("people", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("decided_by", Text, nullable=False, server_default=""),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Index(None, "state", "expires_at"),
    sqlite_autoincrement=True,
)


allowances = Table(
    "allowances",
    metadata,
    Column("id", Id, primary_key=True),
    Column("place", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("approver", Text, nullable=False),
    Column("granted_by", Text, nullable=False),
    Column("granted_at", Double, nullable=False),
    UniqueConstraint("place", "subject"),
    sqlite_autoincrement=True,
)


# These three outlive the runs that they name, so they have no foreign keys.
spending = Table(
    "spending",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", Id, nullable=False),
    Column("caller_id", Id, nullable=False),
    Column("principal", Text, nullable=False),
    Column("place", Text, nullable=False),
    Column("schedule_id", Id),
    Column("model", Text, nullable=False),
    Column("purpose", Text, nullable=False),
    Column("day", Text, nullable=False, index=True),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Double),
    # The run's while the call is in flight. The reservation counts only as long as the run still has that fence.
    Column("fence", Integer),
    Column("held_tokens", BigInteger, nullable=False),
    Column("held_cost", Double, nullable=False),
    Index(None, "run_id", "fence"),
    sqlite_autoincrement=True,
)


tallies = Table(
    "tallies",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Double, nullable=False),
    Column("raised_tokens", BigInteger, nullable=False, server_default="0"),
    Column("raised_cost", Double, nullable=False, server_default="0"),
    Column("warned", Boolean, nullable=False, server_default=false()),
)


audit = Table(
    "audit",
    metadata,
    Column("id", Id, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("actor", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("place", Text, nullable=False),
    Column("run_id", Id, index=True),
    Column("detail", JSON, nullable=False),
    sqlite_autoincrement=True,
)
