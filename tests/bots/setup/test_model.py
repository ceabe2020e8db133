"""Where `hartline setup` keeps the model."""

import pytest
import yaml
from dotenv import dotenv_values

from bots.setup.files import Files
from bots.setup.model_entry import VARIABLES, making_default, values_of
from tests.emulators.model import KEY

BY_HAND = """# Ours
models:
  main:  # For hard work
    model: openai/scripted
    base_url: $OUR_SERVER
    api_key: $OUR_KEY
    input_price: 3
  spare: {model: openai/spare, base_url: $OUR_SERVER, api_key: $OUR_KEY}
"""


@pytest.fixture
def setup(unasked, home):
    """Gives config.yaml and .env."""

    async def run(*flags, **env):
        outcome = await unasked(*flags, **env, HARTLINE_SANDBOX="none")
        assert outcome.status == 0, outcome.error
        assert "also set in the environment" not in outcome.out
        saved, config = dotenv_values(home / ".env"), home / "config.yaml"
        del saved["HARTLINE_SANDBOX"]
        return (config.exists() and yaml.safe_load(config.read_text())) or {}, saved

    return run


@pytest.fixture
def by_hand(home, model):
    (home / "config.yaml").write_text(BY_HAND)
    (home / ".env").write_text(f"OUR_SERVER={model.url}/v1\nOUR_KEY={KEY}\n")


async def test_it_makes_an_entry_and_replaces_it_with_its_key(setup, model):
    address = f"{model.url}/v1"
    first = await setup("--model", "openai/scripted", "--model-base-url", address, HARTLINE_MODEL_API_KEY=KEY)

    entry = {"model": "openai/scripted", "base_url": address, "api_key": "$SAVED_SCRIPTED_KEY"}
    assert first == ({"models": {"scripted": entry}}, {"SAVED_SCRIPTED_KEY": KEY})
    assert await setup() == first

    entry |= {"model": "openai/org/Next@2", "api_key": "$SAVED_NEXT_2_KEY"}
    assert await setup("--model", "openai/org/Next@2") == ({"models": {"Next-2": entry}}, {"SAVED_NEXT_2_KEY": KEY})
    assert await setup("--model", "starter") == ({}, {})


async def test_entries_written_by_hand_stay_as_they_are(setup, home, by_hand):
    await setup()
    assert (home / "config.yaml").read_text() == BY_HAND

    await setup("--model", "spare")
    assert (home / "config.yaml").read_text() == f"{BY_HAND}model: spare\n"

    config, _ = await setup("--model", "openai/third")
    assert (config["model"], list(config["models"])) == ("third", ["main", "spare", "third"])
    assert (home / "config.yaml").read_text().startswith(BY_HAND)


@pytest.mark.parametrize("line", ["", "HARTLINE_MODEL=main\n"])
async def test_an_entrys_key_does_not_follow_to_another_address(unasked, home, model, by_hand, line):
    (home / ".env").write_text((home / ".env").read_text() + line)

    assert "refused my key" in (await unasked("--model-base-url", f"{model.url}/v1/")).error
    assert "only while config.yaml has no `models`" in (await unasked("--model", "starter")).error
    assert (model.requests, (home / "config.yaml").read_text()) == ([], BY_HAND)


async def test_a_model_in_variables_stays_in_them(setup, home, model):
    (home / ".env").write_text("".join(f"{name}={value}\n" for name, value in model.env.items()))

    assert await setup("--model", "openai/next") == ({}, model.env | {"HARTLINE_MODEL": "openai/next"})


async def test_a_variable_that_names_an_entry_goes_on_naming_one(setup, home, by_hand):
    (home / ".env").write_text((home / ".env").read_text() + "HARTLINE_MODEL=main\n")
    before = dotenv_values(home / ".env")

    assert (await setup())[1] == before
    assert (await setup("--model", "spare"))[1] == before | {"HARTLINE_MODEL": "spare"}


def test_a_new_key_replaces_the_old_one_and_a_hosted_model_has_no_address(home):
    def saved(name, url, key):
        values = dict(zip(VARIABLES, (name, url, key), strict=True))
        (files := Files({"HARTLINE_HOME": str(home)})).change(making_default(values, None))
        assert values_of(files.config.settings, files.config.settings.default_model) == values
        return list(dotenv_values(home / ".env").values())

    assert saved("ollama_chat/qwen3:8b", "http://localhost:11434", "") == []
    assert saved("anthropic/claude-next", "", "sk-first-1") == ["sk-first-1"]
    assert saved("anthropic/claude-next", "", "sk-$econd #2") == ["sk-$econd #2"]
