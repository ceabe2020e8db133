"""Keeping the configured secrets out of everything."""

import json
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.home import make_home
from bots.problem import Problem
from bots.settings import credentials, load
from core.policy import secrets

PHRASE = "correct horse/battery 9"


@pytest.fixture(autouse=True)
def _none_yet(monkeypatch):
    monkeypatch.setattr(secrets, "_forms", [])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(before=st.text("co r", max_size=8), after=st.text("9c ", max_size=4))
def test_no_state_of_a_growing_text_shows_the_start_of_a_secret(before, after):
    secrets.hide([PHRASE])
    text = f"{before}{PHRASE}{after}."
    states = [secrets.scrubbed_so_far(text[:end]) for end in range(len(text) + 1)]
    assert all(f"{before}***{after}.".startswith(state) for state in states)
    assert states[-1] == f"{before}***{after}."


def test_it_goes_also_as_an_address_or_json_spells_it_and_a_plain_word_stays():
    secrets.hide([PHRASE, 'a"quoted"key', "postgres", "x1"])
    written = ["?k=correct%20horse%2Fbattery%209", "?k=correct+horse%2Fbattery+9", json.dumps('a"quoted"key')]
    assert secrets.scrubbed({"a": written, "b": "postgres x1"}) == {
        "a": ["?k=***", "?k=***", '"***"'],
        "b": "postgres x1",
    }


def test_credentials_are_told_from_other_values(tmp_path):
    server = {
        "url": "https://mcp.test/?token=in-a-query-1",
        "headers": {"Accept": "application/json", "X-Key": "$MINE"},
    }
    local = {"command": "tool", "args": ["$FOLDER"], "env": {"DB": "postgresql://me:in-a-url-2@db/x"}}
    (tmp_path / "extensions_config.json").write_text(json.dumps({"mcpServers": {"a": server, "b": local}}))
    options = "{extra_headers: {X-Title: Our-Bot-2, X-Auth: a-header-4}}"
    (tmp_path / "config.yaml").write_text(f"models:\n  m: {{model: openai/m, api_key: in-yaml-3, options: {options}}}")
    env = {"HARTLINE_HOME": str(tmp_path), "MINE": "a-variable-5", "FOLDER": "/srv/team-files", "A_TOKEN": "by-name-6"}
    found = set(credentials(load(env | {"https_proxy": "http://me:of-a-proxy-7@proxy.test"}, tmp_path)))
    assert found == {
        "in-a-query-1",
        "in-a-url-2",
        "in-yaml-3",
        "a-header-4",
        "a-variable-5",
        "by-name-6",
        "of-a-proxy-7",
    }


def test_a_data_folder_that_was_open_is_closed_and_one_that_all_share_is_refused(tmp_path):
    config = load({"HARTLINE_HOME": str(tmp_path)}, tmp_path)
    tmp_path.chmod(0o755)
    make_home(config)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    tmp_path.chmod(0o1777)
    with pytest.raises(Problem, match="all users share"):
        make_home(config)


@pytest.mark.parametrize("before", [0, *range(secrets.PIECE_BYTES - len(PHRASE), secrets.PIECE_BYTES + 1, 11)])
def test_a_secret_is_found_anywhere_in_a_file_that_is_read_in_pieces(tmp_path, before):
    secrets.hide([PHRASE])
    (file := tmp_path / "file").write_bytes(bytes(before) + PHRASE.encode())
    assert secrets.are_in(file)
    file.write_bytes(bytes(before) + PHRASE[:-1].encode())
    assert not secrets.are_in(file)
