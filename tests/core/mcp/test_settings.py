import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from core.mcp.redaction import Redaction
from core.mcp.settings import ServerSettings

URL = "https://example.com/mcp"
OAUTH = {"token_url": "https://example.com/token", "client_id": "bot", "client_secret": "s3cret-value"}


@pytest.mark.parametrize(
    ("entry", "transport"),
    [
        ({"command": "npx", "args": ["-y", "server", 8080], "env": {"N": 1}, "autoApprove": []}, "stdio"),
        ({"type": "stdio", "command": "x", "url": None, "headers": {}, "oauth": None, "routing": {}}, "stdio"),
        ({"url": URL, "disabled": False}, "http"),
        ({"url": "https://example.com/sse?key=1"}, "sse"),
        ({"url": URL, "transport": "sse"}, "sse"),
        ({"url": URL, "type": "streamable-http", "command": "", "args": [], "tool_call_timeout": None}, "http"),
        ({"url": URL, "transport": "streamable_http", "oauth": {"enabled": False}}, "http"),
        ({"url": URL, "type": "streamableHttp", "oauth": OAUTH | {"grant_type": "client_credentials"}}, "http"),
    ],
)
def test_entries_are_read_as_other_programs_write_them(entry, transport):
    settings = ServerSettings.model_validate(entry)

    assert (settings.enabled, settings.transport) == (True, transport)


@pytest.mark.parametrize("switch", [{"disabled": True}, {"enabled": False}])
def test_an_entry_that_is_switched_off_may_be_unfinished(switch):
    assert not ServerSettings.model_validate({"type": "websocket", "url": "", **switch}).enabled


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ({}, "give either command"),
        ({"command": "x", "url": URL}, "give either command"),
        ({"command": " "}, "give either command"),
        ({"type": "sse"}, "type sse needs url"),
        ({"type": "stdio", "command": "x", "url": URL}, "takes no url"),
        ({"type": "websocket", "url": URL}, "Use stdio, http or sse"),
        ({"url": "example.com/s3cret-value"}, "http:// or https://"),
        ({"url": "http://example.com:s3cret-value"}, "http:// or https://"),
        ({"url": URL, "headers": {"Authorization": "s3cret-value\nX: y"}}, "Authorization must be one line"),
        ({"url": URL, "headers": {"Authorization: s3cret-value": ""}}, "no space or colon"),
        ({"url": URL, "oauth": OAUTH | {"grant_type": "refresh_token"}}, "only client_credentials is supported"),
        ({"url": URL, "auth": {"CLIENT_ID": "x"}}, "auth is not supported"),
        ({"command": "x", "envFile": ".env"}, "envFile is not supported"),
        ({"command": "x", "disabled": "yes"}, "true or false"),
        ({"command": "x", "timeout": 60000}, "3600"),
    ],
)
def test_a_mistake_is_named_without_quoting_secrets(entry, advice):
    with pytest.raises(ValidationError) as error:
        ServerSettings.model_validate(entry)

    assert advice in str(error.value)
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "args": ["/srv/docs", "--api-key", "SECRET"]},
        {"command": "x", "args": ["/srv/docs", "--token=SECRET"]},
        {"command": "x", "args": ["--header", "Authorization: Bearer SECRET"]},
        {"command": "x", "args": ["postgresql://app:SECRET@db/shop"]},
        {"command": "x", "env": {"ROOT": "/srv/docs", "DSN": "host=db password=SECRET"}},
        {"command": "x", "env": {"DB_PASSWORD_PROD": "SECRET", "KEY_FOLDER": "/srv/docs"}},
        {"command": "x", "env": {"API_TOKEN2": "SECRET", "KEYBOARD": "opens /srv/docs"}},
        {"command": "x", "env": {"API_KEYS": "SECRET"}},
        {"command": "x", "env": {"HEADERS": '{"Authorization": "Bearer SECRET"}'}},
        {"url": "https://example.com/s/SECRET/mcp"},
        {"url": URL, "headers": {"X-Api-Key": "SECRET"}},
    ],
)
def test_credentials_are_taken_out_of_results_and_other_settings_stay(entry):
    secret = "a1b2c3d4e5f6g7h8i9j0k"
    settings = ServerSettings.model_validate_json(json.dumps(entry).replace("SECRET", secret))

    assert Redaction(settings).credentials(f"{secret} opens /srv/docs") == "*** opens /srv/docs"


def test_the_example_in_the_docs_is_valid():
    page = (Path(__file__).parents[3] / "docs" / "mcp.md").read_text()
    entries = json.loads(page.split("```json")[1].split("```")[0])["mcpServers"]

    assert [ServerSettings.model_validate(entry).transport for entry in entries.values()] == ["stdio", "http"]
