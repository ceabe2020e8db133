"""Who gets in: the token, sign-in links, sessions, and what keeps other sites out."""

import asyncio
import re
import stat
import uuid

import httpx
from aiohttp import web

from bots.http.application import application
from bots.http.calls import Services
from tests.bots.web.site import TOKEN, Site

OPEN = {
    "GET /health",
    "GET /static/{name}",
    # Each of these has a secret of its own in its path.
    "GET /sign-in/{secret}",
    "POST /sign-in/{secret}",
    "GET /download/{sealed}",
    # Each of these checks the platform's signature.
    "POST /platforms/slack",
    "POST /platforms/telegram",
    # This checks the secret that the operator has given it.
    "POST /webhooks/{name}",
}


def table():
    """From aiohttp's own router, so that a route added past our table would show too."""
    nothing = type("Nothing", (), {"visits": None})
    router = application(Services(None, nothing, None, "")).router
    assert not any(isinstance(each, web.PrefixedSubAppResource | web.StaticResource) for each in router.resources())
    return {f"{route.method} {route.resource.canonical}" for route in router.routes()}


async def knock(client, route):
    method, path = route.split()
    return await client.request(method, re.sub(r"\{\w+\}", str(uuid.uuid4()), path))


async def test_no_route_but_the_listed_ones_is_open_without_the_token(site):
    routes = {each for each in table() if not each.startswith("HEAD")}
    assert routes > OPEN
    async with site.serving():
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"X-Api-Key": ""}, {"Cookie": "hartline-session=1"}):
            async with site.client(**headers) as client:
                answers = {route: await knock(client, route) for route in routes}
            assert {route for route, each in answers.items() if each.status_code != 401} == OPEN - {
                "GET /sign-in/{secret}",
                "POST /sign-in/{secret}",
                "POST /webhooks/{name}",
            }
            assert all(answers[route].json().keys() == {"code", "detail", "fields"} for route in routes - OPEN)
        described = (await site.ok("GET /api/openapi.json"))["paths"]
    listed = {f"{method.upper()} {path}" for path, methods in described.items() for method in methods}
    assert listed == {each for each in routes if re.match(r"\w+ /(api/|health|download/)", each)}


async def test_with_a_session_nothing_changes_without_the_pages_own_token(site):
    changing = {each for each in table() - OPEN if not each.startswith(("GET", "HEAD"))}
    async with site.serving(), site.signed_in() as mine, site.signed_in() as other:
        assert (await mine.get("/api/openapi.json")).is_success
        assert (await mine.get("/api/openapi.json", headers={"Sec-Fetch-Site": "same-site"})).status_code == 403
        mine.headers["X-CSRF-Token"] = other.headers["X-CSRF-Token"]
        assert {(await knock(mine, route)).status_code for route in changing} == {403}
        # The token is for the API alone.
        assert (await site.api.get("/chat")).status_code == 401


async def test_a_token_is_made_once_kept_private_and_replaced_by_the_setting(site):
    tokens = []
    for _ in range(2):
        async with site.serving(HARTLINE_API_TOKEN=""):
            tokens.append((site.home / "api-token").read_text().strip())
            async with site.client(Authorization=f"bearer {tokens[0]}") as client:
                assert (await client.get("/api/openapi.json")).is_success
            assert "the file api-token" in (await site.refused("GET /api/openapi.json"))[1]
    assert tokens[0] == tokens[1]
    assert len(tokens[0]) == 64
    assert stat.S_IMODE((site.home / "api-token").stat().st_mode) == 0o600

    async with site.serving(), site.client(Authorization=f"Bearer {tokens[0]}") as old:
        assert (await site.api.get("/api/openapi.json")).is_success
        assert (await old.get("/api/openapi.json")).status_code == 401


async def test_a_link_signs_in_once_and_both_it_and_its_session_end(any_site):
    async with any_site.serving() as site, site.client() as one, site.client() as other:
        link = await site.link()
        assert [(await one.get(link)).status_code for _ in range(2)] == [200, 200]
        assert (await one.post(link, headers={"Sec-Fetch-Site": "cross-site"})).status_code == 403
        both = await asyncio.gather(one.post(link), other.post(link))
        assert sorted(each.status_code for each in both) == [303, 401]
        client, response = (one, both[0]) if both[0].status_code == 303 else (other, both[1])
        assert re.fullmatch(
            r"hartline-session=\w+; HttpOnly; Max-Age=43200; Path=/; SameSite=Lax", response.headers["Set-Cookie"]
        )
        assert "script-src 'self';" in (await client.get("/chat")).headers["Content-Security-Policy"]
        stored = str(await site.sql("SELECT * FROM sign_ins"))
        assert client.cookies["hartline-session"] not in stored

        late = await site.link()
        site.ahead = 16 * 60
        assert (await one.post(late)).status_code == 401
        assert (await client.get("/chat")).is_success
        site.ahead = 12 * 3600 + 1
        assert (await client.get("/chat")).status_code == 401

        async with site.signed_in() as leaving:
            assert (await leaving.post("/sign-out")).is_success
            page = await leaving.get("/chat", headers={"Accept": "text/html"})
        assert (page.status_code, "hartline console" in page.text) == (401, True)


async def test_behind_tls_the_cookie_is_secure_and_no_other_host_can_set_it(site):
    async with site.serving(HARTLINE_PUBLIC_URL="https://bot.example"), site.client(Host="bot.example") as client:
        cookie = (await client.post(await site.link())).headers["Set-Cookie"]
        assert cookie.startswith("__Host-hartline-session=")
        assert cookie.endswith("; Secure")
        pair = cookie.partition(";")[0]
        assert (await client.get("/chat", headers={"Cookie": pair})).is_success
        assert (await client.get("/chat", headers={"Cookie": pair.removeprefix("__Host-")})).status_code == 401


async def test_an_admin_gets_a_link_in_private_which_works_only_while_they_are_one(emulator, model, tmp_path):
    site, me = Site(emulator, model, tmp_path), f"{emulator.platform}:{emulator.user}"
    emulator.direct_chat()
    async with site.serving():
        assert (await site.tell("!console")).text == "The console is for admins."
        await site.sql(f"INSERT INTO grants VALUES ('{me}', 'admin', 'terminal:local', 0)")
        assert (await site.announce("!console")).text == "I am sending you the link in a direct message."
        sent = await site.says(emulator.direct_chat(), "signs you in")
        path = re.search(r"http://localhost:\d+(/sign-in/\w+)", sent.text)[1]
        async with site.signed_in(path) as client:
            assert me in (await client.get("/chat")).text
            await site.tell(f"What is {sent.text}")
            assert path not in str(model.requests[-1].messages)
            await site.sql("UPDATE grants SET role = 'member'")
            assert (await client.get("/chat")).status_code == 401
            await site.sql("UPDATE grants SET role = 'admin'")
            assert (await client.get("/chat")).is_success
            (site.home / "config.yaml").write_text("roles:\n  admin: {commands: [help]}\n")
            assert (await client.get("/chat")).status_code == 401
    assert await site.sql("SELECT actor FROM audit WHERE action = 'opened'") == [(me,)]


async def test_serve_prints_a_link_and_the_command_prints_another(hartline):
    assert "Start `hartline serve`" in (await hartline.run("console")).log
    server = await hartline.serve()
    printed = [server.log, (await hartline.run("console")).out]
    async with httpx.AsyncClient() as client:
        for text in printed:
            link = re.search(r"http://localhost\S+", text)[0].replace("localhost", "127.0.0.1")
            assert "New chat" in (await client.post(link, follow_redirects=True)).text


async def test_bad_requests_get_one_shape_of_error_that_names_the_cause(site):
    say = f"/chat/{uuid.uuid4()}/messages"

    async def endless():
        for _ in range(64):
            yield b" " * 2**16

    async with site.serving(), site.signed_in() as client:
        for response, status, words in (
            (await client.get("/api/nothing"), 404, "nothing at this address"),
            (await client.put("/health"), 405, "only GET"),
            (await client.post(say, content=b"{"), 422, "Invalid JSON"),
            (await client.post(say, json={"txet": "a"}), 422, "txet: Extra inputs are not permitted"),
            (await client.post(say, json={"text": "a\0", "key": "0" * 32}), 422, "NUL"),
            (await client.post(say, content=b"[" * 10**5), 422, "recursion limit"),
            (await client.post(say, content=b" " * (2**20 + 1)), 413, "limit of 1 MB"),
            (await client.post(say, content=endless()), 413, "limit of 1 MB"),
            (await client.get(f"/threads?person={'a' * 9000}"), 414, "limit of 8 KB"),
            (await client.get("/threads?limit=0"), 422, "limit: Input should be greater"),
        ):
            assert (response.status_code, response.json().keys()) == (status, {"code", "detail", "fields"})
            assert words in response.json()["detail"]
