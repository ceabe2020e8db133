import asyncio
import os
import re
import time
from pathlib import Path

import asyncpg
import pytest

from tests.bots.operations.scraping import promtool, scrape
from tests.bots.web.site import Site
from tests.cluster.redis_server import RedisServer
from tests.cluster.replicas import replica
from tests.core.bot import Bot, held
from tests.databases import empty_database
from tests.emulators.base import until
from tests.emulators.model import KEY, Failure, Reply, call, echo, in_turn

ROOT = Path(__file__).parents[3]
SCRAPER = "token-of-the-scraper-0123"


async def test_runs_tokens_cost_and_deliveries_are_counted_and_name_nobody(site, model):
    (site.home / "config.yaml").write_text(
        f"models:\n  main: {{model: openai/scripted, base_url: '{model.url}/v1', api_key: {KEY}, "
        "input_price: 10, output_price: 100}\nbudgets:\n  installation: {tokens_a_day: 110000}\n"
    )
    model.script = lambda request: Failure(401) if "fail" in request.said[-1] else Reply("Hi", usage=(1000, 100, 400))
    async with site.serving(**dict.fromkeys(model.env, "")):
        before = await scrape(site.api)
        site.chat.inject("post", "rate_limit", seconds=1)
        assert await site.answer(chat := await site.chat.mention("about the aardvark")) == "Hi"
        assert "key" in await site.ask("now fail")
        await site.settled()
        after = await scrape(site.api, lambda now: now("runs_active") == 0)
    new = after.since(before)
    assert [new("runs_total", trigger="chat", outcome=each) for each in ("done", "failed")] == [1, 1]
    assert new("runs_total") == new("run_duration_seconds_count") == 2
    assert [new("model_calls_total", model="main", outcome=each) for each in ("ok", "failed")] == [1, 1]
    assert [new("tokens_total", model="main", kind=each) for each in ("input", "cached", "output")] == [600, 400, 100]
    assert new("cost_dollars_total") == pytest.approx(0.02) == after("spent_dollars", period="day")
    assert after("spent_tokens", period="month") == 1100
    assert after("budget_used_ratio", period="day") == 0.01
    assert new("platform_errors_total", platform="slack", error="rate_limited") == new("platform_errors_total") == 1
    assert new("delivery_lag_seconds_count", platform="slack") == 2
    assert new("delivery_lag_seconds_sum", platform="slack") >= 1
    assert after("platform_connection", platform="slack", state="connected") == after("platform_connection") == 1
    assert not [word for word in ("aardvark", site.chat.user, chat.channel, KEY) if word in after.text]


async def test_the_queue_holds_what_waits_for_a_worker_and_the_outbox_what_waits_for_a_platform(any_site, model):
    model.script = held(gate := asyncio.Event(), echo)
    async with any_site.serving(HARTLINE_MAX_RUNS="1") as site:
        before = await scrape(site.api)
        first = await site.chat.mention("one")
        await until(lambda: model.requests)
        # This waits for its own thread's run, which more workers would not change.
        await site.chat.follow_up(first, "and more")
        second = await site.chat.mention("two")
        await site.accepted(3)
        await site.sql("UPDATE inbox SET received_at = received_at - 600")
        now = await scrape(site.api)
        assert now("queue_depth", platform="slack") == now("queue_depth") == 1
        assert 600 <= now("queue_age_seconds", platform="slack") < 900
        assert now("runs_running", platform="slack") == now("runs_active") == now("runs_capacity") == 1

        limit = site.chat.inject("post", "rate_limit", seconds=3600, channel=second.channel)
        site.chat.inject("post", "forbidden", times=100, channel=first.channel)
        await site.chat.follow_up(first, "!stop")
        await scrape(site.api, lambda now: now.since(before)("runs_total", outcome="interrupted") == 1)
        gate.set()
        await until(lambda: limit.hits)
        await scrape(site.api, lambda now: now("runs_running") == 0 and now("outbox_depth") == 1)
        await site.sql("UPDATE outbox SET created_at = created_at - 600")
        now = await scrape(site.api)
        assert 600 <= now("outbox_age_seconds", platform="slack") < 900
        assert now("queue_depth") == now("queue_age_seconds") == 0
        assert now("outbox_failed") == now.since(before)("platform_errors_total", error="refused") > 0
        await site.sql("UPDATE outbox SET dismissed = true WHERE state = 'failed'")
        assert (await scrape(site.api))("outbox_failed") == 0


async def test_sandboxes_are_counted_with_those_that_wait_for_a_place(site, model, bubblewrap):
    model.script = in_turn(call("bash", command="sleep 600"), "Done")
    async with site.serving(**bubblewrap, HARTLINE_MAX_SANDBOXES="1", HARTLINE_DRAIN_SECONDS="0"):
        for words in ("one", "two"):
            await site.chat.mention(words)
        now = await scrape(site.api, lambda now: now("sandboxes_waiting") and now("sandbox_starts_total"))
    assert now("sandboxes_live") == now("sandboxes_waiting") == now("sandboxes_capacity") == 1
    assert [now("sandbox_starts_total", outcome=each) for each in ("ok", "failed")] == [1, 0]


async def test_the_scrapers_token_opens_the_metrics_alone(site):
    async with site.serving(HARTLINE_METRICS_TOKEN=SCRAPER), site.client(Authorization=f"Bearer {SCRAPER}") as scraper:
        assert (await scrape(scraper))("database_up") == 1
        assert (await scraper.get("/api/runs")).status_code == 401
        assert (await scraper.get("/metrics", headers={"Authorization": f"Bearer {SCRAPER}x"})).status_code == 401


async def test_a_scrape_works_while_the_database_hangs_or_is_gone(chat, model, tmp_path):
    async with empty_database("postgresql", migrated=True) as url, Site(chat, model, tmp_path, url).serving() as site:
        blocker = await asyncpg.connect(url)
        await blocker.execute("BEGIN; LOCK TABLE approvals")
        hung = await scrape(site.api)
        await blocker.close()
        await scrape(site.api, lambda now: now("database_up") == 1)

        admin, name = await asyncpg.connect(os.environ["HARTLINE_TEST_POSTGRESQL"]), url.rpartition("/")[2]
        await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        await admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
        gone = await scrape(site.api, lambda now: now("heartbeat_up") == 0)
        await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        await admin.close()
        await scrape(site.api, lambda now: now("database_up") == now("heartbeat_up") == 1)
    for each in (hung, gone):
        assert (each("database_up"), each("queue_depth"), each("runs_active")) == (0, None, 0)


async def test_replicas_agree_on_the_installation_and_the_manual_and_the_alerts_name_what_they_serve(
    chat, model, tmp_path
):
    async with empty_database("postgresql", migrated=True) as url, RedisServer() as redis:
        bot = Bot(chat, model, tmp_path, url)
        bot.env["HARTLINE_REDIS_URL"] = redis.url
        async with replica(bot, "ingress") as ingress, replica(bot, "web") as web:
            await until(lambda: chat.connections)
            await chat.mention("hello")
            await bot.accepted(1)
            await bot.sql(
                "INSERT INTO schedules (owner, platform, account, channel, thread, place, terms, state, next_at,"
                f" created_at) VALUES ('', 'slack', '', '', '', '', '', 'active', {time.time() - 600}, 0)"
            )
            await bot.sql("INSERT INTO arrivals (addressee, sealed, failures, received_at) VALUES ('', '', 0, 0)")
            for each in (ingress, web):
                now = await scrape(each.api, lambda now: now("redis_up"))
                assert (now("queue_depth"), now("webhook_depth"), now("runs_capacity")) == (1, 1, None)
                assert [now("replicas", role=role) for role in ("ingress", "web", "worker")] == [1, 1, 0]
                assert 600 <= now("schedule_delay_seconds", platform="slack") < 900
            async with replica(bot, "worker") as worker:
                now = await scrape(worker.api, lambda now: now("runs_capacity") and now("queue_depth") == 0)
    served = {name for each in now.families for name in re.findall(rf"# TYPE ({each.name}\w*) ", now.text)}
    named = lambda path: set(re.findall(r"\bhartline_\w+", (ROOT / path).read_text()))  # noqa: E731
    assert named("docs/monitoring.md") == {name for name in served if name.startswith("hartline_")}
    assert named("deploy/prometheus/alerts.yml") < served
    await promtool("check", "metrics", given=now.text)
