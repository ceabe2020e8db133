"""The contract for a sandbox's one way out, on every back end. Every name leads to a server of the test's own."""

import base64
import socket
from dataclasses import dataclass, field, replace
from ipaddress import ip_address

import pytest
import pytest_asyncio
from aiohttp import web

from sandbox.addresses import Policy
from sandbox.egress import dialing
from sandbox.egress.hosts import Hosts
from sandbox.egress.proxy import NOT_LISTED, PRIVATE
from sandbox.egress.rules import Network, Visit
from sandbox.egress.services import Service
from sandbox.grant import Grant
from sandbox.workstation import Workstation
from tests.emulators.hosting import GitHost, add_package
from tests.emulators.web import Proxy, Site
from tests.sandbox.conftest import open_in

pytestmark = pytest.mark.asyncio(loop_scope="module")

TOKEN = "ghp_0123456789neverInTheSandbox"
LOOPBACK = Policy(["127.0.0.1"])
CURL = "curl -sS --max-time 30"


@dataclass
class Keeper:
    rules: Network = field(default_factory=Network)
    visits: list = field(default_factory=list)
    looked_up: list = field(default_factory=list)

    def allow(self, *entries, **more):
        self.rules = replace(self.rules, **{"listed": Hosts(entries), "private": LOOPBACK, **more})

    def serve(self, url, **fields):
        self.rules = Network(services={"ours": Service(url=url, **{"token": TOKEN, **fields})})

    async def network(self):
        return self.rules

    async def record(self, visit):
        self.visits.append(visit)


@pytest.fixture
def keeper(monkeypatch):
    async def resolve(host):
        keeper.looked_up.append(host)
        if host == "gone.test":
            raise socket.gaierror
        return [ip_address("127.0.0.1")]

    monkeypatch.setattr(dialing, "resolve", resolve)
    return (keeper := Keeper())


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool(backend, tmp_path_factory):
    sandboxes = await open_in(tmp_path_factory.mktemp("network"), backend, sandbox_tmp_mb=16)
    yield sandboxes
    await sandboxes.close()


@pytest.fixture
def sandbox(pool, keeper):
    (sandbox := Workstation(pool, "main", Grant(doorkeeper=keeper))).take_news()
    return sandbox


@pytest_asyncio.fixture(loop_scope="module")
async def site():
    async with Site() as site:
        site.add("/hello", "Hello.")
        yield site


async def secured(site, name, folder, sandbox):
    """Returns its port. The sandbox has its certificate as ca.pem."""
    port, pem = await site.secure(name, folder)
    certificate = pem.read_bytes().partition(b"-----BEGIN PRIVATE")[0]
    sandbox.sandboxes.folders(sandbox.thread_id).write("ca.pem", certificate)
    return port


async def test_pip_installs_from_an_allowed_index_and_the_package_stays_with_the_thread(
    sandbox, keeper, site, tmp_path
):
    add_package(site, "greeter", f"def main(): print('Greetings')  # Larger than /tmp{'.' * (17 << 20)}")
    port = await secured(site, "index.test", tmp_path, sandbox)
    keeper.allow(f"index.test:{port}")
    pip = "PIP_CONFIG_FILE=/dev/null pip install --retries 0 --cert ca.pem greeter --index-url"

    refused = await sandbox.run(f"{pip} https://other.test:{port}/simple")
    assert refused.exit_code
    assert [(news.host, NOT_LISTED in news.text) for news in sandbox.take_news()] == [(f"other.test:{port}", True)]
    assert (keeper.looked_up, site.requests) == ([], [])
    installed = await sandbox.run(f"{pip} https://index.test:{port}/simple")
    assert "Successfully installed greeter-1.0\n" in installed.output

    await sandbox.sandboxes.live("main").close()
    used = await sandbox.run("greeter; echo 'from greeter import main as test_it' >test_it.py; pytest -q test_it.py")
    assert used.output.startswith("Greetings\n")
    assert "1 passed" in used.output
    assert "No module named" in (await sandbox.sandboxes.run("other", "python -c 'import greeter'")).output
    assert keeper.visits == [Visit(f"other.test:{port}", NOT_LISTED), Visit(f"index.test:{port}")]


async def test_git_clones_with_a_token_that_is_nowhere_in_the_sandbox_and_cannot_push(sandbox, keeper, tmp_path):
    async with GitHost(tmp_path / "git", TOKEN) as host:
        port = await secured(host, "git.test", tmp_path, sandbox)
        keeper.allow(f"git.test:{port}")
        bare = await sandbox.run(f"GIT_SSL_CAINFO=ca.pem git clone https://git.test:{port}/acme/api.git")
        assert "could not read Username" in bare.output
        keeper.serve(f"https://git.test:{port}/acme/", username="bot", ca_file=tmp_path / "site.pem")

        cloned = await sandbox.run(
            "GIT_TRACE_CURL=$PWD/trace git clone -q http://ours.service/api.git && cat api/README"
        )
        pushed = await sandbox.run("git -C api push origin main:copy")

    assert cloned.output == "Our API.\n"
    assert "403" in pushed.output
    assert "it takes only GET, HEAD" in sandbox.take_news()[0].text
    assert Visit("ours.service", request="POST /api.git/git-upload-pack") in keeper.visits
    dump = (
        "{ env; cat /proc/[0-9]*/{environ,cmdline}; tar -c /mnt/user-data /tmp /etc; } 2>/dev/null >/mnt/packages/all"
    )
    everything = await sandbox.exchange(f"{dump}; cat /mnt/packages/all; rm /mnt/packages/all", b"", 1 << 28, 60)
    assert b"Send header: POST http://ours.service/api.git/git-upload-pack" in everything
    assert TOKEN.encode() not in everything
    assert base64.b64encode(f"bot:{TOKEN}".encode()) not in everything


async def test_without_a_grant_nothing_gets_out(pool, keeper, site):
    result = await pool.run("ungranted", f"{CURL} http://site.test:{site.port}/hello")

    assert result.output == f"The connection to site.test:{site.port} was refused: {NOT_LISTED}.\n"
    assert not site.requests


async def test_a_plain_request_reaches_the_allowed_host_and_port_under_its_own_name(sandbox, keeper, site):
    keeper.allow(f"*.site.test:{site.port}", "site.test")
    url = f"site.test:{site.port}/hello"

    result = await sandbox.run(f"{CURL} -H 'Host: other.test' http://WWW.{url} http://{url} http://notwww{url}")

    assert result.output.startswith("Hello.The connection to site.test")
    assert [request.host for request in site.requests] == [f"www.site.test:{site.port}"]
    assert len(sandbox.take_news()) == 2


async def test_an_allowed_name_that_leads_to_a_private_address_is_refused_unless_that_is_listed(sandbox, keeper, site):
    named, spelt = f"site.test:{site.port}", f"127.0.0.1:{site.port}"
    command = f"for host in {named} {spelt} 0x7f.1:{site.port}; do {CURL} --noproxy '' http://$host/hello; done"
    keeper.allow(named, private=Policy(), approved=Hosts([spelt]))

    assert (await sandbox.run(command)).output.count(PRIVATE) == 3
    assert not any(news.host for news in sandbox.take_news())
    assert not site.requests
    keeper.allow(named, spelt, private=Policy(["site.test"]))
    assert (await sandbox.run(command)).output == "Hello." * 3


async def test_no_connection_is_made_that_could_not_be_audited(sandbox, keeper, site):
    async def fail(visit):
        raise RuntimeError

    keeper.allow(f"site.test:{site.port}")
    keeper.record = fail

    assert "proxy failed" in (await sandbox.run(f"{CURL} http://site.test:{site.port}/hello")).output
    assert not site.requests


async def test_an_allowed_host_that_does_not_work_is_told_from_a_refusal(sandbox, keeper, site, tmp_path):
    port = await secured(site, "site.test", tmp_path, sandbox)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"site.test:{unused.getsockname()[1]}"
        keeper.serve(f"https://site.test:{port}")
        keeper.allow("gone.test", closed)

        await sandbox.run(f"{CURL} https://gone.test https://{closed} http://ours.service/hello")

    causes = [news.text.partition("is allowed, but failed: ")[2][:24] for news in sandbox.take_news()]
    assert causes == ["its name was not found.", "connection refused.", "its certificate is not t"]
    assert not site.requests


async def test_a_server_that_hangs_up_is_not_taken_for_a_bad_request(sandbox, keeper, site):
    async def hang_up(request):
        request.transport.close()
        return web.Response()

    site.pages["/rude"] = hang_up
    keeper.allow(f"site.test:{site.port}")

    assert "The server hung up" in (await sandbox.run(f"{CURL} http://site.test:{site.port}/rude")).output


async def test_more_connections_than_the_cap_wait_and_all_get_through(sandbox, keeper, site):
    keeper.allow(f"site.test:{site.port}")

    result = await sandbox.run(
        f"{CURL} -Z --parallel-immediate --parallel-max 100 'http://site.test:{site.port}/hello?[1-100]'"
    )

    assert result.output.count("Hello.") == 100


async def test_a_service_s_answer_gives_away_no_credential_and_its_redirects_lead_back(sandbox, keeper, site):
    async def mirror(request):
        response = web.StreamResponse(headers={"X-Saw": request.headers["Authorization"], "Set-Cookie": "s=1"})
        await response.prepare(request)
        await response.write(request.headers["Authorization"].encode() + b" ghp_")
        return response

    site.pages["/v1/mirror"] = mirror
    site.redirect("/v1/old", f"{site.url}/v1/mirror")
    site.redirect("/v1/away", f"http://other.test:{site.port}/hello")
    keeper.serve(f"{site.url}/v1")
    tricks = "-H 'Authorization: mine' -H 'X-HTTP-Method-Override: DELETE' -H 'Cookie: a=1' --compressed"

    result = await sandbox.run(f"{CURL} -iL {tricks} http://ours.service/old http://ours.service/away")

    assert result.output.count(f"Bearer {'*' * len(TOKEN)}") == 2
    assert "* ghp_HTTP/1.1 302" in result.output
    assert "Set-Cookie" not in result.output
    assert [request.path for request in site.requests] == ["/v1/old", "/v1/mirror", "/v1/away"]
    sent = site.requests[1].headers
    assert (sent.getall("Authorization"), sent["Accept-Encoding"]) == ([f"Bearer {TOKEN}"], "identity")
    assert not {"Cookie", "X-HTTP-Method-Override"} & set(sent)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--path-as-is http://ours.service/../hello", "leads out"),
        ("http://ours.service/%2e%2e/hello", "leads out"),
        ("'http://ours.service/a/..;/..%252fhello'", "leads out"),
        ("-X DELETE http://ours.service/hello", "takes only GET, HEAD"),
        ("-d x http://ours.service/issues/git-upload-pack", "takes only GET, HEAD"),
        ("https://ours.service/hello", "takes plain HTTP"),
        ("http://theirs.service/hello", "no such service"),
    ],
)
async def test_a_service_is_held_to_its_path_and_its_methods(sandbox, keeper, site, options, cause):
    keeper.serve(f"{site.url}/v1")

    await sandbox.run(f"{CURL} {options}")

    [news] = sandbox.take_news()
    assert (cause in news.text, news.host, site.requests) == (True, "", [])


async def test_a_large_upload_reaches_a_service_whole_and_each_write_is_audited(sandbox, keeper):
    class Counting(Site):
        def routes(self):
            async def count(request):
                return web.Response(text=f"{len(await request.read())} ")

            return [web.put("/in", count)]

    async with Counting() as site:
        keeper.serve(site.url, methods="put")
        put = f"head -c 5M /dev/zero | {CURL} -T - http://ours.service/in"

        assert (await sandbox.run(f"{put}; {put}")).output == f"{5 << 20} " * 2
    assert keeper.visits == [Visit("ours.service", request="PUT /in")] * 2


async def test_behind_a_proxy_of_its_own_hartline_tunnels_to_the_checked_address(sandbox, keeper, site, monkeypatch):
    keeper.allow("site.test")
    async with Proxy(site.port) as proxy:
        monkeypatch.setenv("http_proxy", f"http://user:word@{proxy.address}")

        assert (await sandbox.run(f"{CURL} http://site.test/hello")).output == "Hello."

    assert proxy.heads[0].startswith("CONNECT 127.0.0.1:80 ")
    assert "Basic dXNlcjp3b3Jk" in proxy.heads[0]


async def test_what_is_no_request_gets_an_answer_and_costs_nothing_else(sandbox):
    for junk in (
        "\\x16\\x03\\x01 junk\\r\\n\\r\\n",
        "GET / HTTP/1.0\\r\\n\\r\\n",
        "CONNECT a_b.test:0 HTTP/1.0\\r\\n\\r\\n",
    ):
        result = await sandbox.run(f"exec 3<>/dev/tcp/127.0.0.1/3128; printf '{junk}' >&3; cat <&3")

        assert result.output.startswith("HTTP/1.1 400")
