"""A thread has one sandbox among the replicas, and its runs and visitors go there."""

import asyncio
import json

import pytest

from core.workstation import placing
from storage import runs
from tests.cluster.replicas import replica
from tests.core.editor.studio import Studio
from tests.core.policy.words import unpaced
from tests.emulators.base import until
from tests.platforms import adapter_class

PROBE = "run (exec 3<>/dev/tcp/127.0.0.1/8000) && echo still-there"


@pytest.fixture
def studio(command, telegram, model, tmp_path, postgresql, bubblewrap, monkeypatch):
    unpaced(monkeypatch)
    monkeypatch.setattr(adapter_class("telegram"), "rates", lambda *_: ())
    monkeypatch.setattr(placing, "RENEW_SECONDS", 0.1)
    studio = Studio(command, telegram, model, tmp_path, postgresql)
    studio.env |= bubblewrap
    return studio


async def test_runs_and_visitors_go_to_the_worker_that_has_the_sandbox_until_it_leaves(studio):
    async with replica(studio, "worker") as holder:
        async with replica(studio, "web", "ingress"):
            chat = await studio.thread_with_server()
            await studio.until_sql(f"SELECT 1 FROM placements WHERE port = {holder.port}")
            link = await studio.link(chat, "8000")
            async with studio.visitor(link) as visitor:
                sent = json.loads(await (await visitor.get(Cookie=f"a=1; {visitor.cookie}")).text())
                assert (sent["Host"], sent["Cookie"]) == (link.raw_authority, "a=1")
                assert "passed-on" not in str(sent).lower()
                async with visitor.websocket(["two"]) as socket:
                    await socket.send_str("héllo")
                    assert (await socket.receive_str(), socket.protocol) == ("héllo", "two")

        # This one takes the messages in, so it is the first to hear of them.
        async with replica(studio) as other:
            await other.becomes(status="healthy")
            await studio.chat.follow_up(chat, PROBE, mention=True)
            assert "still-there" in (await studio.says(chat, "Ran:")).text
            holder.stopping.set()
            await holder.task
            await studio.chat.follow_up(chat, "run ls", mention=True)
            await studio.says(chat, "server.py")
            await studio.until_sql(f"SELECT 1 FROM placements WHERE port = {other.port}")


async def test_a_busy_workers_sandbox_gives_way_to_that_of_the_worker_which_takes_the_run(studio, monkeypatch):
    monkeypatch.setattr(runs, "PATIENCE_SECONDS", 0)
    async with replica(studio, HARTLINE_MAX_RUNS="1", HARTLINE_DRAIN_SECONDS="0"):
        link = await studio.link(chat := await studio.thread_with_server(), "8000")
        await studio.chat.mention("run sleep 600")
        await until(lambda: studio.model.requests[-1].said[-1] == "run sleep 600")
        async with replica(studio, "worker", HARTLINE_DRAIN_SECONDS="0") as other, studio.visitor(link) as visitor:
            assert (await visitor.get()).status == 200
            await studio.chat.follow_up(chat, "run ls", mention=True)
            await studio.says(chat, "server.py")
            await studio.until_sql(f"SELECT 1 FROM placements WHERE port = {other.port}")
            async with asyncio.timeout(30):
                while "Nothing listens" not in await (await visitor.get()).text():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
