import os
import re
from pathlib import Path

import pytest

from bots.problem import Problem
from bots.settings import load, variables

ROOT = Path(__file__).parents[2]
TELEGRAM = {"TELEGRAM_BOT_TOKEN": "123:abc"}


@pytest.fixture
def configured(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    (home := tmp_path / "data").mkdir()

    def configured(environment=(), dotenv="", config=""):
        for path, content in [(tmp_path / ".env", dotenv), (home / "config.yaml", config)]:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load({"HARTLINE_HOME": str(home), **dict(environment)}, tmp_path)

    return configured


def test_the_environment_wins_over_dotenv_and_that_over_config(configured):
    settings = configured(
        {"HARTLINE_MAX_TURNS": "1"},
        dotenv="HARTLINE_MAX_TURNS=2\nHARTLINE_MAX_RUNS=2",
        config="max_turns: 3\nmax_runs: 3\nmax_run_seconds: 3",
    ).settings
    assert (settings.max_turns, settings.max_runs, settings.max_run_seconds) == (1, 2, 3)


def test_files_as_editors_save_them_read_like_clean_ones(configured):
    config = configured(
        dotenv='\ufeffexport TELEGRAM_BOT_TOKEN = "123:abc"  # mine\r\n\r\nHARTLINE_MODEL=openai/x \r\n',
        config="\ufeff# ids\r\nslack:\r\ntelegram:\r\n  allow: [42, -100123]\r\n",
    )
    assert (config.settings.model, config.allowed) == ("openai/x", {"telegram": {"42", "-100123"}})


def test_a_providers_own_key_in_dotenv_reaches_its_library_and_is_kept_out_of_logs(configured):
    config = configured(dotenv="ANTHROPIC_API_KEY=sk-ant-123456\nTELEGRAM_BOT_TOKEN=123:abc")
    assert os.environ["ANTHROPIC_API_KEY"] == "sk-ant-123456"
    assert "TELEGRAM_BOT_TOKEN" not in os.environ
    assert {"sk-ant-123456", "123:abc"} <= set(config.secrets)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"dotenv": "\n\nHARTLINE_MAX_TURNS=many"}, r"HARTLINE_MAX_TURNS, in .*\.env, line 3, is not valid"),
        ({"dotenv": "A=1\nTELEGRAM_BOT_TOKEN: 123"}, r"\.env, line 2, is not of the form NAME=value"),
        ({"dotenv": "A=é".encode("utf-16")}, "not UTF-8"),
        ({"dotenv": "HARTLINE_MODEL_API_KEY=sk-123"}, "HARTLINE_MODEL is not"),
        ({"config": "max_runs: 1\nsandbox: host"}, r"`sandbox`, in .*config\.yaml, line 2"),
        ({"config": "slack:\n  allow: *"}, "not valid YAML.*line 2"),
        ({"config": "model: a\nmodel: b"}, "line 2, sets `model` a second time, after line 1"),
        ({"config": "model:\n  name: a"}, "line 1, should have a value"),
        ({"config": "model=a"}, "name: value"),
        ({"config": "model: a\nMODEL: b"}, "line 2, sets `MODEL` a second time"),
        ({"config": "slack:\n\tallow: U012"}, "line 2: it has a tab"),
        ({"config": 'max_runs: 1\nmodel: "a\nmax_turns: 2\n'}, "from line 2 to line 4"),
        ({"config": "\nmodel: a\x07"}, "line 2, holds a control character"),
        ({"config": "model:\xa0a\nmax_runs: 1"}, "Line 1 holds a no-break space"),
        ({"config": '\nmodel: "\\U99999999"'}, "line 2, .* names no character"),
        ({"config": "a: &a [*a]"}, "past the limit"),
        ({"config": "a: &a {<<: *a}"}, "into itself"),
        ({"config": "#" * 2**18 + "\n"}, "larger than the limit of 256 KB"),
    ],
)
def test_a_bad_setting_is_named_with_its_place(configured, files, cause):
    with pytest.raises(Problem, match=cause):
        configured(**files)


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"dotenv": "HARTLINE_MAX_TURN=3"}, r"\.env, line 1, is not a setting. Did you mean HARTLINE_MAX_TURNS\?"),
        ({"config": "max_turn: 3"}, r"`max_turn`, in .*config\.yaml, line 1, .* Did you mean `max_turns`\?"),
        ({"config": "HARTLINE_MAX_TURNS: 3"}, "Did you mean `max_turns`"),
        ({"config": "slack_allow: U012"}, "Did you mean `allow` under `slack`"),
        ({"config": "slack:\n  alow: U012"}, "`slack.alow`, in .*line 2, .* Did you mean `allow`"),
        ({"config": "slak:\n  allow: U012"}, "Did you mean `slack`"),
        ({"config": "subagent:\n  a: {description: b}"}, "Did you mean `subagents`"),
        ({"config": "slack:\n\xa0\xa0allow: U012"}, "line 2, .* no-break space"),
        ({"dotenv": "A=1\nA=2"}, "A, in .*line 1, is ignored: line 2 sets it a second time"),
        ({"dotenv": "HARTLINE_MODELS=a,b"}, "line 1, is ignored: `models` is a section of"),
        ({"config": "model: a/b\nmodel_api_key: $KEY"}, "line 2, is taken as written.*set HARTLINE_MODEL_API_KEY"),
    ],
)
def test_what_has_no_effect_gets_a_warning_in_the_words_of_its_file(configured, files, warning):
    [said] = configured(**files).warnings
    assert re.search(warning, said)


@pytest.mark.parametrize(
    ("allow", "allowed", "fault"),
    [
        ("42", {"42"}, None),
        (" 42, -1007,", {"42", "-1007"}, None),
        ("*", {"*"}, None),
        ("", set(), "TELEGRAM_ALLOW admits nobody"),
        ("@analyst", set(), "'@analyst', which is not an id"),
        ("42,@*", {"42"}, "not an id"),
    ],
)
def test_an_allow_list_works_or_names_its_problem_and_never_opens_by_accident(configured, allow, allowed, fault):
    config = configured(TELEGRAM | {"TELEGRAM_ALLOW": allow})
    assert config.allowed["telegram"] == allowed
    assert fault in config.platform_faults[0] if fault else not config.platform_faults


def test_admins_are_admitted_on_their_own_platform(configured):
    config = configured(TELEGRAM | {"HARTLINE_ADMINS": "slack:U012, telegram:42, telegram:*"})
    assert config.allowed == {"telegram": {"42"}}
    assert "'telegram:*'" in config.warnings[0]


def test_one_platforms_bad_setting_leaves_the_others_on(configured):
    config = configured(TELEGRAM | {"DISCORD_BOT_TOKEN": "abc", "DISCORD_API_URL": "not an address"})
    assert [platform.name for platform in config.platforms] == ["telegram"]
    assert "Discord is off: DISCORD_API_URL" in config.platform_faults[0]


def test_the_manual_lists_exactly_the_settings_that_exist():
    listed = re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(variables())


def test_the_examples_load_without_a_warning(configured):
    example = "".join(re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL))
    dotenv = re.sub(r"^# ([A-Z_]+=)", r"\1", (ROOT / ".env.example").read_text(), flags=re.MULTILINE)
    config = configured(dotenv=dotenv, config=example)
    assert all([config.settings.models, config.settings.channels, config.settings.subagents])
    assert (config.warnings, config.platform_faults, len(config.platforms)) == ([], [], 3)
