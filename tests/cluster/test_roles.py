"""Replicas that share out the work, with and without Redis."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from bots.api.langgraph import reading
from bots.problem import Problem
from bots.roles import Role
from core.gateway import leases
from core.schedules import declared
from storage.database import open_database
from storage.servers import Server
from tests.bots.web.sdk import AGENT, ask, client_of, new_thread
from tests.cluster.redis_server import PASSWORD
from tests.cluster.replicas import replica
from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import Reply, echo


async def test_four_roles_do_one_servers_work_without_redis(bot):
    channel = bot.chat.spare_channel()[0]
    (bot.home / "config.yaml").write_text(
        f"schedules:\n  daily: {{goal: Sum up, every: 1d, channel: 'telegram:{channel}'}}"
    )
    async with AsyncExitStack() as stack:
        ingress, worker, scheduler, web = [await stack.enter_async_context(replica(bot, role)) for role in Role]
        assert await bot.ask("hello") == "You said: hello"
        await bot.sql("UPDATE schedules SET next_at = EXTRACT(EPOCH FROM now())")
        await until(lambda: [post for post in bot.chat.posts if post.chat.channel == channel])
        async with client_of(web) as client:
            values = await client.runs.wait(await new_thread(client), AGENT, input=ask("and here"))
        assert values["messages"][-1]["content"] == "You said: and here"

        assert await ingress.becomes(roles=["ingress"], workers="off", platforms={"telegram": "connected"}) == 200
        assert await worker.becomes(redis="off", workers="ok", platforms={"telegram": "standby"}) == 200
        refused = await scheduler.api.get("/api/models")
        assert (refused.status_code, "role web" in refused.text) == (404, True)
        assert bot.chat.connections == 1


async def test_redis_alone_carries_wake_ups_streams_and_stops_also_after_it_restarts(bot, redis, monkeypatch):
    for module, name in ((leases, "HEARTBEAT_SECONDS"), (reading, "POLL_SECONDS")):
        monkeypatch.setattr(module, name, 3600)
    for module in ("worker", "gateway"):
        monkeypatch.setattr(f"core.gateway.{module}.IDLE_SECONDS", 3600)
    bot.env["HARTLINE_REDIS_URL"] = redis.url
    async with replica(bot, "web", "ingress") as web, replica(bot, "worker") as worker, client_of(web) as client:
        await worker.becomes(redis="ok", workers="ok")
        await redis.kill()
        assert await web.becomes(redis="unavailable", status="healthy") == 200
        await redis.start()
        for each in (web, worker):
            await each.becomes(redis="ok")

        bot.model.script = lambda _: Reply(pieces=["The beginning.\n\n", asyncio.Event()])
        thread = await new_thread(client)
        async with asyncio.timeout(20):
            async for event in client.runs.stream(thread, AGENT, input=ask("go"), stream_mode="messages-tuple"):
                if "The beginning." in str(event.data):
                    [run] = await client.runs.list(thread)
                    await client.runs.cancel(thread, run["run_id"])
        await until(lambda: not bot.model.listening)
        assert await bot.sql("SELECT state FROM runs") == [("stopped",)]


async def test_a_stopping_worker_finishes_what_it_can_and_hands_over_the_rest(bot):
    quick, slow = asyncio.Event(), asyncio.Event()
    bot.model.script = lambda request: held(quick if request.said[-1] == "quick" else slow, echo)(request)
    async with replica(bot, "ingress"), replica(bot, "worker", HARTLINE_DRAIN_SECONDS="3600") as patient:
        first = await bot.chat.mention("quick")
        await until(lambda: bot.model.requests)
        assert await patient.becomes("ready") == 200
        patient.stopping.set()
        assert await patient.becomes("ready", status="stopping") == 503
        assert await patient.becomes("live") == 200
        async with replica(bot, "worker", HARTLINE_DRAIN_SECONDS="0"):
            second = await bot.chat.mention("slow")
            await until(lambda: len(bot.model.requests) == 2)
        assert await bot.sql("SELECT state, crashes FROM runs ORDER BY id") == [("running", 0), ("queued", 0)]
        quick.set()
        await patient.task
        slow.set()
        async with replica(bot, "worker"):
            assert (await bot.answer(first), await bot.answer(second)) == ("You said: quick", "You said: slow")
    assert [request.said[-1] for request in bot.model.requests] == ["quick", "slow", "slow"]


async def test_of_runs_started_at_once_on_two_replicas_one_is_let_in(bot):
    async with replica(bot, "web") as one, replica(bot, "web") as other, client_of(one) as client:
        threads = [await new_thread(client) for _ in range(6)]
        order = {"assistant_id": AGENT, "input": ask("go"), "multitask_strategy": "reject"}
        asked = [
            each.api.post(f"/api/langgraph/threads/{at}/runs", json=order) for at in threads for each in (one, other)
        ]
        statuses = [response.status_code for response in await asyncio.gather(*asked)]
    assert [sorted(statuses[at : at + 2]) for at in range(0, 12, 2)] == [[200, 409]] * 6


async def test_a_change_of_settings_reaches_every_replica_and_is_acted_on_once(bot, monkeypatch):
    monkeypatch.setattr(declared, "POLL_SECONDS", 0)
    async with replica(bot, "web", "scheduler") as web, replica(bot, "worker", "ingress", "scheduler"):
        await bot.ask("hello")
        assert "data-analysis" in bot.model.requests[-1].messages[0]["content"]
        (await web.api.put("/api/skills/data-analysis", json={"enabled": False})).raise_for_status()
        (bot.home / "config.yaml").write_text("max_turns: 7\nschedules:\n  daily: {goal: Sum up, every: 1d}\n")
        await bot.ask("again")
        assert "data-analysis" not in bot.model.requests[-1].messages[0]["content"]
        await bot.until_sql("SELECT 1 FROM schedules, audit WHERE subject = 'setting max_turns'")
        await bot.ask("and again")
        assert await bot.sql("SELECT count(*) FROM schedules") == [(1,)]
        assert await bot.sql("SELECT count(*) FROM audit WHERE subject = 'setting max_turns'") == [(1,)]


async def test_a_replica_with_another_data_folder_is_refused(bot, tmp_path):
    async with replica(bot, "scheduler"):
        with pytest.raises(Problem, match="Replicas must share one"):
            async with replica(Bot(bot.chat, bot.model, tmp_path / "other", bot.database_url), "scheduler"):
                pass


async def test_the_doctor_names_a_role_that_nobody_has_and_checks_redis(bot, redis, command):
    async def doctor(url):
        env = bot.model.env | {name: bot.env[name] for name in bot.env if name.startswith("HARTLINE")}
        outcome = await asyncio.to_thread(command, "doctor", "--json", **env, HARTLINE_REDIS_URL=url)
        assert PASSWORD not in outcome.out
        return {
            each["check"]: "{state}: {detail} {remedy}".format(**each) for each in json.loads(outcome.out)["findings"]
        }

    async with open_database(bot.database_url, bot.home) as database, database.write() as work:
        await work.servers.announce(Server("one", ["scheduler", "web"]), lease=3600)
    found = await doctor(redis.url)
    assert found["redis"].startswith("ok: Redis ")
    assert found["replicas"].startswith("failure")
    assert "hartline serve ingress worker" in found["replicas"]
    assert (await doctor(redis.url.replace("@", "-not@")))["redis"].startswith("warning")
    for url in (f"http://:{PASSWORD}@127.0.0.1", f"redis://:{PASSWORD}@127.0.0.1:port", f"{redis.url}?colour=red"):
        assert "HARTLINE_REDIS_URL" in (await doctor(url))["settings"]


async def test_a_worker_that_is_still_starting_holds_up_no_run(bot, monkeypatch):
    @asynccontextmanager
    async def for_ever(*_):
        yield await asyncio.Future()

    async with replica(bot, "ingress"), AsyncExitStack() as stack:
        await until(lambda: bot.chat.connections)
        chat = await bot.chat.mention("hello")
        await bot.accepted(1)
        with monkeypatch.context() as slow:
            slow.setattr("bots.serve.open_agent", for_ever)
            await (await stack.enter_async_context(replica(bot, "worker"))).becomes(platforms={"telegram": "standby"})
        async with replica(bot, "worker"):
            assert await bot.answer(chat) == "You said: hello"
