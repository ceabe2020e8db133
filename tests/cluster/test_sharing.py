"""What replicas share below the gateway: locks, the clock, rates and the folder of skills."""

import asyncio
import shutil
import time
from contextlib import AsyncExitStack

import pytest

from bots.home import is_served, make_home, worker_lock
from bots.membership import admitted
from bots.problem import Problem
from bots.roles import EVERY_ROLE, Role
from bots.settings import load
from bots.wiring import running
from core.adapter import Rate
from core.gateway.leases import Leases, is_held
from core.gateway.pacing import Pacer
from core.gateway.signals import Signals
from core.gateway.vitals import Vitals
from skills import KIT, mirror
from storage import engines
from storage.database import open_database
from storage.placements import Holder
from storage.records import LeaseLost, StorageUnavailable
from storage.relay import Relay, RelayUnavailable
from storage.servers import Server
from tests.databases import empty_database
from tests.emulators.base import until
from tests.storage.steps import SCOPE, claim_all, receive


def config_at(home, url):
    make_home(config := load({"HARTLINE_HOME": str(home), "HARTLINE_DATABASE_URL": url}, home))
    return config


def test_a_sqlite_file_has_one_server_by_whichever_path_and_commands_work_beside_it(tmp_path, command, monkeypatch):
    monkeypatch.setattr("bots.membership.PROBE_SECONDS", 0)
    with admitted(config_at(tmp_path / "first", ""), EVERY_ROLE):
        assert command("schedules", "add", "Sum up", "--every=1d", HARTLINE_HOME=str(tmp_path / "first")).status == 0
        (link := tmp_path / "link.db").symlink_to(tmp_path / "first" / "hartline.db")
        with (
            pytest.raises(Problem, match=r"Another Hartline server is using .*link\.db.*PostgreSQL"),
            admitted(config_at(tmp_path / "second", f"sqlite:///{link}"), EVERY_ROLE),
        ):
            pass


def test_commands_know_of_replicas_until_the_last_has_gone_and_whether_one_does_runs(tmp_path):
    config = config_at(tmp_path, "postgresql://127.0.0.1/never_opened")
    with admitted(config, {Role.WEB}):
        with admitted(config, {Role.WORKER}):
            assert is_held(worker_lock(config))
        assert is_served(config)
        assert not is_held(worker_lock(config))
    assert not is_served(config)


async def test_replicas_that_start_together_on_an_empty_database_all_open_it(tmp_path):
    async def start(url, name):
        async with open_database(url, tmp_path / name) as database:
            return await receive(database, name)

    async with empty_database("postgresql") as url:
        assert len(set(await asyncio.gather(*(start(url, name) for name in "abc")))) == 1


async def test_a_replica_whose_clock_is_ahead_takes_no_lease_from_another(postgresql, tmp_path, monkeypatch):
    async with open_database(postgresql, tmp_path) as database:
        await receive(database, "1")
        await claim_all(database, "the other")
    true_time = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: true_time() + 3600)
        async with open_database(postgresql, tmp_path, time.time) as database, database.write() as work:
            assert await work.runs.recover([]) == 0


async def test_a_worker_paused_within_a_transaction_loses_its_locks_and_then_its_run(postgresql, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "STALLED_SECONDS", 1)
    async with open_database(postgresql, tmp_path) as paused, open_database(postgresql, tmp_path) as other:
        await receive(paused, "1")
        [run] = await claim_all(paused, "paused")

        async def write_with_a_pause():
            async with paused.write() as work, asyncio.timeout(30):
                await work.runs.hold(run)
                while not await claim_all(other, "other"):
                    async with other.write() as theirs:
                        await theirs.runs.recover(["paused"])
                    await asyncio.sleep(0.1)
                await work.runs.finish(run, "done")

        with pytest.raises(StorageUnavailable):
            await write_with_a_pause()
        async with paused.write() as work:
            with pytest.raises(LeaseLost):
                await work.runs.hold(run)
            assert await work.runs.renew("other", [run.id], 10) == {run.id}


async def test_a_silent_server_loses_its_transactions_and_runs_and_a_busy_one_keeps_them(postgresql, tmp_path):
    async with open_database(postgresql, tmp_path) as first, open_database(postgresql, tmp_path) as second:

        async def recovered(lease, owner, held=()):
            async with second.write() as work:
                await work.servers.announce(Server(first.owner, ["worker"]), lease)
                await work.servers.evict_the_silent()
                return await work.runs.recover([], owner, held)

        async def hold_until_recovered(run):
            async with first.write() as work, asyncio.timeout(engines.STALLED_SECONDS - 1):
                await work.runs.hold(run)
                while not await recovered(-1, second.owner):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)

        for thread in "12":
            await receive(first, thread, thread=thread)
        busy, dropped = await claim_all(first, first.owner)
        async with first.write() as work:
            await work.runs.renew(first.owner, [busy.id, dropped.id], -1)
        assert await recovered(60, second.owner) == 0
        assert await recovered(60, first.owner, [busy.id]) == 1
        with pytest.raises(StorageUnavailable):
            await hold_until_recovered(busy)


async def test_a_message_does_not_wait_for_the_sandbox_of_a_worker_that_was_killed(postgresql, tmp_path, monkeypatch):
    monkeypatch.setattr("storage.runs.PATIENCE_SECONDS", 3600)
    async with open_database(postgresql, tmp_path) as database:
        conversation = await receive(database, "1")
        async with database.write() as work:
            thread = await work.conversations.thread(conversation)
            await work.placements.keep(Holder("killed", "", None, takes_runs=True), [thread], lease=3600)
            assert not await work.runs.waiting(SCOPE, database.owner)
        (lock := tmp_path / "killed.lock").touch()
        async with running(Leases(database, tmp_path, Signals(), Vitals()).keep()):
            await until(lambda: not lock.exists())
        async with database.read() as work:
            assert await work.runs.waiting(SCOPE, database.owner)


@pytest.mark.parametrize(("dead", "is_marked"), [(["first"], False), ([], True)])
async def test_a_post_is_marked_if_its_last_owner_may_yet_wake_and_make_it(database_url, tmp_path, dead, is_marked):
    async with open_database(database_url, tmp_path) as database:
        conversation = await receive(database, "1")
        async with database.write() as work:
            await work.outbox.add(conversation, [("text", {})], "")
            [head] = await work.outbox.heads(SCOPE)
            await work.outbox.claim(head.id, "first", lease=-1)
            await work.outbox.recover(dead)
            row = await work.outbox.claim(head.id, "second", lease=10)
    assert (row.unsure, row.repeat) == (True, is_marked)


async def test_rates_and_pauses_count_across_replicas_and_each_keeps_its_own_without_redis(redis):
    now, rates = 1000.0, [Rate("chat:posts", 2, 60)]
    async with AsyncExitStack() as stack:
        relays, heard = [Relay(redis.url, "test") for _ in range(2)], []
        for relay in relays:
            stack.push_async_callback(relay.close)
            await stack.enter_async_context(running(relay.keep(heard.append)))
        await until(lambda: all(relay.is_up for relay in relays))
        one, other = (Pacer(lambda: now, relay) for relay in relays)

        for _ in range(2):
            (await one.take("general", rates, 1))()
        one.pause("random", 90)
        relays[0].tell("counted")
        await until(lambda: heard == ["counted"])
        assert await other.take("general", rates, 1) == 60
        now += 60
        assert await other.take("random", rates, 1) == 30
        assert callable(await other.take("general", rates, 1))

        await redis.kill()
        assert [callable(await other.take("general", rates, 1)) for _ in range(2)] == [True, False]


async def test_a_relay_that_is_stopped_just_as_redis_fails_still_stops(redis):
    def stop_and_fail(_):
        keeping.cancel()
        raise RelayUnavailable

    async with AsyncExitStack() as stack:
        ours, other = (Relay(redis.url, "test") for _ in range(2))
        for relay in (other, ours):
            stack.push_async_callback(relay.close)
            keeping = await stack.enter_async_context(running(relay.keep(stop_and_fail)))
        await until(lambda: ours.is_up and other.is_up)
        other.tell("anything")
        await until(keeping.done)


def test_replicas_with_copies_of_one_release_do_not_rewrite_each_others_skills(tmp_path, monkeypatch):
    kits = [shutil.copytree(KIT, tmp_path / name / "kit", copy_function=shutil.copy) for name in ("one", "other")]
    monkeypatch.setattr(mirror, "_OURS", tuple(map(str, kits)))
    monkeypatch.setattr(mirror, "_SETTLING_NS", 0)
    (mount := tmp_path / "mount").mkdir()

    def refreshed_by(kit):
        monkeypatch.setattr(mirror, "KIT", kit)
        mirror.update(mount, {}, tmp_path / "part")
        return {path: path.stat().st_ctime_ns for path in mount.rglob("*.py")}

    before = refreshed_by(kits[0])
    assert refreshed_by(kits[1]) == before
    (file := kits[1] / "fonts.py").write_text(file.read_text().upper())
    assert [path.name for path, changed in refreshed_by(kits[1]).items() if changed != before[path]] == ["fonts.py"]
