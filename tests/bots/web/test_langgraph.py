"""The official SDK against /api/langgraph: threads, runs, and what is refused."""

import asyncio
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import pytest
from langchain_core.messages import HumanMessage, convert_to_messages
from langgraph_sdk import get_sync_client
from langgraph_sdk.errors import ConflictError, NotFoundError, PermissionDeniedError

from adapters.terminal.adapter import OPERATOR
from bots.database import open_storage
from core.policy import erasure
from core.policy.retention import Pruner
from storage.sign_ins import SignIn
from tests.bots.web.sdk import AGENT, ask, connected, new_thread, said, signed_in, words
from tests.bots.web.site import TOKEN
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn
from tests.sandbox.observe import launchers, processes, unique_sleep

REPORT = "/mnt/user-data/outputs/report.txt"
WRITING = in_turn(
    call("write_todos", todos=[{"content": "Write it", "status": "completed"}]),
    call("write_file", path=REPORT, content="Quinces sell well."),
    call("present_files", filepaths=[REPORT]),
    "Here it is.",
)


async def test_threads_and_runs_from_creation_to_search(any_site):
    site, own_id, created = any_site, str(uuid.uuid4()), []
    async with connected(site) as client:
        threads, runs = client.threads, client.runs
        assert [each["assistant_id"] for each in await client.assistants.search()] == [AGENT]
        assert await client.assistants.search(graph_id="another") == []
        assert (await client.assistants.get(AGENT))["graph_id"] == AGENT
        first = await threads.create(thread_id=own_id, metadata={"team": "größe", "n": 1, "tags": ["a"]})
        assert (first["thread_id"], first["status"], first["values"]["messages"]) == (own_id, "idle", [])
        with pytest.raises(ConflictError):
            await threads.create(thread_id=own_id)
        assert await threads.create(thread_id=own_id, metadata={"n": 2}, if_exists="do_nothing") == first
        other = await new_thread(client, team="größe", n=True)
        changed = await threads.update(own_id, metadata={'a "b".c': None})
        assert changed["metadata"] == first["metadata"] | {'a "b".c': None}

        site.model.script = WRITING
        given = {"messages": [HumanMessage("Write the report", id="mine")]}
        run = await runs.create(own_id, AGENT, input=given, metadata={"job": 7}, on_run_created=created.append)
        assert created == [{"run_id": str(uuid.UUID(run["run_id"])), "thread_id": own_id}]
        values = await runs.join(own_id, run["run_id"])
        messages = convert_to_messages(values["messages"])
        assert [each.type for each in messages] == ["human", *["ai", "tool"] * 3, "ai"]
        assert (messages[0].id, messages[-1].content, messages[4].name) == ("mine", "Here it is.", "write_file")
        assert messages[5].tool_calls[0]["args"] == {"filepaths": [REPORT]}
        assert (values["title"], values["artifacts"]) == ("Write the report", [REPORT])
        assert values["todos"] == [{"content": "Write it", "status": "completed"}]
        run = await runs.get(own_id, run["run_id"])
        assert (run["status"], run["number"], run["metadata"]) == ("success", 1, {"job": 7})

        site.model.script = echo
        later = await runs.wait(own_id, AGENT, input=ask("!stop"))
        assert (later["messages"][:8], words(later)[-1]) == (values["messages"], "You said: !stop")
        state = await threads.get_state(own_id)
        assert (state["values"], state["next"]) == (later, [])
        assert (await threads.get(own_id))["values"] == later
        assert await runs.join(own_id, run["run_id"]) == values

        site.model.script = lambda request: Failure(401, "Bad key")
        with pytest.raises(Exception, match=r"RunFailed: .*key"):
            await runs.wait(other, AGENT, input=ask("Fail"))
        [failed] = await runs.list(other, status="error")
        assert [part.event async for part in runs.join_stream(other, failed["run_id"])][-2:] == ["error", "end"]
        assert [each["number"] for each in await runs.list(own_id)] == [2, 1]
        assert await runs.list(own_id, limit=1, offset=1) == [run]
        assert await runs.list(own_id, status="error") == []
        with pytest.raises(NotFoundError):
            await runs.get(other, run["run_id"])

        async def found(**query):
            return [each["thread_id"] for each in await threads.search(**query)]

        assert await found(metadata={"team": "größe"}) == [other, own_id]
        assert await found(metadata={"team": "größe", "n": 1}) == await found(metadata={'a "b".c': None}) == [own_id]
        assert await found(metadata={"n": True}) == await found(status="error") == await found(ids=[other]) == [other]
        assert await found(metadata={"n": "1"}) == await found(status="busy") == []
        assert await found(sort_by="updated_at", sort_order="asc", limit=1, offset=1) == [other]
        assert await found(sort_by="status") == [own_id, other]


async def test_the_sync_client_and_runs_that_bring_their_own_thread_and_model(site):
    (site.home / "config.yaml").write_text(
        f"models:\n  quick:\n    model: openai/quick\n    base_url: {site.model.url}/v1\n"
        "    api_key: $HARTLINE_MODEL_API_KEY\n"
    )

    def use():
        with get_sync_client(url=f"{site.url}/api/langgraph", headers={"Authorization": f"Bearer {TOKEN}"}) as client:
            threads, runs, thread_id = client.threads, client.runs, str(uuid.uuid4())
            deerflows = {"model_name": "quick", "thinking_enabled": True, "is_plan_mode": False, "mode": "pro"}
            options = {"context": deerflows, "config": {"recursion_limit": 100}, "stream_subgraphs": True}
            parts = list(runs.stream(thread_id, AGENT, input=ask("one"), if_not_exists="create", **options))
            assert (parts[0].event, words(parts[-2].data), parts[-1].event) == ("metadata", said("one"), "end")
            blocks = [{"type": "human", "content": [{"type": "text", "text": "two"}]}]
            run_id = runs.create(thread_id, AGENT, input={"messages": blocks})["run_id"]
            assert words(runs.join(thread_id, run_id)) == said("one", "two")
            assert [part.event for part in runs.join_stream(thread_id, run_id)] == ["metadata", "values", "end"]
            assert runs.list(thread_id)[0] == runs.get(thread_id, run_id)
            with pytest.raises(ConflictError, match="already ended"):
                runs.cancel(thread_id, run_id)
            assert threads.get_state(thread_id)["values"] == threads.get(thread_id)["values"]
            threads.delete(thread_id)

            quick = {"configurable": {"model_name": "quick"}}
            assert words(runs.wait(None, AGENT, input={"messages": [("user", "three")]}, config=quick)) == said("three")
            assert words(list(runs.stream(None, AGENT, input={"messages": "four"}))[-2].data) == said("four")
            run = runs.create(None, AGENT, input=ask("five"))
            assert words(runs.join(run["thread_id"], run["run_id"])) == said("five")
            assert [each["values"]["title"] for each in threads.search()] == ["five", "four", "three"]
            site.model.script = lambda request: Failure(401)
            with pytest.raises(Exception, match="RunFailed"):
                runs.wait(threads.create()["thread_id"], AGENT, input=ask("six"))

    async with site.serving():
        await asyncio.to_thread(use)
    assert [each.body["model"] for each in site.model.requests[:4]] == ["quick", "scripted", "quick", "scripted"]


async def test_what_is_not_supported_is_refused_by_name_and_starts_nothing(site):
    image = {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "x"}]}]}
    refused = {
        "webhook": {"webhook": "/hook"},
        "interrupt_before": {"interrupt_before": ["tools"]},
        "checkpoint_id": {"checkpoint_id": "1"},
        "after_seconds": {"after_seconds": 5},
        "updates is not supported": {"stream_mode": ["values", "updates"]},
        "rollback is not supported": {"multitask_strategy": "rollback"},
        "delete is not supported": {"on_completion": "delete"},
        "goto": {"command": {"goto": "tools"}, "input": None},
        "agent_name": {"context": {"agent_name": "mine"}},
        "no model named huge": {"context": {"model_name": "huge"}},
        "image_url is not supported": {"input": image},
        "assistant is not supported": {"input": {"messages": [{"role": "assistant", "content": "Sure"}]}},
        "holds no text": {"input": ask(" ")},
        "either input.messages or": {"input": None},
        "limit of 16 KB": {"metadata": {"notes": "x" * 20_000}},
    }
    async with connected(site) as client:
        for name, options in refused.items():
            with pytest.raises(httpx.HTTPStatusError) as caught:
                await client.runs.create(None, AGENT, **{"input": ask("hi")} | options)
            assert (caught.value.response.status_code, name in str(caught.value)) == (422, True), caught.value
        with pytest.raises(httpx.HTTPStatusError, match="ttl"):
            await client.threads.create(ttl=5)
        assert (await site.refused("POST /api/langgraph/threads", {"metadata": {"n": 10**400}}))[0] == 422
        with pytest.raises(NotFoundError, match="The only one is lead_agent"):
            await client.runs.create(None, "agent", input=ask("hi"))
        with pytest.raises(NotFoundError):
            await client.runs.create(str(uuid.uuid4()), AGENT, input=ask("hi"))
        assert (await client.threads.search(), site.model.requests) == ([], [])

        await site.ask("hello")
        [(slacks,)] = await site.sql("SELECT id FROM threads")
        for attempt in (client.threads.delete(slacks), client.runs.create(slacks, AGENT, input=ask("hi"))):
            with pytest.raises(PermissionDeniedError):
                await attempt


async def test_a_busy_thread_rejects_queues_or_interrupts_and_a_cancel_touches_one_run(any_site):
    site, gate = any_site, asyncio.Event()
    site.model.script = held(gate, echo)
    async with connected(site) as client:
        runs, thread = client.runs, await new_thread(client)

        async def start(text, **options):
            return (await runs.create(thread, AGENT, input=ask(text), **options))["run_id"]

        async def statuses():
            return [each["status"] for each in reversed(await runs.list(thread))]

        rivals = await asyncio.gather(start("one"), start("one"), return_exceptions=True)
        assert sorted(type(each).__name__ for each in rivals) == ["ConflictError", "str"]
        await until(lambda: site.model.requests)
        await runs.cancel(thread, await start("never", multitask_strategy="enqueue"))
        assert (await statuses(), (await client.threads.get(thread))["status"]) == (["running", "interrupted"], "busy")

        second = await start("two", multitask_strategy="interrupt")
        await until(lambda: len(site.model.requests) == 2)
        third = await start("three", multitask_strategy="enqueue")
        assert await statuses() == ["interrupted", "interrupted", "running", "pending"]
        joined = asyncio.create_task(runs.join(thread, second))
        await runs.cancel(thread, second, wait=True)
        assert words(await joined) == ["one", "two"]

        await until(lambda: len(site.model.requests) == 3)
        gate.set()
        assert words(await runs.join(thread, third)) == ["one", "two", *said("three")]

        gate.clear()
        site.model.script = held(gate, in_turn(call("write_todos", todos=[]), echo))
        steered = await start("four")
        await until(lambda: len(site.model.requests) == 4)
        steering = await start("five", multitask_strategy="enqueue")
        gate.set()
        values = await runs.join(thread, steering)
        assert [each["type"] for each in values["messages"][-5:]] == ["human", "ai", "tool", "human", "ai"]
        assert (values, words(values)[-1]) == (await runs.join(thread, steered), "You said: five")
        assert [each["number"] for each in await runs.list(thread)] == [4, 4, 3, 2, None, 1]


async def test_questions_and_approvals_interrupt_a_run_and_resume_goes_on(any_site):
    site = any_site
    (site.home / "config.yaml").write_text("approvals: {writing: {tools: [write_file], verdict: ask}}")
    asking = Reply(calls=(("ask_clarification", {"question": "Which fruit?", "options": ["Quince", "Fig"]}),))
    site.model.script = lambda request: asking
    async with connected(site) as client:
        runs, thread = client.runs, await new_thread(client)
        with pytest.raises(ConflictError, match="nothing to resume"):
            await runs.create(thread, AGENT, command={"resume": "Fig"})
        values = await runs.wait(thread, AGENT, input=ask("Report"))
        [question] = values["__interrupt__"]
        assert (words(values)[-1], question["value"]["choices"]) == ("Which fruit?", ["Quince", "Fig"])
        state = await client.threads.get_state(thread)
        assert (state["next"], state["interrupts"]) == ([AGENT], [question])

        both = Reply(calls=tuple(("write_file", {"path": f"{REPORT}{n}", "content": "Figs"}) for n in "12"))
        site.model.script = lambda request: call("write_file", path=REPORT, content=request.said[-1])
        parts = [part async for part in runs.stream(thread, AGENT, command={"resume": "Fig"}, version="v2")]
        [approval] = parts[-1]["interrupts"]
        asked = approval["value"]
        assert (asked["tool"], asked["arguments"]) == ("write_file", {"path": REPORT, "content": "Fig"})
        [waiting] = await client.threads.search(status="interrupted")
        assert waiting["interrupts"] == {AGENT: [approval]}
        with pytest.raises(httpx.HTTPStatusError, match="one of approve, deny, always"):
            await runs.create(thread, AGENT, command={"resume": "sure"})
        assert not list(site.home.glob("threads/**/report.txt"))

        site.model.script = lambda request: "Written."
        values = await runs.wait(thread, AGENT, command={"resume": {approval["id"]: "approve"}})
        assert (words(values)[-1], "__interrupt__" in values) == ("Written.", False)
        assert [path.read_text() for path in site.home.glob("threads/**/report.txt")] == ["Fig"]
        assert [each["status"] for each in await runs.list(thread)] == ["success", "interrupted", "interrupted"]

        site.model.script = lambda request: "Left undone." if "Denied" in request.texts[-1] else both
        ids = [each["id"] for each in (await runs.wait(thread, AGENT, input=ask("More")))["__interrupt__"]]
        assert (
            words(await runs.wait(thread, AGENT, command={"resume": dict.fromkeys(ids, False)}))[-1] == "Left undone."
        )
        assert (await client.threads.get(thread))["status"] == "idle"
        decisions = await site.sql("SELECT state, decided_by FROM approvals ORDER BY id")
        assert decisions == [("used", OPERATOR), *[("denied", OPERATOR)] * len(ids)]


async def test_deleting_a_thread_stops_its_run_and_leaves_nothing_for_one_of_the_same_id(any_site, monkeypatch):
    monkeypatch.setattr(erasure, "STOPPING_SECONDS", 0.3)
    monkeypatch.setattr(erasure, "LOOK_SECONDS", 0)
    site = any_site
    site.model.script = WRITING
    async with connected(site) as client:
        runs, thread = client.runs, await new_thread(client, fruit="quince")
        await runs.wait(thread, AGENT, input=ask("About quinces"), metadata={"fruit": "quince"})
        site.model.script = lambda request: Reply(pieces=("More quinces are ", asyncio.Event()))
        stream = runs.stream(thread, AGENT, input=ask("More quinces"), stream_mode="messages-tuple")
        assert [(await anext(stream)).event for _ in range(2)] == ["metadata", "messages"]
        await runs.create(thread, AGENT, input=ask("And quinces"), multitask_strategy="enqueue")
        assert [path.name for path in site.home.glob("threads/*")] == [thread]

        await client.threads.delete(thread)
        assert [part.event async for part in stream][-2:] == ["error", "end"]
        await until(lambda: not site.model.listening)
        for table in ("threads", "web_threads", "web_runs", "runs", "inbox", "outbox", "transcript", "model_calls"):
            assert await site.sql(f"SELECT * FROM {table}") == []
        assert not [*site.home.glob("threads/*"), *(path for path in site.home.glob("blobs/**/*") if path.is_file())]
        assert await site.sql("SELECT actor, place FROM audit WHERE action = 'erased'") == [(OPERATOR, f"web:{thread}")]
        with pytest.raises(NotFoundError):
            await client.threads.delete(thread)

        site.model.script = WRITING
        values = await runs.wait(thread, AGENT, input=ask("Afresh"), if_not_exists="create")
        assert (values["title"], site.model.requests[-1].said) == ("Afresh", ["Afresh"])
        async with open_storage(site.config, site.clock) as database:
            await Pruner(database, site.home, lambda: site.config.settings).prune()
        assert list(site.home.glob("threads/**/report.txt"))


async def test_an_admin_raises_a_budget_in_their_own_name_and_can_delete_anyones_thread_with_its_sandbox(
    site, bubblewrap
):
    (site.home / "config.yaml").write_text("budgets: {run: {tokens: 30000}}")
    admin, sleep = SignIn(f"slack:{site.chat.user}", "Admin"), unique_sleep()
    dear = Reply(calls=(("bash", {"command": sleep, "background": True}),), usage=(30_000, 10, 0))
    site.model.script = lambda request: "Started." if "Raised by Admin" in request.texts[-1] else dear

    async with (
        connected(site, HARTLINE_ADMINS=admin.principal, **bubblewrap) as operator,
        signed_in(site, admin) as client,
    ):
        thread = await new_thread(client)
        [asked] = (await client.runs.wait(thread, AGENT, input=ask("Start")))["__interrupt__"]
        assert asked["value"]["choices"] == ["approve"]
        assert await operator.threads.search() == []
        with pytest.raises(PermissionDeniedError):
            await operator.runs.create(thread, AGENT, command={"resume": True})
        assert words(await client.runs.wait(thread, AGENT, command={"resume": True}))[-1] == "Started."
        assert await site.sql("SELECT decided_by FROM approvals") == [(admin.principal,)]
        await until(lambda: processes(sleep))
        await operator.threads.delete(thread)
        await until(lambda: not (processes(sleep) or launchers(site.home)))


async def test_the_manuals_example_prints_the_answer(site):
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/api.md").read_text(), re.DOTALL)[1]
    async with site.serving():
        env = os.environ | {"URL": site.url, "TOKEN": TOKEN}
        done = await asyncio.to_thread(subprocess.run, [sys.executable, "-c", example], env=env, capture_output=True)
    assert done.stdout == b"You said: What is 17% of 2,300?", done.stderr
