import asyncio
import os
from contextlib import AsyncExitStack

import asyncpg
import pytest

from tests.bots.web.site import Site
from tests.databases import empty_database
from tests.platforms import PLATFORMS, new_emulator


async def becomes(site, **expected):
    """Returns the status with which it does."""
    async with site.client() as client, asyncio.timeout(60):
        while not expected.items() <= (response := await client.get("/health")).json().items():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return response.status_code


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_it_turns_red_when_the_platform_goes_away(platform, model, tmp_path):
    async with AsyncExitStack() as up:
        emulator = await up.enter_async_context(new_emulator(platform))
        async with Site(emulator, model, tmp_path).serving() as site:
            well = {"status": "healthy", "service": "hartline", "database": "ok", "workers": "ok"}
            assert await becomes(site, **well, platforms={platform: "connected"}) == 200
            await emulator.disconnect()
            await up.aclose()
            assert await becomes(site, status="unhealthy", platforms={platform: "disconnected"}) == 503


async def test_a_platform_whose_token_is_refused_is_named(site):
    async with new_emulator("telegram") as telegram, site.serving(**telegram.env | {"TELEGRAM_BOT_TOKEN": "1:wrong"}):
        assert await becomes(site, platforms={"slack": "connected", "telegram": "misconfigured"}) == 503


async def test_it_follows_the_database_down_and_up_and_the_api_says_why_it_cannot_answer(chat, model, tmp_path):
    async with empty_database("postgresql", migrated=True) as url, Site(chat, model, tmp_path, url).serving() as site:
        await becomes(site, status="healthy")
        admin, name = await asyncpg.connect(os.environ["HARTLINE_TEST_POSTGRESQL"]), url.rpartition("/")[2]
        await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        await admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
        assert await becomes(site, status="unhealthy", database="unavailable", workers="stalled") == 503
        assert await site.refused("GET /download/x") == (503, "Hartline cannot reach its database. Try again shortly.")
        await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        await admin.close()
        assert await becomes(site, status="healthy") == 200
