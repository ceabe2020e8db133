import time
from email.utils import formatdate

import pytest

from core.models import tokens
from core.models.catalogue import Models
from core.models.errors import ModelFailed, Overflow, TryAgain
from core.models.settings import ModelSettings
from tests.core.models.talk import TOOLS, Talk, one_reply, settings_for
from tests.emulators.model import Failure, Reply


@pytest.mark.parametrize(
    ("who", "words", "window"),
    [
        ("model", "This model's maximum context length is 128000 tokens. However, you sent 130000 tokens.", 128000),
        ("model", "Your input exceeds the context window of this model.", None),
        ("model", "The decoder prompt (length 9000) is longer than the maximum model length of 8192.", 8192),
        ("model", "You passed 9000 input tokens. However, the model's context length is only 8192 tokens", 8192),
        ("model", "request (3031 tokens) exceeds the available context size (2048 tokens), try increasing it", 2048),
        ("claude", "prompt is too long: 210000 tokens > 200000 maximum", 200000),
        ("claude", "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000", 200000),
        ("ollama", "the input length exceeds the context length", None),
    ],
)
async def test_overflow_is_known_in_each_servers_words(model, claude, ollama, who, words, window):
    with pytest.raises(Overflow) as failure:
        await one_reply({"model": model, "claude": claude, "ollama": ollama}[who], Failure(400, words))
    assert failure.value.window == window


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (Failure(429, "You exceeded your current quota, please check your plan and billing details."), "used up"),
        (Failure(400, "Your credit balance is too low to access the API."), "used up"),
        (Failure(402), "used up"),
        (Failure(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'), "start vLLM with"),
        (Failure(500, "tools param requires --jinja flag"), "with --jinja"),
    ],
)
async def test_what_waiting_will_not_cure_is_not_tried_again(model, failure, advice):
    with pytest.raises(ModelFailed, match=advice) as raised:
        await one_reply(model, failure)
    assert not isinstance(raised.value, TryAgain)


@pytest.mark.parametrize(
    ("failure", "seconds"),
    [
        (Failure(429, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (Failure(503, headers={"Retry-After": formatdate(time.time() - 60, usegmt=True)}), 0),
        (Failure(429, headers={"Retry-After": "soon"}), None),
        (Failure(429, "You exceeded your current quota. Please retry in 12.5s."), 12.5),
    ],
)
async def test_a_wait_is_read_in_each_form(model, failure, seconds):
    with pytest.raises(TryAgain) as raised:
        await one_reply(model, failure)
    assert raised.value.seconds == seconds


@pytest.mark.parametrize(
    ("name", "place"),
    [("openai/a", "HARTLINE_MODEL_API_KEY"), ("fast", "models.fast.api_key in config.yaml"), ("openai/b", "openai/b")],
)
async def test_an_error_points_at_the_settings_of_the_model_that_failed(model, name, place):
    wrong = settings_for(model, api_key="wrong")
    settings = ModelSettings(
        model="openai/a", model_base_url=wrong.base_url, model_api_key="wrong", models={"fast": wrong}
    )
    with pytest.raises(ModelFailed, match=place) as failure:
        await Talk().turn(await Models().get(name, settings.named(name)))
    assert ("HARTLINE_MODEL" in str(failure.value)) == (name == "openai/a")


async def test_tokens_are_counted_here_when_the_server_reports_none(model):
    usage = (await one_reply(model, Reply("one two three", reasoning="four five "))).usage
    assert (usage.output_tokens, usage.estimated, usage.cost) == (5, True, None)
    assert 0 < usage.input_tokens - tokens.of_json(TOOLS) < 60


async def test_a_listed_model_is_priced_from_the_table_with_its_cached_tokens_cheaper(model, claude):
    reply = Reply("Hi", usage=(10_000, 1000, 8000))
    for server, name, cost in ((model, "openai/gpt-4o", 0.025), (claude, "anthropic/claude-sonnet-4-5", 0.0234)):
        usage = (await one_reply(server, reply, model=name)).usage
        assert (usage.input_tokens, usage.cached_tokens, usage.cost) == (10_000, 8000, pytest.approx(cost))


async def test_a_listed_model_on_a_server_of_another_kind_is_priced_too(model):
    assert (await one_reply(model, Reply("Hi", usage=(1000, 10, 0)), model="openai/deepseek-chat")).usage.cost > 0


def test_an_option_of_the_wrong_shape_is_refused_by_name(model):
    with pytest.raises(ValueError, match="extra_body must hold names and values"):
        settings_for(model, options={"extra_body": "top_k=20"})
