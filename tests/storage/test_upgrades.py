"""A database of an earlier schema, with work in it, opens whole."""

import json
from dataclasses import replace

import pytest
from alembic import command
from sqlalchemy import text

from core import trace
from core.policy.access import Access
from core.policy.authority import standing_of
from storage.database import open_database
from storage.migrations import configuration
from tests.sql import connection

pytestmark = pytest.mark.unmigrated

CALL = {"id": "a", "type": "function", "function": {"name": "bash", "arguments": "{}"}}
MESSAGES = [
    {"role": "user", "content": "Add it up."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "7"},
]
ROWS_AT_0002 = [
    "threads (id, created_at) VALUES ('t', 1)",
    "conversations (platform, account, channel, thread, thread_id) VALUES ('slack', 'T', 'C', '', 't')",
    "runs (thread_id, conversation_id, principal, reply_to, state, fence, crashes, worked, created_at) "
    "VALUES ('t', 1, 'slack:U', '', 'queued', 1, 0, 2, 1)",
    *(
        f"transcript (run_id, step, message, created_at) VALUES (1, {min(at, 1)}, '{json.dumps(message)}', {at + 1})"
        for at, message in enumerate(MESSAGES)
    ),
    'calls (run_id, step, "index", started_at, finished_at, result_id) VALUES (1, 1, 0, 2.5, 3, 3)',
]


async def test_an_interrupted_run_from_before_traces_keeps_its_place_and_has_a_trace(database_url, tmp_path):
    async with connection(database_url, tmp_path) as sql:
        await sql.run_sync(lambda sync: command.upgrade(configuration(sync), "0002"))
        for row in ROWS_AT_0002:
            await sql.execute(text(f"INSERT INTO {row}"))
    async with open_database(database_url, tmp_path) as database, database.read() as work:
        assert [entry.message for entry in await work.transcript.of_thread("t")] == MESSAGES
        assert await work.transcript.finished_calls(1) == {(1, 0)}
        *_, call = (await trace.trace(work, await work.traces.run(1)))["run"]["events"]
    assert (call["tool"], call["output"], call["seconds"]) == ("bash", "7", 0.5)


async def test_what_was_written_before_memory_is_never_learned_from(database_url, tmp_path):
    message = (
        "inbox (platform, account, key, conversation_id, principal, message_id, state, payload, sent_at, received_at) "
        "VALUES ('slack', 'T', 'k', 1, 'slack:U', 'm', 'read', '{}', 1, 1)"
    )
    async with connection(database_url, tmp_path) as sql:
        await sql.run_sync(lambda sync: command.upgrade(configuration(sync), "0006"))
        for row in [*ROWS_AT_0002, message]:
            await sql.execute(text(f"INSERT INTO {row}"))
    async with open_database(database_url, tmp_path) as database, database.write() as work:
        assert await work.lessons.next(["slack"], work.now) is None
        await work.conversations.touch(1)
        lesson = await work.lessons.next(["slack"], work.now)
        assert (await work.inbox.after(1, lesson.learned_through, 10), lesson.readers) == ([], None)


async def test_work_from_before_roles_goes_on_as_a_members_unless_its_owner_is_revoked(database_url, tmp_path):
    async with connection(database_url, tmp_path) as sql:
        await sql.run_sync(lambda sync: command.upgrade(configuration(sync), "0005"))
        for row in ROWS_AT_0002:
            await sql.execute(text(f"INSERT INTO {row}"))
    async with open_database(database_url, tmp_path) as database, database.read() as work:
        people, is_private = await work.inbox.people_of(1), await work.transcript.is_private("t")
    access = Access({"slack": frozenset(["a-server"])}, {}, (), "")
    assert (standing_of(access, "slack:U", people), is_private) == ("member", True)
    assert standing_of(replace(access, granted={"slack:U": "revoked"}), "slack:U", people) == "revoked"
