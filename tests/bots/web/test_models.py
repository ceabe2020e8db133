"""Models, changed over HTTP while the bot answers."""

from contextlib import asynccontextmanager

from bots import wiring
from core.models.settings import NamedModel
from tests.bots.web.changes import audited, without_a_model

TEAM = """\
# Our models
fallback_models: [spare]
models:
  spare: {{model: openai/spare, base_url: {base_url}, api_key: $TEAM_KEY}}
  main:   # the good one
    model: openai/main
    base_url: {base_url}
    api_key: {api_key}
    input_price: 2.50
    options: {{temperature: 0, extra_headers: {{X-Team: hush-hush-0123}}}}
model: main
"""


async def answered_by(site):
    await site.tell("hello")
    return site.model.requests[-1].body["model"]


async def names(site, **query):
    return [model["name"] for model in (await site.ok("GET /api/models", **query))["models"]]


async def test_a_first_model_takes_the_starters_place_and_its_key_goes_to_a_private_file(site, monkeypatch):
    scripted = without_a_model(site)

    @asynccontextmanager
    async def starter(config, console):
        yield NamedModel(model="openai/starter", **scripted)

    monkeypatch.setattr(wiring, "_starter", starter)
    async with site.serving():
        assert await answered_by(site) == "starter"
        [model] = (await site.ok("GET /api/models"))["models"]
        assert (model["origin"], model["is_default"], model["api_key"]) == ("starter", True, None)
        assert (await site.refused(f"DELETE /api/models/{model['name'].replace(' ', '%20')}"))[0] == 409

        added = await site.ok("POST /api/models", {"name": "main", "model": "openai/real", **scripted})
        assert (added["is_default"], added["api_key"], await names(site)) == (True, "***", ["main"])
        assert await answered_by(site) == "real"
        dotenv = site.home / ".env"
        assert (dotenv.read_text(), dotenv.stat().st_mode & 0o777) == (f"SAVED_MAIN_KEY={scripted['api_key']}\n", 0o600)
        assert scripted["api_key"] not in (site.home / "config.yaml").read_text()

        for moved in ({"base_url": f"{site.model.url}/v2", "api_key": "***"}, {"model": "anthropic/other"}):
            status, said = await site.refused("PATCH /api/models/main", moved)
            assert (status, "Type the secret again" in said) == (422, True)
        await site.ok("PATCH /api/models/main", {"model": "openai/newer", "api_key": "***"})
        assert await answered_by(site) == "newer"
        await site.ok("PATCH /api/models/main", {"api_key": "sk-with $igns #1"})
        assert dotenv.read_text() == "SAVED_MAIN_2_KEY='sk-with $igns #1'\n"
        await site.ok("PATCH /api/models/main", {"api_key": None})
        assert dotenv.read_text() == ""
    assert await audited(site, "model") == ["added main", *["changed main"] * 3]


async def test_models_are_switched_and_removed_at_once_and_the_rest_of_the_file_stays(site):
    scripted, config = without_a_model(site), site.home / "config.yaml"
    config.write_text(written := TEAM.format(**scripted))
    async with site.serving(TEAM_KEY=scripted["api_key"]):
        main, spare = (await site.ok("GET /api/models"))["models"]
        assert (main["api_key"], main["options"]["extra_headers"]) == ("***", {"X-Team": "***"})
        assert (spare["api_key"], spare["is_fallback"]) == ("$TEAM_KEY", True)
        same = ("model", "description", "enabled", "base_url", "api_key", "input_price", "vision", "options")
        await site.ok("PATCH /api/models/main", {field: main[field] for field in same})
        assert config.read_text() == written

        await site.tell("!model spare")
        assert await answered_by(site) == "spare"
        assert not (await site.ok("PATCH /api/models/spare", {"enabled": False}))["is_fallback"]
        assert (await names(site), await names(site, include_disabled=True)) == (["main"], ["main", "spare"])
        assert await answered_by(site) == "main"
        assert "No other model" in (await site.tell("!model spare")).text
        assert "cannot be disabled" in (await site.refused("PATCH /api/models/spare", {"is_default": True}))[1]
        await site.ok("PATCH /api/models/spare", {"enabled": True})
        assert (config.read_text(), await names(site)) == (written, ["main", "spare"])

        for request, body, words in [
            ("DELETE /api/models/main", None, "main is the default"),
            ("PATCH /api/models/main", {"enabled": False}, "main is the default"),
            ("DELETE /api/models/spare", None, "`fallback_models`"),
            ("PATCH /api/models/spare", {"api_key": "$UNSET_KEY"}, "UNSET_KEY, which is not set"),
            ("POST /api/models", {"name": "main", "model": "openai/x"}, "already"),
            ("POST /api/models", {"name": "new", "model": "openai/x", "base_url": "nowhere"}, "URL"),
        ]:
            assert words in (await site.refused(request, body))[1]
        assert config.read_text() == written

        await site.ok("PATCH /api/models/spare", {"is_default": True})
        await site.ok("DELETE /api/models/main")
        assert await names(site) == ["spare"]
        assert config.read_text() == written.partition("  main:")[0] + "model: spare\n"


async def test_what_an_earlier_source_decides_is_shown_and_cannot_be_changed(site):
    (site.home / "config.yaml").write_text("models:\n  other: {model: openai/other}\n")
    async with site.serving():
        assert (await site.ok("GET /api/models"))["default_fixed_by"] == "HARTLINE_MODEL, in the environment"
        for spelt in ("openai/scripted", "openai%2Fscripted"):
            model = await site.ok(f"GET /api/models/{spelt}")
            assert (model["origin"], model["api_key"]) == ("setting", "***")
        for name, body in (("openai/scripted", {"description": "Ours"}), ("other", {"is_default": True})):
            status, said = await site.refused(f"PATCH /api/models/{name}", body)
            assert (status, said.startswith("HARTLINE_MODEL, in the environment,")) == (409, True)


async def test_the_default_models_key_does_not_pass_to_another_and_enabling_keeps_the_default(site):
    del site.env["HARTLINE_MODEL"]
    (site.home / "config.yaml").write_text(
        "models:\n  off: {model: openai/off, enabled: no, base_url: $GONE}\n"
        "  a: {model: openai/a}\n  b: {model: gemini/b}\n"
    )
    async with site.serving():
        assert "meant for a" in (await site.refused("PATCH /api/models/b", {"is_default": True}))[1]
        assert "meant for a" in (await site.refused("PATCH /api/models/a", {"model": "gemini/a"}))[1]
        assert (
            "API_KEY, in the environment, comes first"
            in (await site.refused("PATCH /api/models/a", {"api_key": "k"}))[1]
        )
        await site.ok("PATCH /api/models/off", {"enabled": True, "base_url": None})
        assert await names(site) == ["a", "off", "b"]
