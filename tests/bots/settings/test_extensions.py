import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from bots.problem import Problem
from tests.bots.settings.switching import set_skill_enabled

URL = "https://mcp.example/mcp"
OAUTH = {"token_url": URL, "client_id": "me", "client_secret": "in-oauth"}


def servers(**entries):
    return {"mcpServers": entries}


def test_servers_and_skills_are_read_as_editors_save_them(files):
    data = servers(files={"command": "npx", "args": ["-y", 'a"{[,']}, off={"enabled": False, "url": ""})
    data |= {"skills": {"pdf": {"enabled": False}, "charts": {"enabled": True}, "plain": {}}, "mcpInterceptors": []}
    config = files.load(extensions="\ufeff" + json.dumps(data, indent="\t").replace("\n", "\r\n"))
    assert {name: server.args for name, server in config.extensions.servers.items()} == {"files": ("-y", 'a"{[,')}
    assert (config.extensions.disabled_skills, config.warnings) == ({"pdf"}, [])


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("$A", "one"),
        ("Bearer $A, ${B}x", "Bearer one, $Ax"),
        ("${env:A}", "one"),
        ("${C:-else} ${A:-else} ${C:-}", "else one "),
        ("$$A costs $5 or 5$", "$A costs $5 or 5$"),
    ],
)
def test_variables_are_filled_once_from_the_environment_and_dotenv(files, written, filled):
    entry = {"command": "x", "args": [written], "description": "$A"}
    server = files.load({"A": "one"}, home_dotenv="B=$A", extensions=servers(s=entry)).extensions.servers["s"]
    assert (server.args, server.description) == ((filled,), "$A")


def test_an_unset_variable_turns_off_only_its_server_and_is_no_fault_in_a_disabled_one(files):
    config = files.load(
        extensions=servers(needy={"url": "$WHERE"}, fine={"url": URL}, off={"enabled": False, "url": "$WHERE"})
    )
    assert list(config.extensions.servers) == ["fine"]
    [warning] = config.warnings
    assert re.match("The MCP server needy is off: `mcpServers.needy.url`, in .*line 4, needs WHERE", warning)


def test_a_servers_secrets_stay_out_of_the_log_and_its_other_values_do_not(files):
    local = {
        "command": "server",
        "args": ["$HOME/notes", "$FILLED", "--api-key", "after-flag", "--token=in-flag", "postgres://me:in-url@db/x"],
        "env": {"GITHUB_PAT": "literal-env", "NODE_ENV": "production"},
    }
    remote = {
        "url": f"{URL}?api_key=in-query&team=sales",
        "headers": {"X-Anything": "Bearer in-header"},
        "oauth": OAUTH,
    }
    config = files.load({"FILLED": "filled", "HOME": "/home/me"}, extensions=servers(local=local, remote=remote))
    expected = "filled,after-flag,in-flag,in-url,literal-env,in-query,in-oauth,in-header,Bearer in-header"
    assert set(config.secrets) == set(expected.split(","))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {\n"a": {"command": "x"},\n\n}}', "at line 2: the last item must have no comma"),
        ('{\n// mine\n"skills": {}}', "at line 2: JSON has no comments"),
        ('{"mcpServers": {"a":\n{"command": "C:\\Users"}}}', "at line 2: a backslash must be written twice"),
        ('{"mcpServers": {\n"a": {},\n"b": {},\n"a": {}}}', "line 4, sets `mcpServers.a` a second time, after line 2"),
        ('{\n"mcpServers": []}', "`mcpServers`, in .*line 2, should be an object"),
        ("[]", "line 1, should be an object"),
        ('{"mcpServers": {"a": {"command": "x", "args": [\n"b",\n["c"]]}}}', r"`mcpServers.a.args\[1\]`, in .*line 3"),
        ('{"mcpServers": {\n"a": {\n"comand": "x"}}}', "`mcpServers.a`, in .*line 2, .*Did you mean `command`"),
        ('{"skills": {"a": {\n"enabled": "nope"}}}', "`skills.a.enabled`, in .*line 2, is not valid"),
        ('{"skills": {\n"a": false}}', "`skills.a`, in .*line 2, should be an object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_stops_the_start_with_its_line(files, text, cause):
    with pytest.raises(Problem, match=f"(?=.*extensions_config.json).*{cause}"):
        files.load(extensions=text)


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        ({"mcp_servers": {"a": {"url": URL}}}, "line 2, .*Did you mean `mcpServers`"),
        (servers(a={"url": URL, "header": {}}), "`mcpServers.a.header`, in .*line 5, .*Did you mean `headers`"),
        (servers(a={"url": URL, "oauth": OAUTH | {"scopes": "x"}}), "a.oauth.scopes`, in .*line 9, .*mean `scope`"),
        ({"skills": {"a": {"enable": False}}}, "`skills.a.enable`, in .*line 4, .*Did you mean `enabled`"),
    ],
)
def test_an_unknown_key_suggests_the_nearest_one(files, data, warning):
    [said] = files.load(extensions=data).warnings
    assert re.search(warning, said)


def test_switching_a_skill_keeps_the_rest_of_the_file_its_mode_and_its_link(files):
    data = servers(a={"url": "$URL", "description": "Café"}) | {"skills": {"pdf": {"note": 1}}, "mine": [1.5, None]}
    (target := files.folder / "kept-in-git.json").write_text(json.dumps(data, indent=4))
    target.chmod(0o640)
    files.extensions.symlink_to(target)
    set_skill_enabled(files.home, "pdf", False)
    data["skills"]["pdf"]["enabled"] = False
    assert target.read_text() == json.dumps(data, indent=4, ensure_ascii=False) + "\n"
    assert (files.extensions.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)


def test_skills_switched_at_the_same_time_are_all_recorded(files):
    names = {f"skill-{number}" for number in range(12)}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: set_skill_enabled(files.home, name, False), names))
    set_skill_enabled(files.home, "skill-0", True)
    assert files.load().extensions.disabled_skills == names - {"skill-0"}
    assert files.extensions.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ['{"mcpServers": {', '{"a": 1, "a": 2}', '{"skills": ["pdf"]}'])
def test_a_file_that_does_not_parse_is_left_as_it_is(files, text):
    files.save(extensions=text)
    with pytest.raises(Problem, match="line 1"):
        set_skill_enabled(files.home, "pdf", False)
    assert files.extensions.read_text() == text
