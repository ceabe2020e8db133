"""The first schema. pgvector is taken up later, if it is there, so this needs no extension."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0100"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
VECTOR: Any = sa.ARRAY(sa.REAL()).with_variant(sa.LargeBinary(), "sqlite")
FULL_TEXT = {
    "sqlite": [
        "CREATE VIRTUAL TABLE fulltext USING fts5(terms, tokenize = \"ascii tokenchars '_'\")",
        "CREATE VIRTUAL TABLE fulltext_terms USING fts5vocab(fulltext, row)",
        "CREATE TRIGGER fulltext_follows AFTER DELETE ON passages BEGIN DELETE FROM fulltext WHERE rowid = old.id; END",
    ],
    "postgresql": [
        # Ranking reads `terms`, so it stays in its row, uncompressed.
        "CREATE TABLE fulltext (rowid bigint PRIMARY KEY REFERENCES passages ON DELETE CASCADE,"
        " length integer NOT NULL, terms tsvector NOT NULL) WITH (toast_tuple_target = 8160)",
        # Every search reads the whole pending list.
        "CREATE INDEX fulltext_terms ON fulltext USING gin (terms) WITH (gin_pending_list_limit = 512)",
    ],
}


def _columns(kind: Any, *names: str, nullable: bool = False, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable, **options) for name in names]


def _unique_where(name: str, condition: str, *columns: str) -> sa.Index:
    return sa.Index(name, *columns, unique=True, sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))


def upgrade() -> None:
    op.create_table(
        "allowances",
        *_columns(ID, "id"),
        *_columns(sa.Text, "place", "subject", "approver", "granted_by"),
        *_columns(sa.Double, "granted_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("place", "subject"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "arrivals",
        *_columns(ID, "id"),
        *_columns(sa.Text, "addressee", "sealed"),
        *_columns(sa.Integer, "failures"),
        *_columns(sa.Double, "received_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "audit",
        *_columns(ID, "id"),
        *_columns(sa.Double, "at"),
        *_columns(sa.Text, "actor", "action", "subject", "place"),
        *_columns(ID, "run_id", nullable=True),
        *_columns(sa.JSON, "detail"),
        sa.PrimaryKeyConstraint("id"),
        sa.Index(None, "actor"),
        sa.Index(None, "at"),
        sa.Index(None, "run_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "blobs",
        *_columns(sa.Text, "digest"),
        *_columns(sa.BigInteger, "size"),
        *_columns(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "documents",
        *_columns(ID, "id"),
        *_columns(sa.Text, "scope", "origin", "title", "format", "digest", "state"),
        *_columns(sa.Integer, "passages"),
        *_columns(sa.Text, "added_by"),
        *_columns(sa.Double, "added_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.Index(None, "state", "scope", "origin"),
        _unique_where("uq_documents_kept", "state != 'dropped'", "scope", "origin", "state"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "facts",
        *_columns(ID, "id"),
        *_columns(sa.Text, "scope", "text", "key", "kind", "source", "author", "author_name", "place"),
        *_columns(ID, "message_id", nullable=True),
        *_columns(sa.Double, "said_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.Index(None, "author"),
        sa.Index(None, "message_id"),
        sa.Index(None, "scope", "key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "grants",
        *_columns(sa.Text, "subject", "role", "granted_by"),
        *_columns(sa.Double, "granted_at"),
        sa.PrimaryKeyConstraint("subject"),
    )
    op.create_table("notes", *_columns(sa.Text, "platform", "key", "value"), sa.PrimaryKeyConstraint("platform", "key"))
    op.create_table(
        "placements",
        *_columns(sa.Text, "thread_id", "owner", "host"),
        *_columns(sa.Integer, "port", nullable=True),
        *_columns(sa.Boolean, "takes_runs"),
        *_columns(sa.Double, "lease_until"),
        sa.PrimaryKeyConstraint("thread_id"),
    )
    op.create_table(
        "prompts",
        *_columns(sa.Text, "digest"),
        *_columns(sa.JSON, "system", "tools"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "seats",
        *_columns(sa.Text, "name", "owner", "state"),
        *_columns(sa.Double, "lease_until"),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "servers",
        *_columns(sa.Text, "id"),
        *_columns(sa.JSON, "roles"),
        *_columns(sa.Double, "lease_until"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "sign_ins",
        *_columns(sa.Text, "digest", "use", "principal", "name"),
        *_columns(sa.Double, "expires_at"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "spending",
        *_columns(ID, "id", "run_id", "caller_id"),
        *_columns(sa.Text, "principal", "place"),
        *_columns(ID, "schedule_id", nullable=True),
        *_columns(sa.Text, "model", "purpose", "day"),
        *_columns(sa.BigInteger, "tokens"),
        *_columns(sa.Double, "cost", nullable=True),
        *_columns(sa.Integer, "fence", nullable=True),
        *_columns(sa.BigInteger, "held_tokens"),
        *_columns(sa.Double, "held_cost"),
        sa.PrimaryKeyConstraint("id"),
        sa.Index(None, "day"),
        sa.Index(None, "run_id", "fence"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tallies",
        *_columns(sa.Text, "scope", "period"),
        *_columns(sa.BigInteger, "tokens"),
        *_columns(sa.Double, "cost"),
        *_columns(sa.BigInteger, "raised_tokens", server_default="0"),
        *_columns(sa.Double, "raised_cost", server_default="0"),
        *_columns(sa.Boolean, "warned", server_default=sa.false()),
        sa.PrimaryKeyConstraint("scope", "period"),
    )
    op.create_table(
        "threads",
        *_columns(sa.Text, "id"),
        *_columns(sa.Double, "created_at"),
        *_columns(ID, "since_run_id", server_default="0"),
        *_columns(sa.Boolean, "is_private", server_default=sa.false()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "conversations",
        *_columns(ID, "id"),
        *_columns(sa.Text, "platform", "account", "channel", "thread"),
        *_columns(sa.Text, "thread_id", nullable=True),
        *_columns(sa.Double, "active_at", nullable=True),
        *_columns(sa.Boolean, "history_owed", "aside", server_default=sa.false()),
        *_columns(sa.Text, "model", nullable=True),
        *_columns(sa.JSON, "readers", nullable=True),
        *_columns(sa.Double, "learn_at", nullable=True),
        *_columns(ID, "learned_through", server_default="0"),
        *_columns(sa.Integer, "learn_failures", server_default="0"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], ondelete="SET NULL"),
        sa.UniqueConstraint("platform", "account", "channel", "thread"),
        sa.Index(None, "learn_at"),
        sa.Index(None, "platform", "account", "active_at"),
        sa.Index(None, "thread_id"),
    )
    op.create_table(
        "findings",
        *_columns(ID, "id"),
        *_columns(sa.Text, "thread_id", "subject", "predicate", "object", "source"),
        *_columns(sa.Double, "noted_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], ondelete="CASCADE"),
        sa.Index(None, "thread_id"),
    )
    op.create_table(
        "passages",
        *_columns(ID, "id", "document_id"),
        *_columns(sa.Integer, "position"),
        *_columns(sa.Text, "digest", "title", "heading"),
        *_columns(sa.Integer, "page", nullable=True),
        *_columns(sa.JSON, "authors"),
        *_columns(sa.Text, "date"),
        *_columns(sa.JSON, "tags"),
        *_columns(sa.Text, "address", "text"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["document_id"], ["documents.id"], ondelete="CASCADE"),
        sa.UniqueConstraint("document_id", "position"),
        sa.Index(None, "digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sources",
        *_columns(sa.Text, "thread_id"),
        *_columns(sa.Integer, "number"),
        *_columns(sa.JSON, "details"),
        *_columns(sa.Double, "read_at"),
        sa.PrimaryKeyConstraint("thread_id", "number"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "web_threads",
        *_columns(sa.Text, "id", "owner"),
        *_columns(sa.JSON, "details", "unsent"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["id"], ["threads.id"], ondelete="CASCADE"),
        sa.Index(None, "owner"),
    )
    op.create_table(
        "facets",
        *_columns(ID, "passage_id", autoincrement=False),
        *_columns(ID, "document_id"),
        *_columns(sa.Integer, "first_day", "last_day", nullable=True),
        *_columns(sa.Text, "tags", "authors", "names"),
        sa.PrimaryKeyConstraint("passage_id"),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
        sa.Index(None, "document_id"),
    )
    op.create_table(
        "handles",
        *_columns(ID, "id", "passage_id", "document_id"),
        *_columns(sa.Text, "key"),
        *_columns(sa.Integer, "rank"),
        *_columns(sa.Text, "entity_key", "entity_name"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
        sa.Index(None, "entity_key", "rank", "id"),
        sa.Index(None, "key", "rank", "id"),
        sa.Index(None, "passage_id"),
    )
    op.create_table(
        "links",
        *_columns(sa.Text, "message_id"),
        *_columns(ID, "conversation_id"),
        sa.PrimaryKeyConstraint("message_id", "conversation_id"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "mined_passages",
        *_columns(ID, "passage_id"),
        sa.PrimaryKeyConstraint("passage_id"),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "pairings",
        *_columns(sa.Text, "principal", "code", "name"),
        *_columns(ID, "conversation_id"),
        *_columns(sa.Double, "expires_at"),
        sa.PrimaryKeyConstraint("principal"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"]),
        sa.UniqueConstraint("code"),
    )
    op.create_table(
        "relations",
        *_columns(ID, "id", "passage_id", "document_id"),
        *_columns(sa.Text, "basis"),
        *_columns(sa.Boolean, "is_mined"),
        *_columns(
            sa.Text,
            "subject_key",
            "subject_name",
            "subject_kind",
            "predicate",
            "object_key",
            "object_name",
            "object_kind",
        ),
        *_columns(sa.Text, "nearby_key", nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
        sa.Index(None, "object_key", "basis", "id", "document_id"),
        sa.Index(None, "passage_id"),
        sa.Index(None, "subject_key", "basis", "id", "document_id"),
    )
    op.create_table(
        "runs",
        *_columns(ID, "id"),
        *_columns(sa.Text, "thread_id"),
        *_columns(ID, "conversation_id"),
        *_columns(sa.Text, "principal", "reply_to", "state"),
        *_columns(sa.Text, "owner", nullable=True),
        *_columns(sa.Double, "lease_until", nullable=True),
        *_columns(sa.Integer, "fence", "crashes"),
        *_columns(sa.Double, "worked", "created_at"),
        *_columns(sa.Double, "finished_at", nullable=True),
        *_columns(ID, "parent_id", nullable=True),
        *_columns(sa.Integer, "parent_step", "parent_index", nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"]),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], ondelete="CASCADE"),
        sa.Index(None, "conversation_id"),
        sa.Index(None, "state"),
        sa.Index(None, "thread_id"),
        _unique_where("uq_runs_active_thread", "state IN ('queued', 'running')", "thread_id"),
        sa.Index("uq_runs_parent_call", "parent_id", "parent_step", "parent_index", unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "schedules",
        *_columns(ID, "id"),
        *_columns(sa.Text, "name", nullable=True),
        *_columns(sa.Text, "owner"),
        *_columns(ID, "origin_id", nullable=True),
        *_columns(sa.Text, "platform", "account", "channel", "thread", "place", "terms"),
        *_columns(sa.Text, "carried", server_default="{}"),
        *_columns(sa.Text, "state"),
        *_columns(sa.Text, "reason", server_default=""),
        *_columns(sa.Double, "next_at", nullable=True),
        *_columns(sa.Integer, "failures", server_default="0"),
        *_columns(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["origin_id"], ["conversations.id"]),
        sa.UniqueConstraint("name"),
        sa.Index(None, "next_at"),
        sa.Index(None, "owner"),
        sa.Index(None, "platform", "channel"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "vectors",
        *_columns(ID, "id", "passage_id"),
        *_columns(sa.Text, "model"),
        *_columns(VECTOR, "vector"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
        sa.UniqueConstraint("passage_id", "model"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "web_runs",
        *_columns(sa.Text, "thread_id", "key"),
        *_columns(sa.JSON, "details"),
        sa.PrimaryKeyConstraint("thread_id", "key"),
        sa.ForeignKeyConstraint(["thread_id"], ["web_threads.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "approvals",
        *_columns(ID, "id", "run_id"),
        *_columns(sa.Text, "subject"),
        *_columns(sa.JSON, "details", "people"),
        *_columns(sa.Text, "state"),
        *_columns(sa.Text, "decided_by", server_default=""),
        *_columns(sa.Double, "created_at", "expires_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.Index(None, "run_id"),
        sa.Index(None, "state", "expires_at"),
        sa.Index(None, "subject"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliverables",
        *_columns(ID, "id", "run_id"),
        *_columns(sa.Text, "path", "digest"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["digest"], ["blobs.digest"]),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.UniqueConstraint("run_id", "path"),
    )
    op.create_table(
        "firings",
        *_columns(ID, "id", "schedule_id"),
        *_columns(sa.Double, "due", "until"),
        *_columns(sa.Integer, "times"),
        *_columns(sa.Text, "asked_by"),
        *_columns(ID, "conversation_id", "run_id", nullable=True),
        *_columns(sa.Text, "outcome", nullable=True),
        *_columns(sa.Text, "detail"),
        *_columns(sa.Double, "created_at"),
        *_columns(sa.Double, "closed_at", nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"]),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["schedule_id"], ["schedules.id"]),
        sa.UniqueConstraint("schedule_id", "due"),
        sa.Index(None, "conversation_id"),
        sa.Index(None, "run_id"),
        _unique_where("uq_firings_open", "closed_at IS NULL", "schedule_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "inbox",
        *_columns(ID, "id"),
        *_columns(sa.Text, "platform", "account", "key"),
        *_columns(ID, "conversation_id"),
        *_columns(sa.Text, "principal", "message_id", "state"),
        *_columns(ID, "run_id", nullable=True),
        *_columns(sa.JSON, "payload"),
        *_columns(sa.Double, "sent_at", "received_at"),
        *_columns(sa.Double, "not_before", server_default="0"),
        *_columns(sa.Text, "source", nullable=True),
        *_columns(sa.Boolean, "from_bot", server_default=sa.false()),
        *_columns(sa.JSON, "people", nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"]),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="SET NULL"),
        sa.UniqueConstraint("platform", "account", "key"),
        sa.Index(None, "conversation_id", "principal"),
        sa.Index(None, "principal", "state", "received_at"),
        sa.Index(None, "run_id"),
        sa.Index(None, "source"),
        sa.Index(None, "state", "conversation_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "model_calls",
        *_columns(ID, "id", "run_id"),
        *_columns(sa.Integer, "step"),
        *_columns(sa.Text, "purpose", "model", "prompt"),
        *_columns(ID, "summary_id", nullable=True),
        *_columns(ID, "through_id"),
        *_columns(sa.JSON, "extra"),
        *_columns(sa.Double, "started_at"),
        *_columns(sa.Double, "finished_at", nullable=True),
        *_columns(ID, "reply_id", nullable=True),
        *_columns(sa.JSON, "output", nullable=True),
        *_columns(sa.Text, "error", nullable=True),
        *_columns(sa.Integer, "input_tokens", "output_tokens", "cached_tokens"),
        *_columns(sa.Double, "cost", nullable=True),
        *_columns(sa.Boolean, "estimated"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.Index(None, "run_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        *_columns(ID, "id"),
        *_columns(sa.Text, "key"),
        *_columns(ID, "conversation_id"),
        *_columns(ID, "run_id", nullable=True),
        *_columns(sa.Text, "kind"),
        *_columns(sa.JSON, "payload"),
        *_columns(sa.Integer, "revision"),
        *_columns(sa.Text, "reply_to", "state"),
        *_columns(sa.Text, "owner", nullable=True),
        *_columns(sa.Double, "lease_until", nullable=True),
        *_columns(sa.Integer, "fence", "failures", "doubts"),
        *_columns(sa.Double, "not_before"),
        *_columns(sa.Boolean, "unsure", "repeat", "plain"),
        *_columns(sa.Text, "message_id", nullable=True),
        *_columns(sa.Boolean, "streaming", server_default=sa.false()),
        *_columns(sa.Double, "sent_at", nullable=True),
        *_columns(sa.Text, "error", nullable=True),
        *_columns(sa.Double, "created_at"),
        *_columns(ID, "fallback_id", "approval_id", nullable=True),
        *_columns(sa.Boolean, "dismissed", server_default=sa.false()),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"]),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="SET NULL"),
        sa.UniqueConstraint("key"),
        sa.Index(None, "approval_id"),
        sa.Index(None, "conversation_id", "kind"),
        sa.Index(None, "run_id"),
        sa.Index(None, "state", "conversation_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "transcript",
        *_columns(ID, "id", "run_id"),
        *_columns(sa.Integer, "step"),
        *_columns(sa.JSON, "message"),
        *_columns(sa.JSON, "effects", server_default="[]"),
        *_columns(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.Index(None, "run_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert_threads",
        *_columns(ID, "headline_id"),
        *_columns(sa.Text, "webhook"),
        *_columns(sa.Boolean, "is_storm"),
        *_columns(sa.Double, "opened_at", "active_at", "counted_since"),
        *_columns(sa.Integer, "posts"),
        *_columns(ID, "tally_id", nullable=True),
        sa.PrimaryKeyConstraint("headline_id"),
        sa.ForeignKeyConstraint(["headline_id"], ["outbox.id"], ondelete="CASCADE"),
        sa.Index(None, "webhook", "active_at"),
    )
    op.create_table(
        "alerts",
        *_columns(sa.Text, "webhook", "subject"),
        *_columns(ID, "headline_id"),
        *_columns(sa.Text, "title", "state", "digest"),
        *_columns(sa.Integer, "events"),
        *_columns(sa.Double, "updated_at"),
        sa.PrimaryKeyConstraint("webhook", "subject"),
        sa.ForeignKeyConstraint(["headline_id"], ["outbox.id"], ondelete="CASCADE"),
        sa.Index(None, "headline_id"),
    )
    op.create_table(
        "calls",
        *_columns(ID, "run_id"),
        *_columns(sa.Integer, "step", "index"),
        *_columns(sa.Double, "started_at"),
        *_columns(sa.Double, "finished_at", nullable=True),
        *_columns(ID, "result_id", nullable=True),
        *_columns(sa.Integer, "tokens", nullable=True),
        sa.PrimaryKeyConstraint("run_id", "step", "index"),
        sa.ForeignKeyConstraint(["result_id"], ["transcript.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.Index(None, "result_id"),
    )
    for statement in FULL_TEXT[op.get_bind().dialect.name]:
        op.execute(statement)
