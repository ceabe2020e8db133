import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.models.arguments import mended
from core.models.errors import Unusable
from tests.core.models.talk import Talk, calls_in, model_on, one_reply
from tests.emulators.base import until
from tests.emulators.model import Reply, call, in_turn

CALL = '{"name": "bash", "arguments": {"command": "ls"}}'
LS = ("bash", {"command": "ls"})


def in_pieces(text, size=3):
    return Reply(pieces=tuple(text[at : at + size] for at in range(0, len(text), size)))


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"[{CALL}]",
        f"```json\n{CALL}\n```\nThat lists them.",
        f"```xml\n<tool_call>{CALL}</tool_call>\n```",
        '{"type": "function", "function": {"name": "bash", "arguments": "{\\"command\\": \\"ls\\"}"}}',
        '{"arguments": {"command": "ls"}, "name": "bash"}',
        "{'name': 'bash', 'parameters': {'command': 'ls',}}",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        f"[TOOL_CALLS] [{CALL}]",
        '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
        '<function=bash>{"command": "ls"}</function>',
        "<tool_call>\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
        '<function_calls><invoke name="bash"><parameter name="command">ls</parameter></invoke></function_calls>',
        '<|python_tag|>{"name": "bash", "parameters": {"command": "ls"}}',
        '<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{"command": "ls"}',
    ],
)
async def test_a_call_written_as_text_is_made_and_never_previewed(model, text):
    lead = "It looks like I need an example file:"
    model.script = lambda request: Reply(pieces=(lead, *in_pieces(f"\n{text}", 2).pieces))
    talk = Talk()
    reply = await talk.turn(await model_on(model))
    assert (reply.message["content"], calls_in(reply)) == (lead, [LS])
    assert all(f"{lead}\n".startswith(preview) for preview in talk.previews)
    assert talk.previews[-1] == ""


@pytest.mark.parametrize("form", ["{0}\n{0}", "<tool_call>{0}</tool_call>\n<tool_call>{0}</tool_call>", "[{0}, {0}]"])
async def test_several_written_calls_are_all_made(model, form):
    assert calls_in(await one_reply(model, form.format(CALL))) == [LS, LS]


@pytest.mark.parametrize("heads", [[{"index": 0}, {"index": 1}], [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}]])
async def test_calls_with_no_id_or_with_one_index_are_kept_apart(model, heads):
    function = {"name": "bash", "arguments": '{"command": "ls"}'}
    reply = await one_reply(model, Reply(pieces=[{"tool_calls": [{**head, "function": function}]} for head in heads]))
    assert calls_in(reply) == [LS, LS]
    assert len({each["id"] for each in reply.message["tool_calls"]}) == 2


async def test_a_written_calls_values_keep_their_types_and_their_tags(model):
    text = "<function=bash><parameter=command>5</parameter><parameter=seconds>5</parameter></function>"
    assert calls_in(await one_reply(model, text)) == [("bash", {"command": "5", "seconds": 5})]
    arguments = {"command": "echo\n</think>\n<tool_call>"}
    text = json.dumps({"name": "bash", "arguments": arguments})
    assert calls_in(await one_reply(model, text)) == [("bash", arguments)]


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        ("Go.", '{"name": "Ada", "arguments": {"for": 1}}'),
        ("Go.", '```json\n{"name": "bash", "version": "5.2"}\n```'),
        ("Go.", 'It is defined as {"name": "bash", "description": "Runs it", "parameters": {"type": "object"}}'),
        ("Go.", f'{{"log": [{CALL}]}}'),
        ("Go.", f"Calls come in `<tool_call>` tags, as in `{CALL}`."),
        ("Go.", f"Here is an example:\n```json\n{CALL}\n```"),
        ("Show me the JSON for a tool call that lists files", CALL),
    ],
)
async def test_json_that_is_meant_to_be_read_is_shown(model, asked, text):
    model.script = lambda request: in_pieces(text)
    talk = Talk(asked)
    assert (await talk.turn(await model_on(model))).message == {"role": "assistant", "content": text}
    assert len(talk.previews) > 1


@pytest.mark.parametrize("form", ["```\n{}\n```", "<tool_call>{}</tool_call>"])
async def test_a_call_quoted_from_a_file_is_not_made(model, form):
    model.script = in_turn(call("bash", command="cat notes"), f"The file says:\n{form.format(CALL)}")
    talk, scripted = Talk(), await model_on(model)
    await talk.turn(scripted)
    talk.messages[-1]["content"] = form.format(json.dumps(json.loads(CALL), indent=2))
    assert calls_in(await talk.turn(scripted)) == []


async def test_with_no_tools_on_offer_a_call_is_just_text(model):
    model.script = lambda request: CALL
    assert (await Talk().turn(await model_on(model), tools=[])).message["content"] == CALL


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "bash", "arguments": {"command": "rm -rf /a',
        '<tool_call>{"name": "bash", "arguments": {"command": "rm -rf /a</tool_call>',
        "<function=bash><parameter=command>rm -rf /a",
        "<function=bash><parameter=command>rm -rf /a</function>",
        "[TOOL_CALLS] run it please",
    ],
)
async def test_an_unreadable_written_call_is_asked_for_again(model, text):
    model.script = lambda request: in_pieces(text)
    talk = Talk()
    with pytest.raises(Unusable) as failure:
        await talk.turn(await model_on(model))
    assert "was not run" in failure.value.advice
    assert talk.previews == []


@pytest.mark.parametrize(
    ("arguments", "command"),
    [
        ('{"command": "ls",}', "ls"),
        ("""{'command': 'echo "it\\'s"'}""", 'echo "it\'s"'),
        ('{"command": "a\n\tb\n"}', "a\n\tb\n"),
        ('{command: "grep \\d"}', "grep \\d"),
        (json.dumps('{"command": "ls"}'), "ls"),
    ],
)
async def test_slightly_broken_arguments_are_mended(model, arguments, command):
    assert calls_in(await one_reply(model, Reply(calls=[("bash", arguments)]))) == [("bash", {"command": command})]


@pytest.mark.parametrize("finish", ["length", None])
async def test_arguments_that_were_cut_off_are_left_broken_and_the_next_call_works(model, claude, finish):
    for server in (model, claude):
        server.script = in_turn(Reply(calls=[("bash", '{"command": "rm -rf /a')], finish=finish), "Sorry")
        talk, scripted = Talk(), await model_on(server)
        (made,) = (await talk.turn(scripted)).message["tool_calls"]
        assert made["function"]["arguments"] == '{"command": "rm -rf /a'
        assert (await talk.turn(scripted)).message["content"] == "Sorry"


@pytest.mark.parametrize("arguments", ['{"command": "rm -rf "/a b"/c"}', '{"command": }', "{command: rm -rf /a}"])
def test_arguments_that_would_have_to_be_guessed_are_left_broken(arguments):
    assert mended(arguments) == arguments


@settings(max_examples=60, deadline=None)
@given(st.text("ab \n\"'\\{}[],:`é0", max_size=12), st.lists(st.integers() | st.booleans() | st.none(), max_size=2))
def test_mending_never_changes_a_value_and_never_completes_a_part(text, more):
    value = {"command": text, "more": more}
    for whole in (json.dumps(value)[:-1] + ",}", repr(value)):
        assert json.loads(mended(whole)) == value
        assert all(mended(whole[:end]) == whole[:end] for end in range(len(whole)))


@pytest.mark.parametrize("field", ["content", "reasoning_content"])
async def test_endless_repetition_is_ended(model, field):
    model.script = lambda request: Reply(pieces=({field: "I will now check the file again. " * 4},) * 2000)
    talk = Talk()
    with pytest.raises(Unusable, match="repeating") as failure:
        await talk.turn(await model_on(model))
    assert 0 < failure.value.usage.output_tokens < 5000
    assert not any(talk.previews[-1:])


async def test_repetition_up_to_the_output_limit_is_not_worth_continuing(model):
    with pytest.raises(Unusable, match="repeating"):
        await one_reply(model, Reply(pieces=("And then I check it once more. ",) * 80, finish="length"))


@pytest.mark.parametrize("pieces", [("| 0 " * 30 + "|\n",) * 200, ("I will not waste chalk.\n",) * 200])
async def test_repetition_that_may_be_meant_is_kept(model, pieces):
    assert (await one_reply(model, Reply(pieces=pieces))).message["content"] == "".join(pieces)


@pytest.mark.parametrize("name", ["functions.bash", "bash<|channel|>commentary", " bash\n"])
async def test_a_name_that_the_server_parsed_badly_still_reaches_its_tool(model, name):
    assert calls_in(await one_reply(model, call(name, command="ls"))) == [LS]


async def test_litellm_still_prices_and_reports_a_call_for_a_callback_in_the_options(model):
    costs, model.script = [], lambda _: Reply("Hello.", usage=(1000, 10, 0))

    async def callback(details, *_):
        costs.append(details["response_cost"])

    priced = await model_on(model, model="openai/gpt-4o")
    # Settings can only name the callbacks of other people's services.
    priced._options["success_callback"] = [callback]
    reply = await Talk().turn(priced)
    assert await until(lambda: costs) == [pytest.approx(reply.usage.cost)]
