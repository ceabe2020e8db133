"""The tables. Times are seconds since the epoch. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only in a column declared INTEGER.
Id = BigInteger().with_variant(Integer(), "sqlite")

threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("since_run_id", Id, nullable=False, server_default="0"),
    Column("is_private", Boolean, nullable=False, server_default=false()),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", Id, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("thread_id", ForeignKey("threads.id", ondelete="SET NULL"), index=True),
    Column("active_at", Double),
    Column("history_owed", Boolean, nullable=False, server_default=false()),
    Column("aside", Boolean, nullable=False, server_default=false()),
    Column("model", Text),
    Column("readers", JSON(none_as_null=True)),
    # When it was last written in, until it has been read for facts.
    Column("learn_at", Double, index=True),
    Column("learned_through", Id, nullable=False, server_default="0"),
    Column("learn_failures", Integer, nullable=False, server_default="0"),
    UniqueConstraint("platform", "account", "channel", "thread"),
    Index(None, "platform", "account", "active_at"),
)

links = Table(
    "links",
    metadata,
    Column("message_id", Text, primary_key=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
)

_active = text("state IN ('queued', 'running')")

runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("thread_id", ForeignKey("threads.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False, index=True),
    Column("principal", Text, nullable=False),
    Column("reply_to", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("owner", Text),
    Column("lease_until", Double),
    Column("fence", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, default=0),
    Column("worked", Double, nullable=False, default=0),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("parent_id", Id),
    Column("parent_step", Integer),
    Column("parent_index", Integer),
    Index("uq_runs_parent_call", "parent_id", "parent_step", "parent_index", unique=True),
    Index("uq_runs_active_thread", "thread_id", unique=True, sqlite_where=_active, postgresql_where=_active),
    sqlite_autoincrement=True,
)

inbox = Table(
    "inbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False),
    Column("principal", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("run_id", ForeignKey("runs.id", ondelete="SET NULL"), index=True),
    Column("payload", JSON, nullable=False),
    Column("sent_at", Double, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("not_before", Double, nullable=False, server_default="0"),
    Column("source", Text, index=True),
    Column("from_bot", Boolean, nullable=False, server_default=false()),
    Column("people", JSON(none_as_null=True)),
    UniqueConstraint("platform", "account", "key"),
    Index(None, "state", "conversation_id"),
    Index(None, "conversation_id", "principal"),
    Index(None, "principal", "state", "received_at"),
    sqlite_autoincrement=True,
)

transcript = Table(
    "transcript",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("step", Integer, nullable=False),
    Column("message", JSON, nullable=False),
    Column("effects", JSON, nullable=False, server_default="[]"),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

calls = Table(
    "calls",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("index", Integer, primary_key=True),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("result_id", ForeignKey("transcript.id", ondelete="CASCADE"), index=True),
    Column("tokens", Integer),
)

prompts = Table(
    "prompts",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("system", JSON, nullable=False),
    Column("tools", JSON, nullable=False),
)

model_calls = Table(
    "model_calls",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("step", Integer, nullable=False),
    Column("purpose", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("prompt", Text, nullable=False),
    Column("summary_id", Id),
    Column("through_id", Id, nullable=False),
    Column("extra", JSON, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("reply_id", Id),
    Column("output", JSON(none_as_null=True)),
    Column("error", Text),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cached_tokens", Integer, nullable=False),
    Column("cost", Double),
    Column("estimated", Boolean, nullable=False),
    sqlite_autoincrement=True,
)

blobs = Table(
    "blobs",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
)

deliverables = Table(
    "deliverables",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    Column("path", Text, nullable=False),
    Column("digest", ForeignKey("blobs.digest"), nullable=False),
    UniqueConstraint("run_id", "path"),
)

sources = Table(
    "sources",
    metadata,
    Column("thread_id", ForeignKey("threads.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("details", JSON, nullable=False),
    Column("read_at", Double, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    Column("id", Id, primary_key=True),
    Column("thread_id", ForeignKey("threads.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("subject", Text, nullable=False),
    Column("predicate", Text, nullable=False),
    Column("object", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("noted_at", Double, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False),
    Column("run_id", ForeignKey("runs.id", ondelete="SET NULL"), index=True),
    Column("kind", Text, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("revision", Integer, nullable=False, default=0),
    Column("reply_to", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("owner", Text),
    Column("lease_until", Double),
    Column("fence", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("doubts", Integer, nullable=False, default=0),
    Column("not_before", Double, nullable=False, default=0),
    Column("unsure", Boolean, nullable=False, default=False),
    Column("repeat", Boolean, nullable=False, default=False),
    Column("plain", Boolean, nullable=False, default=False),
    Column("message_id", Text),
    Column("streaming", Boolean, nullable=False, server_default=false()),
    Column("sent_at", Double),
    Column("error", Text),
    Column("created_at", Double, nullable=False),
    Column("fallback_id", Id),
    Column("approval_id", Id, index=True),
    Column("dismissed", Boolean, nullable=False, server_default=false()),
    Index(None, "state", "conversation_id"),
    Index(None, "conversation_id", "kind"),
    sqlite_autoincrement=True,
)

schedules = Table(
    "schedules",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, unique=True),
    Column("owner", Text, nullable=False, index=True),
    Column("origin_id", ForeignKey("conversations.id")),
    Column("platform", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("place", Text, nullable=False),
    # As text, so that one that is damaged can still be selected along with the rest.
    Column("terms", Text, nullable=False),
    Column("carried", Text, nullable=False, server_default="{}"),
    Column("state", Text, nullable=False),
    Column("reason", Text, nullable=False, server_default=""),
    Column("next_at", Double, index=True),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("created_at", Double, nullable=False),
    Index(None, "platform", "channel"),
    sqlite_autoincrement=True,
)

_open = text("closed_at IS NULL")

firings = Table(
    "firings",
    metadata,
    Column("id", Id, primary_key=True),
    Column("schedule_id", ForeignKey("schedules.id"), nullable=False),
    Column("due", Double, nullable=False),
    Column("until", Double, nullable=False),
    Column("times", Integer, nullable=False),
    Column("asked_by", Text, nullable=False),
    Column("conversation_id", ForeignKey("conversations.id"), index=True),
    Column("run_id", ForeignKey("runs.id", ondelete="SET NULL"), index=True),
    Column("outcome", Text),
    Column("detail", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("closed_at", Double),
    UniqueConstraint("schedule_id", "due"),
    Index("uq_firings_open", "schedule_id", unique=True, sqlite_where=_open, postgresql_where=_open),
    sqlite_autoincrement=True,
)

notes = Table(
    "notes",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)


facts = Table(
    "facts",
    metadata,
    Column("id", Id, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("author", Text, nullable=False, index=True),
    Column("author_name", Text, nullable=False),
    Column("place", Text, nullable=False),
    Column("message_id", Id, index=True),
    Column("said_at", Double, nullable=False),
    Index(None, "scope", "key"),
    sqlite_autoincrement=True,
)
