"""A backup of a server at work."""

import asyncio
import hashlib
import json

import pytest

from tests.bots.backup.pending import CONFIG, Pending
from tests.databases import DATABASES
from tests.emulators.base import until

PEOPLE, MOST_MESSAGES = 3, 50


@pytest.mark.parametrize("kind", DATABASES)
async def test_one_taken_under_load_restores_into_both_databases_and_the_work_goes_on(place, telegram, model, kind):
    source, pending = await place(kind, migrated=True), Pending(telegram, model)
    source.write("config.yaml", CONFIG)
    answered, is_over = [], False

    async def keep_asking(person):
        for words in (f"words {person}.{number}" for number in range(MOST_MESSAGES) if not is_over):
            chat = await telegram.mention(words)
            await until(lambda chat=chat: any(post.files for post in telegram.posts_in(chat)))
            answered.append(words)

    async with (team := pending.team(source)).serving(HARTLINE_MAX_MESSAGES_A_MINUTE="1000"):
        await pending.begin(team)
        load = asyncio.gather(*map(keep_asking, range(PEOPLE)))
        await until(lambda: len(answered) >= PEOPLE)
        early = list(answered)
        file, is_over = await source.backup(), True
        await load

    targets = [await place(each) for each in DATABASES]
    # As after `docker compose up`: a server has started there, and nobody has used it.
    targets[0].home.mkdir()
    async with pending.team(targets[0]).serving():
        await until((targets[0].home / "server.port").exists)
    for target in targets:
        await target.restore(file)
    (targets[0].home / "api-token.before-restore").unlink()
    rows, files, later_rows, later_files = (
        await targets[0].rows(),
        targets[0].files(),
        await source.rows(),
        source.files(),
    )
    assert (await targets[1].rows(), targets[1].files()) == (rows, files)
    assert len(rows["transcript"]) < len(later_rows["transcript"]), "The load ended too soon."
    for name in ("transcript", "audit", "deliverables", "approvals", "schedules"):
        assert rows[name]
        assert [row for row in rows[name] if row not in later_rows[name]] == []
    assert {name: later_files.get(name) for name in files} == files
    stored = {
        hashlib.sha256(found[0]).hexdigest()
        for name, found in files.items()
        if name.count("/") == 2 and name.startswith("blobs")
    }
    assert {hashlib.sha256(words.encode()).hexdigest() for words in early} | {
        row["digest"] for row in rows["blobs"]
    } <= stored

    (target,) = (each for each in targets if bool(each.url) != bool(source.url))
    await pending.finish(team := pending.team(target))
    asked = [text for row in rows["inbox"] if (text := json.loads(row["payload"]).get("text", "")).startswith("words")]
    sent = await team.sql("SELECT digest FROM deliverables JOIN runs ON runs.id = run_id WHERE state = 'done'")
    assert sorted(sent) == sorted((hashlib.sha256(words.encode()).hexdigest(),) for words in asked)
    assert await team.sql("SELECT id FROM outbox WHERE state = 'failed'") == []
