"""The tables of the console and the API."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Table, Text

from storage.schema import metadata

web_threads = Table(
    "web_threads",
    metadata,
    Column("id", ForeignKey("threads.id", ondelete="CASCADE"), primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("details", JSON, nullable=False),
    Column("unsent", JSON, nullable=False),
)

web_runs = Table(
    "web_runs",
    metadata,
    Column("thread_id", ForeignKey("web_threads.id", ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("details", JSON, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("use", Text, nullable=False),
    Column("principal", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)
