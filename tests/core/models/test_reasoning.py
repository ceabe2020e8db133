import pytest

from core.models.errors import Empty, Unusable
from tests.core.models.talk import Talk, calls_in, model_on, one_reply
from tests.emulators.model import Reply

HARMONY = "<|channel|>analysis<|message|>Secret<|end|><|start|>assistant<|channel|>"


@pytest.mark.parametrize(
    "text",
    [
        "<think>Secret</think>\n\nIt is 4.",
        "\n<thinking>\nSecret with ``` and `</thinking>` in it\n</thinking>It is 4.",
        "<Reasoning>Secret</Reasoning>It is 4.",
        "<thought>Secret</thought>It is<think>Secret</think> 4.",
        "[THINK]Secret[/THINK]It is 4.",
        "◁think▷Secret◁/think▷It is 4.",
        "<|channel>thought\nSecret<channel|>It is 4.",
        "<|START_THINKING|>Secret<|END_THINKING|><|START_RESPONSE|>It is 4.<|END_RESPONSE|>",
        "It is 4.<think>Secret, never closed",
        f"{HARMONY}final<|message|>It is 4.<|return|>",
        "analysisSecret.assistantfinalIt is 4.",
    ],
)
async def test_inline_reasoning_never_shows_however_it_is_split(model, text):
    model.script = lambda request: Reply(pieces=tuple(text))
    talk = Talk()
    assert (await talk.turn(await model_on(model))).message == {"role": "assistant", "content": "It is 4."}
    assert len(talk.previews) > 3
    assert all("It is 4.".startswith(preview) for preview in talk.previews)


@pytest.mark.parametrize(
    "text",
    [
        "Strip `<think>` and `</think>` first.",
        "```xml\n<think>\nplan\n</think>\n```",
        "Models put it between <think> and </think> tags.",
        'It ends with "</think>".',
        "<report>\n  <reasoning>Cheaper</reasoning>\n</report>",
        "analysis of the data shows that a < b [1",
        "```\n<|start|>assistant<|channel|>final<|message|>Hi\n```",
    ],
)
async def test_text_that_only_looks_like_reasoning_stays_whole(model, text):
    assert (await one_reply(model, Reply(pieces=tuple(text)))).message["content"] == text


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_reasoning_in_a_field_of_its_own_does_not_hold_up_the_preview(model, field):
    model.script = lambda request: Reply(pieces=({field: "Secret"}, "It is ", "4."))
    talk = Talk()
    assert (await talk.turn(await model_on(model, model="openai/qwq"))).message["content"] == "It is 4."
    assert talk.previews == ["It is ", "It is 4."]


@pytest.mark.parametrize("thought", ["Secret\n", "Secret:\n```python\nx = 1\n"])
async def test_reasoning_that_the_template_opened_is_dropped_and_not_previewed_again(model, thought):
    model.script = lambda request: Reply(pieces=(thought, "</th", "ink>", "It is 4."))
    unknown = await model_on(model)
    assert (await Talk().turn(unknown)).message["content"] == "It is 4."
    await (talk := Talk()).turn(unknown)
    assert talk.previews == ["It is 4."]


async def test_a_kind_of_model_that_starts_in_its_reasoning_is_never_previewed_there(model):
    model.script = lambda request: Reply(pieces=("Secret", "</think>", "It is ", "4."))
    await (talk := Talk()).turn(await model_on(model, model="openai/DeepSeek-R1-Distill-Qwen-7B"))
    assert talk.previews == ["It is ", "It is 4."]


async def test_one_of_that_kind_that_answers_outright_is_previewed_from_then_on(model):
    model.script = lambda request: Reply(pieces=("It is ", "4."))
    suspect = await model_on(model, model="openai/glm-4-9b")
    assert (await Talk().turn(suspect)).message["content"] == "It is 4."
    await (talk := Talk()).turn(suspect)
    assert talk.previews == ["It is ", "It is 4."]


@pytest.mark.parametrize(("name", "text"), [("scripted", "<think>Secret"), ("qwq-32b", "Secret")])
async def test_reasoning_that_uses_up_the_output_limit_is_no_answer(model, name, text):
    with pytest.raises(Unusable, match="on reasoning") as failure:
        await one_reply(model, Reply(text, finish="length"), model=f"openai/{name}")
    assert failure.value.usage.output_tokens > 0


async def test_reasoning_alone_is_an_empty_reply(model):
    with pytest.raises(Empty):
        await one_reply(model, "<think>Secret</think>\n")


async def test_a_call_on_a_harmony_channel_is_made(model):
    text = f'{HARMONY}commentary to=functions.bash <|constrain|>json<|message|>{{"command": "ls"}}<|call|>'
    model.script = lambda request: Reply(pieces=tuple(text))
    talk = Talk()
    assert calls_in(await talk.turn(await model_on(model))) == [("bash", {"command": "ls"})]
    assert talk.previews == []


async def test_a_call_that_is_only_considered_is_not_made(model):
    reply = await one_reply(model, '<think><tool_call>{"name": "bash", "arguments": {}}</tool_call></think>No.')
    assert reply.message == {"role": "assistant", "content": "No."}


@pytest.mark.parametrize("name", ["grok-4-fast-non-reasoning", "qwen3.5-no-think"])
async def test_a_long_answer_is_kept_from_a_model_whose_name_says_that_it_does_not_reason(model, name):
    model.script = lambda request: Reply("The first part", finish="length")
    reply = await Talk().turn(await model_on(model, model=f"openai/{name}"))
    assert (reply.message["content"], reply.cut_off) == ("The first part", True)


async def test_a_reply_of_invisible_characters_is_empty(model):
    with pytest.raises(Empty):
        await one_reply(model, Reply("\u200b \ufeff"))
