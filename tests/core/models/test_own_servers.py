"""Ollama, vLLM and llama.cpp, from a name and an address alone."""

import asyncio
import json
import os

import pytest
from aiohttp import web

from core.models import catalogue
from core.models.catalogue import Models
from core.models.errors import Overflow
from core.models.model import UNKNOWN_WINDOW
from core.models.settings import NamedModel
from tests.core.models.talk import Talk, model_on, one_reply, settings_for
from tests.emulators.model import Failure, ScriptedModel
from tests.emulators.ollama import NAME
from tests.installed import Installation
from tests.needs import missing


class Describing(ScriptedModel):
    def __init__(self, pages):
        super().__init__()
        self.pages, self.asked = pages, []

    def routes(self):
        return [*super().routes(), *(web.get(path, self._page) for path in self.pages)]

    async def _page(self, http):
        self.asked.append(http.path)
        return web.Response(text=json.dumps(self.pages[http.path]))


VLLM = {"/v1/models": {"data": [{"id": "other", "max_model_len": 4096}, {"id": "org/a", "max_model_len": 12_000}]}}
LLAMA_CPP = {
    "/v1/models": {"data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131_072}}]},
    "/props": {"default_generation_settings": {"n_ctx": 8192}, "modalities": {"vision": True}},
}


@pytest.mark.parametrize(
    ("name", "pages", "window", "sees"),
    [
        ("hosted_vllm/org/a", VLLM, 12_000, False),
        ("openai/org/a", VLLM, 12_000, False),
        ("openai/a", LLAMA_CPP, 8192, True),
        ("openai/a", {"/v1/models": {"data": ["a"]}}, UNKNOWN_WINDOW, False),
        ("openai/a", {"/v1/models": "Welcome"}, UNKNOWN_WINDOW, False),
        ("openai/a", {}, UNKNOWN_WINDOW, False),
    ],
)
async def test_the_window_is_the_one_that_the_server_names(name, pages, window, sees):
    async with Describing(pages) as server:
        model = await model_on(server, model=name)
        assert (model.window, model.sees) == (window, sees)
        assert (await Talk("hi").turn(model)).message["content"] == "You said: hi"


async def test_a_hosted_provider_is_not_asked():
    async with Describing(VLLM) as server:
        await model_on(server, model="openrouter/org/a")
        assert server.asked == []


@pytest.mark.parametrize(
    ("trained", "parameters", "given", "window"),
    [
        (131_072, "", {}, 16_384),
        (8192, "", {}, 8192),
        (131_072, "num_ctx    65536", {}, 65_536),
        (131_072, "", {"context_tokens": 40_000}, 40_000),
        (131_072, "", {"options": {"num_ctx": 5000}}, 5000),
        (131_072, "", {"model": f"ollama/{NAME}"}, 16_384),
    ],
)
async def test_ollama_is_always_told_the_window_and_not_to_truncate(ollama, trained, parameters, given, window):
    ollama.shown["model_info"]["llama.context_length"] = trained
    ollama.shown["parameters"] = parameters
    model = await model_on(ollama, **given)
    await Talk().turn(model)
    body = ollama.requests[0].body
    assert (model.window, body["options"], body["truncate"]) == (window, {"num_ctx": window}, False)


async def test_ollama_is_reached_at_the_address_of_its_openai_endpoint_too(ollama):
    assert (await one_reply(ollama, "Hi", base_url=f"{ollama.url}/v1/")).usage.cost is None


async def test_a_server_is_asked_once_for_all_callers_even_if_one_is_stopped(ollama):
    ollama.shown["capabilities"].append("vision")
    models, settings = Models(), settings_for(ollama)
    stopped, *others = [asyncio.create_task(models.get("a", settings)) for _ in range(5)]
    await asyncio.sleep(0)
    stopped.cancel()
    (model,) = set(await asyncio.gather(*others))
    await Talk().turn(await models.get("a", settings))
    assert (model.sees, ollama.times_asked) == (True, 1)


@pytest.mark.parametrize(("wait", "window"), [(0, 4096), (600, 16_384)])
async def test_a_server_that_was_down_is_asked_again_after_a_while(ollama, monkeypatch, wait, window):
    monkeypatch.setattr(catalogue, "ASK_AGAIN_SECONDS", wait)
    models, settings = Models(), settings_for(ollama)
    shown, ollama.shown = ollama.shown, Failure(503)
    model = await models.get("a", settings)
    ollama.shown = shown | {"parameters": "num_ctx 4096"}
    assert await models.get("a", settings) is model
    assert model.window == window


@pytest.fixture
def real_ollama(monkeypatch):
    url = os.environ.get("HARTLINE_TEST_OLLAMA") or missing("Ollama: see tests/core/models/ollama_server.sh")
    monkeypatch.setenv("OLLAMA_API_BASE", url)
    return url


@pytest.mark.real_model
async def test_a_real_ollama_answers_from_two_settings(real_ollama, tmp_path):
    hartline = Installation(
        tmp_path, {"HARTLINE_MODEL": "ollama_chat/tiny", "HARTLINE_MODEL_BASE_URL": real_ollama}, warm=True
    )
    try:
        asked = await hartline.run("ask", "What is the capital of France?")
        assert asked.process.returncode == 0
        assert "Paris" in asked.out
    finally:
        await hartline.close()


@pytest.mark.real_model
async def test_a_real_ollama_names_its_window_and_refuses_what_does_not_fit(real_ollama):
    model = await Models().get("tiny", NamedModel(model="ollama/tiny", base_url=real_ollama))
    assert (model.window, model.sees) == (8192, False)
    with pytest.raises(Overflow):
        await Talk("word " * 9000).turn(model)
