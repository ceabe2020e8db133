import asyncio
import logging
import os
import re

import pytest
import structlog
from structlog.testing import capture_logs

from bots import live, logs
from bots.settings import load
from bots.wiring import running
from tests.bots.settings.switching import set_skill_enabled
from tests.emulators.base import until

TELEGRAM = {"TELEGRAM_BOT_TOKEN": "123:abc"}
TEAM = "model: openai/a\ntelegram:\n  allow:\n    - 4242\n    - 4343\nmax_turns: 50\n"


@pytest.fixture
def said():
    """The lines logged since the last look."""

    def said():
        lines = [entry["event"] for entry in captured]
        captured.clear()
        return lines

    with capture_logs() as captured:
        yield said


@pytest.fixture
def real_log(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logs._Redacting, "secrets", [])
    loggers = [logging.getLogger(name) for name in ("", *logs.PACKAGES)]
    levels = [logger.level for logger in loggers]
    yield lambda: capsys.readouterr().err
    structlog.reset_defaults()
    logging.captureWarnings(False)
    for logger, level in zip(loggers, levels, strict=True):
        logger.setLevel(level)


def test_the_configuration_is_the_same_object_until_a_setting_changes(files, said):
    first = files.follow(config="max_turns: 5\n")
    assert files.edit(config="# Mine.\nmax_turns: 5\n") is first
    assert said() == []
    files.save(config="# Mine.\nmax_turns: 6\n")
    assert (files.live.current().settings.max_turns, first.settings.max_turns) == (6, 5)
    assert files.live.current() is files.rest()


def test_a_good_edit_is_logged_by_names_and_not_values(files, said):
    files.follow(TELEGRAM, config=TEAM)
    set_skill_enabled(files.home, "pdf", False)
    config = files.edit(
        config=TEAM.replace("4343", "4444") + "models:\n  fast: {model: openai/b, api_key: sk-secret}\n",
        home_dotenv="HARTLINE_ADMINS=telegram:7\nOTHER_KEY=sk-other",
    )
    assert (config.allowed, config.extensions.disabled_skills) == ({"telegram": {"4242", "4444", "7"}}, {"pdf"})
    assert said() == ["Settings changed: models.fast, admins, TELEGRAM_ALLOW, skills.pdf, OTHER_KEY"]


def test_putting_another_model_first_changes_the_default(files):
    files.follow(config="models:\n  a: {model: x/a}\n  b: {model: x/b}\n")
    assert files.edit(config="models:\n  b: {model: x/b}\n  a: {model: x/a}\n").settings.default_model == "b"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"config": TEAM.replace("50", "many")}, r"`max_turns`, in \S+config.yaml, line 6"),
        ({"config": TEAM + "a: b: c\n"}, "config.yaml is not valid YAML, at line 7"),
        ({"config": TEAM.encode("utf-16")}, "config.yaml is not UTF-8"),
        ({"dotenv": "\nHARTLINE_MAX_RUNS=0"}, r"HARTLINE_MAX_RUNS, in \S+\.env, line 2"),
        ({"extensions": '{\n"skills": }'}, "extensions_config.json is not valid JSON, at line 2"),
    ],
)
def test_a_bad_edit_keeps_the_last_good_settings_and_is_logged_once(files, said, edit, cause):
    good = files.follow(TELEGRAM, config=TEAM)
    assert files.edit(**edit) is files.edit(**edit) is files.rest() is good
    [line] = said()
    assert re.search(f"the last good settings stay.*{cause}", line)
    assert files.edit(config=TEAM, dotenv="", extensions="") is good
    [line] = said()
    assert line.endswith("is valid again.")


def test_a_bad_edit_of_one_file_does_not_hold_back_a_good_edit_of_another(files, said):
    files.follow(TELEGRAM, config=TEAM)
    assert files.edit(config="max_turns: many", dotenv="TELEGRAM_ALLOW=1").allowed == {"telegram": {"1"}}
    config = files.edit(extensions={"skills": {"pdf": {"enabled": False}}})
    assert (config.settings.max_turns, config.extensions.disabled_skills) == (50, {"pdf"})
    assert sum("refused" in line for line in said()) == 1


def test_what_lacked_a_variable_comes_into_use_when_dotenv_gains_it(files):
    files.follow()
    config = files.edit(
        config="models: {a: {model: x/a, api_key: $MINE}}",
        extensions={"mcpServers": {"s": {"command": "x", "env": {"A": "$MINE"}}}},
    )
    assert (config.settings.models, config.extensions.servers) == ({}, {})
    config = files.edit(dotenv="MINE=sk-1")
    assert config.settings.models["a"].api_key.get_secret_value() == config.extensions.servers["s"].env["A"] == "sk-1"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config", TEAM, TEAM),
        ("config", TEAM, TEAM.replace("openai/a", "openai/longer")),
        ("dotenv", "HARTLINE_MODEL=a/b\nTELEGRAM_ALLOW=4242,4343\n", "HARTLINE_MODEL=a/c\nTELEGRAM_ALLOW=4242,4343\n"),
        ("extensions", '{"skills": {"a": {"enabled": false}}}', '{"skills": {"a": {"enabled": false}}}'),
    ],
    ids=["saved again", "edited", "dotenv", "json"],
)
def test_a_save_caught_at_any_byte_or_with_the_file_gone_changes_nothing(files, said, name, old, new):
    good = files.follow(TELEGRAM, **{name: old})
    getattr(files, name).unlink()
    assert files.live.current() is good
    for length in range(len(new)):
        files.save(**{name: new[:length]})
        assert files.live.current() is good, new[:length]
    assert said() == []
    files.save(**{name: new})
    assert (files.live.current() is good) == (new == old)


def test_a_removal_counts_once_the_file_is_at_rest(files):
    files.follow(TELEGRAM, config=TEAM, extensions={"mcpServers": {"s": {"command": "x"}}})
    files.extensions.unlink()
    config = files.edit(config=TEAM.replace("    - 4343\n", ""))
    assert (config.allowed, config.extensions.servers) == ({"telegram": {"4242"}}, {})


def test_a_link_that_is_pointed_at_another_file_is_followed(files):
    for name, turns in [("old", 1), ("new", 2)]:
        (files.folder / name).write_text(f"max_turns: {turns}")
    files.config.symlink_to(files.folder / "old")
    files.follow()
    files.config.unlink()
    files.config.symlink_to(files.folder / "new")
    assert files.live.current().settings.max_turns == 2


def test_a_key_for_litellm_is_rotated_and_withdrawn_but_never_replaces_the_real_environments(files):
    os.environ.update(HARTLINE_HOME=str(files.home), GROQ_API_KEY="real")
    files.save(dotenv="OPENAI_API_KEY=old\nGROQ_API_KEY=a\nGONE=1")
    files.live = live.Live(load(os.environ, files.folder), clock=files.clock)
    files.edit(dotenv="OPENAI_API_KEY=new\nGROQ_API_KEY=b")
    assert [os.environ.get(name) for name in ("OPENAI_API_KEY", "GROQ_API_KEY", "GONE")] == ["new", "real", None]


def test_an_edit_that_the_environment_hides_says_so(files, said):
    first = files.follow({"HARTLINE_MODEL": "openai/fixed"}, config=TEAM)
    assert files.edit(config=TEAM.replace("openai/a", "openai/b")) is first
    [line] = said()
    assert re.fullmatch(
        r"`model`, in \S+, line 1, has no effect: HARTLINE_MODEL, in the environment, comes first.", line
    )


@pytest.mark.parametrize(
    "line",
    [
        "HARTLINE_SANDBOX=docker",
        "HARTLINE_SANDBOX_IMAGE=mine",
        "HARTLINE_SANDBOX_BASE_IMAGE=mine",
        "HARTLINE_STARTER_MODEL=mine",
        "HARTLINE_DATABASE_URL=postgresql://db/x",
        "TELEGRAM_BOT_TOKEN=456:def",
        "TELEGRAM_BOT_TOKEN=",
        "TELEGRAM_API_URL=http://127.0.0.1:1",
        "DISCORD_BOT_TOKEN=abc",
    ],
)
def test_what_needs_a_restart_keeps_its_value_while_the_rest_of_the_edit_applies(files, said, line):
    first = files.follow(home_dotenv="TELEGRAM_BOT_TOKEN=123:abc", config=TEAM)
    config = files.edit(dotenv=f"{line}\nTELEGRAM_ALLOW=1")
    assert (config.settings, config.platforms) == (first.settings, first.platforms)
    assert config.allowed == {"telegram": {"1"}}
    _, warning = said()
    assert re.match(f"{line.partition('=')[0]}, in .*line 1, has changed, .* only after a restart", warning)


def test_the_data_folder_stays_where_it_was(files, said):
    files.save(dotenv=f"HARTLINE_HOME={files.home}", config=TEAM)
    files.live = live.Live(load({}, files.folder), clock=files.clock)
    config = files.edit(dotenv=f"HARTLINE_HOME={files.folder / 'other'}")
    assert (config.home, config.settings.max_turns) == (files.home, 50)
    assert "only after a restart" in said()[0]


def test_a_model_can_be_added_but_the_last_one_stays_until_a_restart(files, said):
    files.follow()
    files.edit(config="models: {a: {model: x/a}}")
    files.edit(config="max_turns: 5")
    settings = files.edit(config="max_turns: 6").settings
    assert (settings.default_model, settings.max_turns) == ("a", 6)
    assert sum("until a restart" in line for line in said()) == 1


def test_an_edit_updates_the_logs_level_and_what_it_hides(files, real_log):
    config = files.follow(dotenv="A_KEY=old-secret\nHARTLINE_LOG_LEVEL=error")
    logs.configure(config.settings.log_level, config.secrets)
    files.edit(dotenv="A_KEY=new-secret\nHARTLINE_LOG_LEVEL=debug")
    logging.getLogger("core.any").debug("Sent old-secret, then new-secret")
    assert re.search(r"Settings changed: log_level, A_KEY\s.*Sent \*\*\*, then \*\*\*", real_log(), re.DOTALL)


async def test_the_watcher_passes_on_each_new_configuration_whoever_noticed_it(files, monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 0.01)
    files.follow()
    seen = []
    async with running(files.live.watch(seen.append)):
        await asyncio.sleep(0)
        files.save(config="max_turns: 1")
        await until(lambda: seen)
        files.edit(config="max_turns: 2")
        await until(lambda: len(seen) > 1)
    assert [config.settings.max_turns for config in seen] == [1, 2]
