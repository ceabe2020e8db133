import re

import pytest

from bots import sections
from bots.problem import Problem
from core.agent import outfit

FAST = "models:\n  fast:\n    model: openai/small\n"


def test_sections_lists_and_lines_of_instructions_are_read(files):
    settings = files.load(
        config=FAST
        + """\
fallback_models: [fast, ollama_chat/qwen3:8b, gpt-4o]
summary_model: none
instructions: |
  Be brief, and kind.
  # Not a comment: use euros.
subagents:
  reviewer: {description: Checks., tools: [read_file, "github_*"], model: fast, max_turns: 5}
  thinker: {description: Thinks., tools: []}
  coder: {description: Codes., tools: "bash, read_file", model: }
channels:
  telegram:-1007:
    instructions:
      - In French.
      - No tables.
  slack:C012:
"""
    ).settings
    assert settings.default_model == "fast"
    assert settings.fallback_models == ("fast", "ollama_chat/qwen3:8b", "gpt-4o")
    assert settings.instructions == "Be brief, and kind.\n# Not a comment: use euros."
    assert [kind.tools for kind in settings.subagents.values()] == [
        ("read_file", "github_*"),
        (),
        ("bash", "read_file"),
    ]
    assert {key: each.instructions for key, each in settings.channels.items()} == {
        "telegram:-1007": "In French.\nNo tables.",
        "slack:C012": "",
    }


def test_a_list_is_comma_separated_in_the_environment(files):
    assert files.load({"HARTLINE_FALLBACK_MODELS": "a/b, c/d,"}).settings.fallback_models == ("a/b", "c/d")


def test_names_stay_text_while_options_keep_their_types_through_anchors_and_merges(files):
    config = files.load(
        config="""\
x-shared: &shared
  model: openai/a
  api_key: 0012345
  options: {temperature: 0.5, seed: 7, think: false, stop: ["7", null], since: 2026-01-01}
models:
  no: {<<: *shared}
  4.10: {model: openai/b, <<: [*shared, {vision: yes, api_key: other}]}
model: 4.10
"""
    )
    no, other = config.settings.models["no"], config.settings.models[config.settings.model]
    assert (no.model, other.model, other.vision, config.warnings) == ("openai/a", "openai/b", True, [])
    assert other.api_key.get_secret_value() == "0012345"
    assert other.options == {"temperature": 0.5, "seed": 7, "think": False, "stop": ["7", None], "since": "2026-01-01"}


def test_a_models_key_and_address_take_variables_and_its_secrets_stay_out_of_the_log(files):
    config = files.load(
        {"HOST": "gpu.example"},
        dotenv="MINE=sk-from-dotenv",
        config=FAST + "    api_key: $MINE\n    base_url: http://${HOST}:8000/v1\n"
        "    options: {aws_secret_access_key: aws-literal, reasoning_effort: medium}",
    )
    fast = config.settings.models["fast"]
    assert (fast.api_key.get_secret_value(), str(fast.base_url)) == ("sk-from-dotenv", "http://gpu.example:8000/v1")
    assert set(config.secrets) == {"sk-from-dotenv", "aws-literal"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FAST + "    context_tokens: 8k", "`models.fast.context_tokens`, in .*config.yaml, line 4, is not valid"),
        (FAST + "    api_key: $NOPE", "`models.fast.api_key`, in .*line 4, needs NOPE, which is not set"),
        (FAST + "    model: openai/other", "line 4, sets `models.fast.model` a second time, after line 3"),
        (FAST + "    options: {a: !!int b}", "`models.fast.options.a`, in .*line 4, is not a valid int"),
        ("models:\n  fast:\n    modle: a/b", "line 2, is missing.*line 3, .*Did you mean `model`"),
        ("models:\n  - name: fast\n    model: gpt-4", r"line 1, is a list.*\n\nmodels:\n  fast:\n    model: "),
        ("models:\n  fast: openai/small", "`models.fast`, in .*line 2, is a single value"),
        ("models:\n  my model: {model: a/b}", "line 2, should be named by a single word"),
        ("models:\n  none: {model: a/b}", "line 2, needs another name"),
        (FAST + "model: fats", "`model`, in .*line 4, names neither .*Did you mean `fast`"),
        (FAST + "fallback_models: [a/b, fst]", "`fallback_models`, in .*line 4, .*Did you mean `fast`"),
        ("summary_model: cheap", "`summary_model`, in .*line 1, names neither"),
        (FAST + "subagents:\n  a:\n    description: b\n    model: Fast", "a.model`, in .*line 7, .*mean `fast`"),
        ("subagents:\n  a:\n    description: b\n    tools:\n      - c\n      - {d: e}", r"tools\[1\]`, in .*line 6"),
        ("channels:\n  slack:#general: {instructions: a}", "line 2, should be .* like `slack:C012`"),
        ("channels:\n  Slack:C012: {instructions: a}", "Did you mean `slack:C012`"),
    ],
)
def test_a_mistake_at_any_depth_names_its_key_and_line(files, text, cause):
    with pytest.raises(Problem, match=cause):
        files.load(config=text)


@pytest.mark.parametrize(
    "line",
    [
        "api_key: *hunter22",
        "api_key: !hunter22",
        "api_key: !hunter22!x",
        "api_key: [hunter22]",
        "api_key: abc$hunter22",
        "base_url: ftp://me:hunter22@host",
        'api_key: "hunter22',
    ],
)
def test_an_error_never_shows_a_secret(files, line):
    with pytest.raises(Problem, match="line 4") as raised:
        files.load(config=f"{FAST}    {line}")
    assert "hunter22" not in str(raised.value)


def test_an_unknown_key_in_an_entry_is_ignored_with_the_nearest_one(files):
    [warning] = files.load(config="models:\n  fast: {model: a/b, apikey:hunter22}").warnings
    assert re.fullmatch(r"`models.fast.apikey`, in \S+, line 2, is not a setting.* Did you mean `api_key`\?", warning)


def test_an_address_in_the_environment_goes_to_the_first_of_models_and_says_what_it_replaces(files):
    config = files.load({"HARTLINE_MODEL_BASE_URL": "http://a/v1"}, config=FAST + "    base_url: http://b/v1")
    assert str(config.settings.named("fast").base_url) == "http://a/v1"
    assert "line 4, has no effect: HARTLINE_MODEL_BASE_URL, in the environment" in config.warnings[0]


def test_with_no_models_any_name_is_left_for_litellm_to_judge(files):
    assert files.load({"HARTLINE_MODEL": "j2-ultra"}).settings.model == "j2-ultra"


def test_aliases_that_stand_for_millions_of_values_are_refused(files):
    levels = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9))
    with pytest.raises(Problem, match="past the limit"):
        files.load(config=f"x-0: &a0 a\n{levels}")


@pytest.mark.parametrize(
    ("default", "other", "shares"),
    [
        ("claude-sonnet-4-5", "claude-haiku-4-5", True),
        ("anthropic/claude-sonnet-4-5", "claude-haiku-4-5", True),
        ("gpt-4o", "openai/gpt-4o-mini", True),
        ("gpt-4o", "claude-haiku-4-5", False),
        ("openrouter/openai/gpt-4o", "gpt-4o-mini", False),
    ],
)
def test_a_model_of_the_default_ones_provider_shares_its_key_however_it_is_named(files, default, other, shares):
    settings = files.load(config=f"model: {default}\nmodel_api_key: sk-mine\nsummary_model: {other}").settings
    assert bool(settings.named(other).api_key) == shares


def test_a_hosted_fallback_is_not_sent_to_ones_own_server(files):
    config = files.load(config="model: openai/local\nmodel_base_url: http://localhost:8080/v1\nfallback_models: gpt-4o")
    assert config.settings.named("gpt-4o").base_url is None


def test_text_that_yaml_cuts_at_a_channels_name_is_warned_of(files):
    config = files.load(
        config="""\
instructions: Post to #ops when done
max_turns: 5 #few
channels:
  slack:C012:
    instructions:
      - Be brief. # On call.
      - "Tell #ops" #why
      - Escalate in #incidents
"""
    )
    assert [re.findall(r"line (\d).*ends at its #", warning) for warning in config.warnings] == [["1"], ["8"]]


def test_a_tool_that_a_kind_lists_and_nothing_has_is_warned_of(files):
    config = files.load(
        config="subagents:\n  a:\n    description: A.\n    tools: [raed_file, bash, str_*, my_vc_log, jira_*, '*_get']",
        extensions={"mcpServers": {"my vc": {"command": "x"}}},
    )
    typo, unknown = config.warnings
    assert re.search(r"line 4.*Did you mean `read_file`", typo)
    assert "jira_*" in unknown


def test_the_tools_that_a_kind_may_list_are_those_of_a_subagent():
    assert {tool.name for tool in outfit._WORK} <= set(sections.SUBAGENT_TOOLS)


@pytest.mark.parametrize(
    ("key", "advice"),
    [("api_base", "`base_url`"), ("temperature", "`temperature` under `options`"), ("num_ctx", "`context_tokens`")],
)
def test_a_key_as_litellm_or_ollama_spells_it_gets_ours(files, key, advice):
    (warning,) = files.load(config=f"{FAST}    {key}: 1").warnings
    assert warning.endswith(f"Did you mean {advice}?")


def test_a_models_headers_take_variables(files):
    config = files.load({"GATE": "gate-pass"}, config=FAST + "    options: {extra_headers: {X-Gate: Bearer $GATE}}")
    assert config.settings.models["fast"].options == {"extra_headers": {"X-Gate": "Bearer gate-pass"}}
    assert "gate-pass" in config.secrets
