import json
import re
from itertools import pairwise

import pytest
from aiohttp import web

from tests.core.models.talk import Talk, model_on
from tests.emulators.anthropic import REDACTED
from tests.emulators.base import Server
from tests.emulators.model import Failure, Reply, in_turn

LS = [("bash", {"command": "ls"})]
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


@pytest.mark.parametrize(("reasoning", "kind"), [("A long plan", "thinking"), (REDACTED, "redacted_thinking")])
async def test_claude_gets_its_signed_thinking_back(claude, reasoning, kind):
    claude.script = in_turn(Reply("Looking.", LS, reasoning=reasoning), "Done")
    talk, model = Talk(), await model_on(claude, options=THINKING)
    await talk.turn(model)
    await talk.turn(model)
    assert len(claude.requests[-1].blocks(kind)) == 1
    assert "thinking" in claude.requests[-1].body


async def test_a_job_passes_from_provider_to_provider_without_their_reasoning(model, claude, ollama):
    talk, servers = Talk(), (claude, model, ollama)
    models = [await model_on(server) for server in servers]
    for number, server in enumerate(servers):
        reply = Reply(calls=LS, reasoning=f"Plan {number}", call_id="functions.bash:0" + "x" * 40)
        server.script = lambda request, reply=reply: reply
        await talk.turn(models[number])
    talk.say("And?")
    for number, server in enumerate(servers):
        await models[number].reply(talk.messages, [], talk.previews.append)
        assert re.findall(r"Plan \d", json.dumps(server.requests[-1].body)) == [f"Plan {number}"]
        assert server.requests[-1].results == ["42"] * 3


async def test_claude_takes_up_anothers_turn_without_thinking_and_thinks_again_in_the_next(model, claude):
    model.script, claude.script = in_turn(Reply(calls=LS)), lambda request: "Done"
    talk, thinker = Talk(), await model_on(claude, options=THINKING)
    await talk.turn(await model_on(model))
    await talk.turn(thinker)
    talk.say("More")
    await talk.turn(thinker)
    assert ["thinking" in request.body for request in claude.requests] == [False, True]
    assert "Expected `thinking`" in claude.violations.pop()


async def test_openrouter_gets_its_reasoning_details_back_whole(model):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 1, "data": "c2VhbGVk"}
    details = [{**text, "text": "A "}, {**text, "text": "plan"}, {**text, "signature": "c2ln"}, sealed]
    model.script = in_turn(Reply(calls=LS, pieces=[{"reasoning_details": [each]} for each in details]), "Done")
    talk, routed = Talk(), await model_on(model, model="openrouter/anthropic/claude-sonnet-4.5")
    await talk.turn(routed)
    await talk.turn(routed)
    system, _, reply, result = model.requests[-1].messages
    assert reply["reasoning_details"] == [{**text, "text": "A plan", "signature": "c2ln"}, sealed]
    assert "cache_control" in system["content"][-1]
    assert "cache_control" in result["content"][-1]


async def test_a_signature_on_a_call_in_openais_format_is_given_back(model):
    extra = {"google": {"thought_signature": "c2ln"}}
    made = {"index": 0, "id": "a", "type": "function", "function": {"name": "bash", "arguments": "{}"}}
    model.script = in_turn(Reply(pieces=[{"tool_calls": [{**made, "extra_content": extra}]}]), "Done")
    talk, scripted = Talk(), await model_on(model)
    await talk.turn(scripted)
    await talk.turn(scripted)
    assert model.requests[-1].messages[2]["tool_calls"][0]["extra_content"] == extra


class Recording(Server):
    """Answers every request with the same events."""

    def __init__(self, *events):
        self.events, self.bodies = events, []

    @property
    def env(self):
        return {"HARTLINE_MODEL": "", "HARTLINE_MODEL_BASE_URL": self.url, "HARTLINE_MODEL_API_KEY": "key"}

    def routes(self):
        return [web.post("/{path:.*}", self._answer)]

    async def _answer(self, http):
        self.bodies.append(await http.json())
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in self.events)
        return web.Response(text=text, content_type="text/event-stream")


async def test_gemini_gets_its_thought_signature_back_and_no_other_model_does(model):
    signed = {"functionCall": {"name": "bash", "args": {"command": "ls"}}, "thoughtSignature": "c2lnbmVk"}
    thought = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Secret", "thought": True}]}}]}
    called = {"candidates": [{"content": {"role": "model", "parts": [signed]}, "finishReason": "STOP"}]}
    async with Recording(thought, called) as server:
        talk, gemini = Talk(), await model_on(server, model="gemini/gemini-3-pro-preview")
        await talk.turn(gemini)
        await talk.turn(gemini)
    assert [part.get("thoughtSignature") for part in server.bodies[1]["contents"][1]["parts"]][-1] == "c2lnbmVk"
    assert talk.previews == []
    talk.messages[-2:] = []
    await talk.turn(await model_on(model))
    assert "c2lnbmVk" not in str(model.requests[0].body)


async def test_openai_gets_its_reasoning_items_back():
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}
    made = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "bash", "arguments": ""}
    done = {**made, "arguments": "{}", "status": "completed"}
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5", "status": "completed"}
    events = [
        {"type": "response.output_item.added", "output_index": 1, "item": made},
        {"type": "response.function_call_arguments.delta", "output_index": 1, "item_id": "fc_1", "delta": "{}"},
        {"type": "response.output_item.done", "output_index": 1, "item": done},
        {"type": "response.completed", "response": {**response, "output": [thought, done]}},
    ]
    async with Recording(*events) as server:
        talk, model = Talk(), await model_on(server, model="openai/responses/gpt-5")
        await talk.turn(model)
        await talk.turn(model)
    assert [item["encrypted_content"] for item in server.bodies[1]["input"] if item["type"] == "reasoning"] == [
        "c2VhbGVk"
    ]


def mistral(request):
    if any(not re.fullmatch(r"[A-Za-z0-9]{9}", each.get("tool_call_id", "a" * 9)) for each in request.messages):
        return Failure(400, "Tool call IDs should be alphanumeric strings with length 9!")
    roles = [each["role"] for each in request.messages[1:] if each["role"] != "tool" and not each.get("tool_calls")]
    if any(first == second for first, second in pairwise(roles)):
        return Failure(400, "After the optional system message, conversation roles must alternate user/assistant/...")
    return "Fine"


def gemma(request):
    if any((each["role"] == "user") != (index % 2 == 0) for index, each in enumerate(request.messages[1:])):
        return Failure(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    return "Fine"


def kimi(request):
    if any(each.get("tool_calls") and not each.get("reasoning_content") for each in request.messages):
        return Failure(400, "thinking is enabled but reasoning_content is missing in assistant tool call message")
    return "Fine"


def old(request):
    return Failure(400, "Unrecognized request argument: stream_options") if "stream_options" in request.body else "Fine"


@pytest.mark.parametrize(
    ("name", "template", "refusals"),
    [("Mistral-Small-3.2", mistral, 0), ("a", mistral, 2), ("a", gemma, 2), ("a", kimi, 1), ("a", old, 1)],
)
async def test_a_strict_server_is_sent_the_form_it_demands_and_refuses_only_at_first(model, name, template, refusals):
    model.script = lambda request: Reply(calls=LS * 2)
    talk = Talk("One")
    talk.say("Two")
    await talk.turn(await model_on(model))
    talk.say("Three")
    model.script, strict = template, await model_on(model, model=f"hosted_vllm/{name}")
    for _ in range(2):
        assert (await talk.turn(strict)).message["content"] == "Fine"
        talk.say("More")
    assert len(model.requests) == 3 + refusals
    assert all(words in str(model.requests[-1].messages) for words in ("One", "Two", "Three", "42", "ls"))


async def test_a_server_that_refuses_its_own_reasoning_is_not_sent_it(model):
    def script(request):
        if "reasoning_content" in str(request.messages):
            return Failure(400, "messages.2: property 'reasoning_content' is unsupported")
        return "Done" if request.results else Reply(calls=LS, reasoning="Plan")

    model.script = script
    talk, scripted = Talk(), await model_on(model)
    await talk.turn(scripted)
    assert (await talk.turn(scripted)).message["content"] == "Done"


async def test_other_servers_get_the_history_as_it_is_with_no_cache_markers(model):
    model.script = in_turn(Reply(calls=LS), "Done")
    talk, scripted = Talk(), await model_on(model)
    await talk.turn(scripted)
    talk.say("More")
    await talk.turn(scripted)
    sent = model.requests[-1]
    assert [each["role"] for each in sent.messages] == ["system", "user", "assistant", "tool", "user"]
    assert sent.messages[3] == talk.messages[3]
    assert "cache_control" not in str(sent.body)


async def test_claudes_cache_markers_stay_on_the_prefix_and_follow_the_newest_message(claude):
    claude.script = lambda request: Reply(calls=LS)
    talk, model = Talk(), await model_on(claude)
    for _ in range(4):
        await talk.turn(model)
    for request in claude.requests:
        assert request.markers[:2] == [request.body["tools"][-1], request.body["system"][-1]]
        assert request.markers[-1] == request.messages[-1]["content"][-1]
    assert claude.requests[-1].markers[2] == claude.requests[-2].markers[-1]


async def test_a_name_that_no_tool_could_have_does_not_spoil_every_later_request(model):
    model.script = lambda request: Reply(calls=[("multi_tool_use.parallel", {}), ("run it " * 20, {})])
    talk, scripted = Talk(), await model_on(model)
    await talk.turn(scripted)
    await talk.turn(scripted)
    names = [call["function"]["name"] for call in model.requests[-1].messages[2]["tool_calls"]]
    assert [bool(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)) for name in names] == [True, True]


@pytest.mark.parametrize("value", ["NaN", "1e999", '"\\ud83d"'])
async def test_arguments_that_only_python_takes_for_json_are_not_sent_back(claude, value):
    talk = Talk()
    made = {"id": "toolu_1", "type": "function", "function": {"name": "bash", "arguments": f'{{"command": {value}}}'}}
    talk.messages.append({"role": "assistant", "content": None, "tool_calls": [made]})
    talk.messages.append({"role": "tool", "tool_call_id": "toolu_1", "content": "Error: bash was not run."})
    await talk.turn(await model_on(claude))
    assert [block["input"] for block in claude.requests[-1].blocks("tool_use")] == [{}]
