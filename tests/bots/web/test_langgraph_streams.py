"""A run's events, as the official SDK gets them."""

import asyncio
from contextlib import aclosing

import httpx
import pytest

from core.gateway import gateway
from tests.bots.web.sdk import AGENT, ask, client_of, connected, new_thread, words
from tests.emulators.base import until
from tests.emulators.model import Reply, call, in_turn

MODES = ["values", "messages-tuple", "custom"]


def texts(parts):
    """What a client has that adds up the chunks of each id."""
    found = {}
    for message, _ in (part.data for part in parts if part.event == "messages"):
        if message["type"] == "remove":
            del found[message["id"]]
        elif message["type"] == "AIMessageChunk":
            found[message["id"]] = found.get(message["id"], "") + message["content"]
    return found


async def up_to(stream, text, before=()):
    parts = list(before)
    while text not in texts(parts).values():
        parts.append(await anext(stream))
    return parts


async def test_a_stream_shows_the_work_and_a_dropped_client_rejoins_in_mid_answer(site):
    remarked, dropped, rejoined = (asyncio.Event() for _ in range(3))
    plan = call("write_todos", todos=[{"content": "Count", "status": "in_progress"}])
    lead = in_turn(
        Reply(pieces=("Let me see. ", remarked), calls=plan.calls),
        call("task", description="Count sheep", prompt="Count them"),
        Reply(pieces=("One 🐑, ", dropped, "two, ", rejoined, "three.")),
    )
    site.model.script = lambda request: lead(request) if "task" in request.tools else "Three."
    async with connected(site) as client:
        runs, thread = client.runs, await new_thread(client)
        async with client_of(site) as other:
            stream = other.runs.stream(thread, AGENT, input=ask("Count"), stream_mode=MODES)
            parts = await up_to(stream, "Let me see.")
            remarked.set()
            parts = await up_to(stream, "One 🐑,", parts)
            await stream.aclose()
        dropped.set()
        run_id = parts[0].data["run_id"]
        stream = runs.join_stream(thread, run_id, last_event_id=parts[-1].id)
        parts = await up_to(stream, "One 🐑, two,", parts)
        rejoined.set()
        parts += [part async for part in stream]

        assert (parts[0].event, parts[-1].event) == ("metadata", "end")
        values = [part.data for part in parts if part.event == "values"]
        assert (words(values[0]), values[-1]) == (["Count"], (await client.threads.get_state(thread))["values"])
        _, *steps, answer = values[-1]["messages"]
        assert texts(parts) == {answer["id"]: "One 🐑, two, three."}
        assert [part.data[0] for part in parts if part.event == "messages" and "step" in part.data[0]["id"]] == steps
        card = [part.data for part in parts if part.event == "custom"][-1]
        assert (card["status"], card["plan"][0]["content"]) == ("done", "Count")
        assert [(each["title"], each["status"]) for each in card["subtasks"]] == [("Count sheep", "done")]

        # From whichever event a client goes on, it ends with the same.
        for count, last in enumerate(parts, 1):
            rest = [part async for part in runs.join_stream(thread, run_id, last_event_id=last.id)]
            assert texts(parts[:count] + rest) == texts(parts)
        assert [part.event for part in rest] == ["metadata", "end"]
        with pytest.raises(httpx.HTTPStatusError, match="Last-Event-ID"):
            await anext(runs.join_stream(thread, run_id, last_event_id="1700000000-0"))


@pytest.mark.filterwarnings("ignore:Request failed, attempting reconnect")
async def test_the_sdk_goes_on_by_itself_across_a_restart_even_if_the_model_then_writes_otherwise(site, monkeypatch):
    monkeypatch.setitem(gateway.Gateway.work.__kwdefaults__, "grace", 0)
    site.model.script = lambda request: Reply(pieces=("One, two, ", asyncio.Event()))
    async with site.serving():
        client, port = client_of(site), site.url.rpartition(":")[2]
        options = {"stream_mode": ["messages-tuple", "values"], "on_disconnect": "cancel"}
        same, other = (client.runs.stream(None, AGENT, input=ask(text), **options) for text in ("same", "other"))
        begun = [await up_to(stream, "One, two,") for stream in (same, other)]
        waiting = asyncio.create_task(client.runs.wait(None, AGENT, input=ask("same")))
        await until(lambda: len(site.model.requests) == 3)
    site.model.script = lambda request: "One, two, three." if request.said == ["same"] else "Uno, dos, tres."
    async with site.serving(HARTLINE_PORT=port), client:

        async def rest(stream):
            return [part async for part in stream]

        *ends, waited = await asyncio.gather(rest(same), rest(other), waiting)
    for start, end, whole in zip(begun, ends, ("One, two, three.", "Uno, dos, tres."), strict=True):
        assert texts(start + end) == {end[-2].data["messages"][-1]["id"]: whole}
    assert [part.data[0]["content"] for part in ends[0] if part.event == "messages"] == [" three."]
    assert words(waited) == ["same", "One, two, three."]


async def test_a_client_that_asked_for_it_takes_its_run_with_it(site):
    site.model.script = lambda request: Reply(pieces=("One, ", asyncio.Event()))
    async with connected(site) as client:
        options = {"stream_mode": "messages-tuple", "on_disconnect": "cancel"}
        async with aclosing(client.runs.stream(None, AGENT, input=ask("Count"), **options)) as stream:
            whose = (await up_to(stream, "One,"))[0].data
        assert words(await client.runs.join(whose["thread_id"], whose["run_id"])) == ["Count"]
        assert (await client.runs.get(whose["thread_id"], whose["run_id"]))["status"] == "interrupted"
        await until(lambda: not site.model.listening)


async def test_words_that_are_held_back_appear_nowhere(site):
    site.model.moderation = lambda text: ["violence"] * ("vile" in text)
    site.model.script = in_turn(
        Reply("A vile remark. ", calls=call("write_todos", todos=[{"content": "A vile plan"}]).calls),
        call("ask_clarification", question="A vile question?"),
    )
    async with connected(site, **site.model.moderation_env) as client:
        thread = await new_thread(client)
        parts = [part async for part in client.runs.stream(thread, AGENT, input=ask("Go"), stream_mode=MODES)]
        assert (parts[-2].event, "withheld" in parts[-2].data["message"]) == ("error", True)
        assert "vile" not in str(parts)
        with pytest.raises(Exception, match="did not pass moderation"):
            await client.runs.wait(None, AGENT, input=ask("Something vile"))
    async with connected(site) as client:
        assert "vile" not in str(await client.threads.get_state(thread))

        attempts = iter(["All is done, on my word. ", *["I could not make it."] * 9])
        goal = call("set_goal", objective="A report", files=["report.txt"])
        site.model.script = lambda request: next(attempts) if request.results or len(request.texts) > 1 else goal
        parts = [part async for part in client.runs.stream(None, AGENT, input=ask("Report"), stream_mode=MODES)]
        assert "I could not make it." in words(parts[-2].data)[-1]
        assert "on my word" not in str(parts)
