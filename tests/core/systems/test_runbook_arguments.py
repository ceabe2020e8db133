"""What stands between a caller's values and a runbook's command."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.problem import Problem
from bots.settings import credentials, load
from core.systems.runbooks import BadArguments, Runbook

SCALE = Runbook(
    description="Scales it.",
    command=["scale", "{service}", "--replicas={count}", "--wait={wait}", "{note}", "{.items}"],
    parameters={
        "service": {"choices": ["web", "api"]},
        "count": {"type": "integer", "minimum": 0, "maximum": 9},
        "wait": {"type": "boolean", "default": "no"},
        "note": {"default": "none"},
    },
)


def declared(tmp_path, entry, **env):
    (tmp_path / "config.yaml").write_text(f"runbooks:\n  fix:\n    description: Fixes it.\n    {entry}\n")
    return load({"HARTLINE_HOME": str(tmp_path), **env}, tmp_path)


def test_values_are_typed_and_other_braces_stay():
    argv = SCALE.argv({"service": "web", "count": "03", "note": "a b; $(reboot) {count}"})
    assert argv == ["scale", "web", "--replicas=3", "--wait=false", "a b; $(reboot) {count}", "{.items}"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"service": "db"}, "service should be one of web, api"),
        ({"service": None}, "service is missing"),
        ({"count": 10}, "count should be a whole number from 0 up to 9"),
        ({"count": -1}, "count should be a whole number"),
        ({"count": 1.5}, "count should be a whole number"),
        ({"count": True}, "count should be a whole number"),
        ({"wait": "perhaps"}, "wait should be true or false"),
        ({"note": "--force"}, "note may not start with -"),
        ({"note": "@/etc/passwd"}, "note may not start with @"),
        ({"note": "two\nlines"}, "note should be one line"),
        ({"note": " "}, "note may not be empty"),
        ({"note": "x" * 201}, "at most 200"),
        ({"note": ["a", "b"]}, "note should be text"),
        ({"colour": "red"}, "it has no parameter colour"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_what_it_should_be(change, words):
    with pytest.raises(BadArguments, match=words):
        SCALE.argv({"service": "web", "count": 1} | change)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("-+@ a=\n\0{}", max_size=4), st.text("-+@ a=\n\0{}", max_size=4))
def test_no_values_add_an_argument_or_make_an_option(first, second):
    joined = Runbook(description="Joins.", command=["join", "{a}{b}", "x{b}"], parameters={"a": "", "b": ""})
    try:
        argv = joined.argv({"a": first, "b": second})
    except BadArguments:
        return
    assert argv == ["join", first + second, f"x{second}"]
    assert not argv[1].startswith(("-", "+", "@"))


def test_the_short_form_reads_as_it_is_written_and_approval_is_on(tmp_path):
    entry = "command: [deploy, {tag}]\n    parameters: {tag: string}\n    environment: {DEPLOY_TOKEN: $SHIP}"
    config = declared(tmp_path, entry, SHIP="ship-1234-secret")
    runbook = config.settings.runbooks["fix"]
    assert (runbook.argv({"tag": "v1"}), runbook.approval) == (["deploy", "v1"], "requester")
    assert "ship-1234-secret" in credentials(config)
    assert declared(tmp_path, "command: [df]\n    approval: false").settings.runbooks["fix"].approval == "none"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("command: systemctl restart web", "write it as a list"),
        ("command: [df]\n    aproval: none", "Did you mean `approval`"),
        ("command: [df]\n    approval:", "is empty"),
        ("command: [df]\n    approval: Other", "'other_admin' or 'none'"),
        ("command: [df, '{dsk}']\n    parameters: {disk: string}", "has no {disk}"),
        ("command: [df, '{disk}']\n    parameters: {disk: {patern: x}}", "Did you mean `pattern`"),
        ("command: [df, '{disk}']\n    parameters: {disk: {pattern: '('}}", "regular expression"),
        ("command: [df, '{n}']\n    parameters: {n: {type: integer, default: many}}", "should be a whole number"),
        ("command: ['{program}']\n    parameters: {program: string}", "cannot be a parameter"),
        ("command: [df, '--{flag}']\n    parameters: {flag: string}", "would name an option"),
        ("command: [bash, -lc, 'echo {x}']\n    parameters: {x: string}", "bash would run {x} as code"),
        ("command: [ssh, host, df, '{x}']\n    parameters: {x: string}", "ssh would run {x} as code"),
        ("command: [df]\n    environment: {TOKEN: $UNSET_HERE}", "UNSET_HERE, which is not set"),
    ],
)
def test_a_declaration_that_would_not_do_what_it_seems_to_is_an_error(tmp_path, entry, words):
    with pytest.raises(Problem, match=r"config\.yaml, line") as raised:
        declared(tmp_path, entry)
    assert words in str(raised.value)
