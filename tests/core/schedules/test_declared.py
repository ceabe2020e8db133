"""Schedules in config.yaml."""

import pytest
from structlog.testing import capture_logs

from bots import saves
from tests.core.schedules.team import Team
from tests.emulators.base import Chat, until


@pytest.fixture(autouse=True)
def _quick_saves(monkeypatch):
    monkeypatch.setattr(saves, "SETTLE_SECONDS", 0.1)


async def test_one_posts_in_its_channel_and_follows_edits_with_its_history_until_it_is_taken_out(
    emulator, model, tmp_path
):
    channel, config = emulator.spare_channel()[0], tmp_path / "config.yaml"
    config.write_text(
        f"schedules:\n  digest:\n    goal: Old\n    every: 1d\n    channel: {emulator.platform}:{channel}\n"
    )
    async with Team(emulator, model, tmp_path).serving() as team:
        await team.until_sql("SELECT 1 FROM schedules")
        await team.fire()
        due = await team.next_time()
        config.write_text(config.read_text().replace("Old", "New"))
        await team.until_sql("SELECT 1 FROM schedules WHERE terms LIKE '%New%'")
        assert await team.next_time() == due
        await team.fire()
        assert [(post.chat, post.text[:6]) for post in team.headlines] == [(Chat(channel), "digest")] * 2
        assert [request.said[0] for request in model.requests] == ["Old", "New"]
        config.write_text("schedules: {}\n")
        await team.until_sql("SELECT 1 FROM schedules WHERE state = 'deleted'")


async def test_an_entry_with_a_fault_stays_as_it_was_and_the_others_go_on(telegram, model, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("schedules:\n  first: {goal: A, cron: 0 9 * * *}\n")
    async with Team(telegram, model, tmp_path).serving() as team:
        await team.until_sql("SELECT 1 FROM schedules")
        with capture_logs() as logs:
            config.write_text("schedules:\n  first: {goal: A, cron: 0 99 * * *}\n  second: {goal: B, every: 1h}\n")
            await team.until_sql("SELECT 1 FROM schedules WHERE name = 'second'")
            await until(lambda: "impossible hour" in str(logs))
        assert await team.fire(1) == "done"


async def test_one_that_was_taken_out_while_the_server_was_down_does_not_run(stopped_team):
    (config := stopped_team.home / "config.yaml").write_text("schedules:\n  gone: {goal: A, every: 1h}\n")
    async with stopped_team.serving() as team:
        await team.until_sql("SELECT 1 FROM schedules")
    config.unlink()
    team.ahead += 7200
    async with team.serving():
        await team.open_thread()
    assert await team.sql("SELECT state, (SELECT count(*) FROM firings) FROM schedules") == [("deleted", 0)]


async def test_a_file_in_a_home_that_does_not_exist_stops_neither_the_server_nor_the_others(telegram, model, tmp_path):
    entries = "  first: {goal: A, every: 1h, files: ['~exports/sales.csv']}\n  second: {goal: B, every: 1h}\n"
    (tmp_path / "config.yaml").write_text(f"schedules:\n{entries}")
    async with Team(telegram, model, tmp_path).serving() as team:
        assert await team.until_sql("SELECT name FROM schedules") == [("second",)]


async def test_the_operators_may_post_in_a_private_chat(telegram, model, tmp_path):
    entry = f"{{goal: A, every: 1d, channel: 'telegram:{telegram.direct_chat().channel}'}}"
    (tmp_path / "config.yaml").write_text(f"schedules:\n  digest: {entry}\n")
    async with Team(telegram, model, tmp_path).serving() as team:
        await team.until_sql("SELECT 1 FROM schedules")
        assert await team.fire() == "done"
        assert [post.chat for post in team.headlines] == [telegram.direct_chat()]


async def test_one_that_names_a_group_by_the_id_that_it_had_posts_in_its_supergroup(telegram, model, tmp_path):
    group, supergroup = telegram.group(basic=True), telegram.group()
    group.migrated_to = supergroup.id
    (tmp_path / "config.yaml").write_text(f"schedules:\n  a: {{goal: A, every: 1d, channel: 'telegram:{group.id}'}}\n")
    async with Team(telegram, model, tmp_path).serving() as team:
        await team.until_sql("SELECT 1 FROM schedules")
        assert await team.fire() == "done"
        assert [post.chat for post in team.headlines] == [Chat(str(supergroup.id))]
