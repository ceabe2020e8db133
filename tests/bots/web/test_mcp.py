"""MCP servers, changed over HTTP."""

import asyncio
import json

from tests.bots.web.changes import audited
from tests.core.mcp.hosted import Hosted
from tests.emulators.model import call, in_turn

SECRETS = (
    "in-env",
    "after-flag",
    "in-flag",
    "db-pass",
    "sk-0123456789abcdefghij",
    "in-query",
    "in-header",
    "of-client",
)
FILE = {
    "$schema": "schema.json",
    "mcpServers": {
        "program": {
            "disabled": True,
            "command": "npx",
            "args": [
                "server-s3-files-and-more",
                "--token",
                "after-flag",
                "--api-key=in-flag",
                "postgres://me:db-pass@db/x",
                "sk-0123456789abcdefghij",
                8080,
            ],
            "env": {"PLAIN": "in-env", "PORT": 5, "FROM": "$ELSEWHERE"},
            "safe": ["get_*"],
            "autoApprove": [],
        },
        "hosted": {
            "enabled": False,
            "transport": "streamable-http",
            "url": "https://mcp.example/a1b2c3d4e5f6a7b8c9d0e1f2/mcp?k=in-query",
            "headers": {"X-Team": "in-header", "Authorization": "Bearer $HOSTED_TOKEN"},
            "oauth": {"token_url": "https://mcp.example/token", "client_id": "us", "client_secret": "of-client"},
            "description": "The key facts.",
            "timeout": 30,
        },
        "unfinished": {"enabled": False, "args": "no list", "type": "ws"},
    },
    "skills": {"pdf": {"enabled": False}},
}


async def settled(site, name):
    async with asyncio.timeout(60):
        while (server := await site.ok(f"GET /api/mcp/servers/{name}"))["state"] == "connecting":  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return server


async def test_the_whole_config_shows_no_secret_and_loses_nothing_on_its_way_back(site):
    (path := site.home / "extensions_config.json").write_text(written := json.dumps(FILE))
    async with site.serving():
        shown = await site.ok("GET /api/mcp/config")
        assert not [secret for secret in (*SECRETS, "a1b2c3") if secret in json.dumps(shown)]
        program, hosted, _ = (servers := shown["mcp_servers"]).values()
        assert program["args"][:5] == [
            "server-s3-files-and-more",
            "--token",
            "***",
            "--api-key=***",
            "postgres://me:***@db/x",
        ]
        assert (program["env"]["FROM"], hosted["headers"]["Authorization"]) == ("$ELSEWHERE", "Bearer $HOSTED_TOKEN")
        assert (program["enabled"], hosted["type"], hosted["description"]) == (False, "http", "The key facts.")

        theirs = ("enabled", "type", "command", "args", "env", "url", "headers")
        plain = {name: {key: entry[key] for key in theirs} for name, entry in servers.items()}
        for body in (shown, {"mcp_servers": plain}):
            assert await site.ok("PUT /api/mcp", body) == shown
        for change, words in [
            ({"url": "https://other.example/mcp"}, "Where it is sent has changed"),
            ({"url": hosted["url"].replace("mcp.example", "other.example")}, "stands for no value"),
            ({"headers": {"X-New": "***"}}, "stands for no value"),
            ({"saef": True}, "“saef” is not a setting"),
            ({"enabled": True, "command": "npx", "headers": {}, "oauth": None}, "takes no command"),
        ]:
            assert (
                words in (await site.refused("PUT /api/mcp", {"mcp_servers": servers | {"hosted": hosted | change}}))[1]
            )
        assert path.read_text() == written

        program["args"].insert(0, "-y")
        program["env"]["NEW"] = "1"
        await site.ok("PUT /api/mcp/config", {"mcp_servers": {"program": program, "hosted": plain["hosted"]}})
        expected = json.loads(written)
        del expected["mcpServers"]["unfinished"]
        expected["mcpServers"]["program"]["args"][-1:] = ["8080"]
        expected["mcpServers"]["program"]["args"].insert(0, "-y")
        expected["mcpServers"]["program"]["env"]["NEW"] = "1"
        assert json.loads(path.read_text()) == expected

        server = await site.ok("PATCH /api/mcp/servers/program", {"enabled": True})
        assert (server["state"], "ELSEWHERE, which is not set" in server["problem"]) == ("unavailable", True)
    assert await audited(site, "MCP server") == ["removed unfinished", "changed program", "changed program"]


async def test_a_server_that_is_added_is_used_at_once_and_shows_its_real_state(site):
    site.model.script = in_turn(call("shop_echo", text="nails"), lambda request: request.results[0])
    async with Hosted() as shop, site.serving():
        entry = shop.entry | {"headers": {"X-Key": "open-sesame-1"}, "safe": ["echo"]}
        await site.ok("POST /api/mcp/servers", {"name": "shop", **entry})
        assert (await site.refused("POST /api/mcp/servers", {"name": "shop", **entry}))[0] == 409
        server = await settled(site, "shop")
        safe = {tool["name"]: tool["is_safe"] for tool in server["tools"]}
        assert (server["state"], safe["shop_echo"], safe["shop_wait"]) == ("connected", True, False)

        await site.ok("PUT /api/mcp/servers/shop", server["settings"] | {"description": "Our shop"})
        assert await site.ask("go") == "nails"
        assert {headers["X-Key"] for headers in shop.headers} == {"open-sesame-1"}
        assert (await site.ok("PATCH /api/mcp/servers/shop", {"enabled": False}))["state"] == "disabled"
        assert await site.ask("go") != "nails"

        await site.ok("PUT /api/mcp/servers/shop", {"command": "/no/such/program"})
        server = await settled(site, "shop")
        assert (server["state"], bool(server["problem"]), server["tools"]) == ("unavailable", True, [])
        await site.ok("DELETE /api/mcp/servers/shop")
        assert (await site.ok("GET /api/mcp/servers"))["items"] == []
        assert (await site.refused("DELETE /api/mcp/servers/shop"))[0] == 404
