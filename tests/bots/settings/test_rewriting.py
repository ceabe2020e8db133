"""A change of settings touches only its own lines, and is written whole or not at all."""

import io

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from bots.problem import Problem
from bots.rewriting import rewriting
from bots.splicing import with_variable

BEFORE = """\
# Our bot
admins:
-   telegram:007   # the first
-   telegram:8
instructions: |
    Be brief.

models:   # cheapest first
    fast: &fast
        model: 'openai/small'   # for now
        vision: yes
        options: {temperature: 1.50, stop: ~}
    slow:
        <<: *fast
        model: openai/large
    old: {model: openai/old}

# Nobody else
telegram:
"""
AFTER = """\
# Our bot
admins:
-   telegram:007   # the first
- 'telegram:9'
instructions: |
    Be brief.

models:   # cheapest first
    fast: &fast
        model: openai/tiny   # for now
        vision: yes
        options: {temperature: 1.50, stop: ~, seed: '7'}
        context_tokens: 4096
    slow:
        <<: *fast
        model: openai/large
        options:
          temperature: 1.5
          stop: null
        context_tokens: null
    new:
      model: openai/new
      description: "null: #1\\nand more"

# Nobody else
telegram:
  allow: '42'
"""


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")], ids=["plain", "windows"]
)
def test_only_the_changed_values_are_written_and_an_anchor_passes_none_of_them_on(files, saved):
    with rewriting(files.load(config=saved(BEFORE)).sources) as draft:
        models = draft.config["models"]
        models["fast"] |= {"model": "openai/tiny", "context_tokens": 4096}
        models["fast"]["options"]["seed"] = "7"
        models["new"] = {"model": "openai/new", "description": "null: #1\nand more"}
        del models["old"]
        draft.config["admins"][1] = "telegram:9"
        draft.config["telegram"] = {"allow": "42"}
    assert files.config.read_bytes() == saved(AFTER)


def test_variables_are_set_and_removed_among_the_other_lines(files):
    sources = files.load(home_dotenv="# Keys\nA=1\n\nexport A='x # y'  # ours\nB=\"two\nlines\"\nC=3").sources
    files.home_dotenv.chmod(0o644)
    with rewriting(sources) as draft:
        for name, value in {"A": "new $one", "B": None, "D": "4"}.items():
            draft.set_variable(name, value)
    assert files.home_dotenv.read_text() == "# Keys\n\nexport A='new $one'  # ours\nC=3\nD=4\n"
    assert files.home_dotenv.stat().st_mode & 0o007 == 0


@given(st.text("ab \t\r\n'\"\\#$={}é\u2028"))
def test_any_value_of_a_variable_reads_back(value):
    text = with_variable(with_variable("A=old # note\nB=2\n", "A", value), "C", value)
    assert dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False) == {
        "A": value,
        "B": "2",
        "C": value,
    }


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"max_runs": "many"}, "max_runs.* is not valid"),
        ({"log_level": "debug"}, "HARTLINE_LOG_LEVEL, in the environment, comes first"),
        ({"models": {"slow": {"model": "openai/large"}}}, "`models.fast`.* shares an anchor"),
        ({"instructions": "long " * 60_000}, "larger than the limit"),
        ({"telegram": {"allow": "*"}, "web_allow": "wiki.example"}, "dangerous"),
    ],
)
def test_a_change_that_would_not_work_leaves_every_file_as_it_was(files, change, said):
    environment = {"HARTLINE_LOG_LEVEL": "info", "TELEGRAM_BOT_TOKEN": "123:abc"}
    sources = files.load(environment, config=BEFORE).sources

    def attempt():
        with rewriting(sources) as draft:
            draft.set_variable("SOME_KEY", "1")
            draft.config |= change

    with pytest.raises(Problem, match=said):
        attempt()
    assert (files.config.read_text(), files.home_dotenv.exists()) == (BEFORE, False)
