"""Hosts, services, mounts and sandboxed MCP servers in the settings."""

import sys

import pytest

from bots.problem import Problem
from bots.settings import check_dangers, credentials
from bots.summary import summary

SERVICE = "services:\n  git:\n    url: https://git.example.com/acme\n    channels: '*'\n"
WRITABLE = "channels: '*', writable: true"
TOKEN = "0123456789-token"


def test_a_service_s_token_is_filled_in_and_kept_secret(files):
    headers = "    headers: {X-Team-Key: another-secret, X-Api-Version: 2026-01-01}\n"
    config = files.load({"GIT": TOKEN}, config=f"{SERVICE}    username: bot\n    token: $GIT\n{headers}")

    basic = config.settings.services["git"].credential["Authorization"].removeprefix("Basic ")
    assert set(credentials(config)) == {TOKEN, basic, "another-secret"}
    assert not any(secret in f"{summary(config)} {config.settings!r}" for secret in credentials(config))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("network_allow: [pypi, https://example.com]", "`network_allow`.*line 1.*Entry 2 should be a host"),
        ("channels:\n  slack:C012:\n    network_allow: pipy", "line 3.*one of the presets pypi"),
        ("network_private: 10.1.2.3/8", "host bits zero"),
        (f"{SERVICE}    token: $UNSET", "needs UNSET, which is not set"),
        (f"{SERVICE}    tokn: {TOKEN}", "Did you mean `token`"),
        (f"{SERVICE}    username: bot", "a username needs a token"),
        (f'{SERVICE}    token: "{TOKEN}\\nX: y"', "one line of ASCII"),
        (f"{SERVICE}    methods: [TRACE]", "methods"),
        (f"{SERVICE}    ca_file: /nowhere.pem", "PEM certificates"),
        (SERVICE.replace("//", f"//bot:{TOKEN}@"), "Give those as username and token"),
        (SERVICE.replace("'*'", "general"), "not like `slack:C012`"),
        (SERVICE.replace("git:", "My Git:"), "one word of small letters"),
        ("services:\n  git:\n    url: https://example.com", "channels.* is missing"),
        ("mounts:\n  skills:\n    path: /srv\n    channels: '*'", "/mnt/skills is taken"),
        ("mounts:\n  data:\n    path: reports\n    channels: '*'", "a whole path"),
        ("mounts:\n  data:\n    path: /\n    channels: '*'", "own data or keys"),
        ("mounts:\n  data:\n    path: $HARTLINE_HOME/threads\n    channels: '*'", "own data or keys"),
        (f"mounts:\n  all: {{path: {sys.prefix}, {WRITABLE}}}", "change Hartline's own programs"),
        (
            f"mounts:\n  all: {{path: /srv, {WRITABLE}}}\n  one: {{path: /srv/a/b, channels: '*'}}",
            "holds the mount `one`",
        ),
        ("mounts:\n  data:\n    path: /run\n    channels: '*'", "part of the running system"),
        ("mounts:\n  data:\n    path: /srv\n    channels: '*'\n    readonly: yes", "readonly.* is not a setting"),
    ],
)
def test_a_mistake_stops_the_start_and_names_its_cause_but_no_secret(files, text, cause):
    with pytest.raises(Problem, match=cause) as raised:
        files.load(config=text)

    assert TOKEN not in str(raised.value)


def test_a_share_that_is_away_is_a_warning(files):
    config = files.load(config="mounts:\n  data:\n    path: /no/such/share\n    channels: slack:C012")

    assert "cannot be opened (No such file or directory)" in config.warnings[0]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "server", "env": {"API_TOKEN": TOKEN}}, "the agent could read its key"),
        ({"url": "https://example.com/mcp"}, "takes no sandbox"),
    ],
)
def test_only_a_program_without_secrets_runs_in_the_sandbox(files, entry, cause):
    with pytest.raises(Problem, match=cause):
        files.load(extensions={"mcpServers": {"ours": entry | {"sandbox": True}}})


@pytest.mark.parametrize(
    "text", [SERVICE, "network_private: 10.0.0.0/8", "mounts:\n  data:\n    path: /usr\n    channels: telegram:*"]
)
def test_the_team_s_own_things_are_not_opened_to_anyone_at_all(files, text):
    token = {"TELEGRAM_BOT_TOKEN": "1:token"}
    check_dangers(files.load(token | {"TELEGRAM_ALLOW": "42"}, config=text))

    with pytest.raises(Problem, match="their sandboxes could"):
        check_dangers(files.load(token | {"TELEGRAM_ALLOW": "*"}))
