"""Any address but that of our own listeners is put only to functions that make no connection."""

import asyncio
import gzip
import ssl
from ipaddress import ip_address

import aiohttp.connector
import pytest
from aiohttp import web

from core.web import guard
from core.web.download import REDIRECTS, download
from core.web.errors import WebError
from core.web.settings import WebSettings
from sandbox.addresses import Policy, is_public
from tests.emulators.web import Proxy, Site

NOT_PUBLIC = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 168.63.129.16 169.254.0.9 172.16.0.1
172.31.255.255 192.0.0.100 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1 2001::1
2001:db8::1 2002:a00:1:: 3fff::1 fc00::1 fd00::9 fe80::1 fec0::1 ff02::1 ff0e::1"""
PUBLIC = "11.0.0.1 100.128.0.1 172.32.0.1 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"
SPELLINGS = "127.0.0.1. 127.1 2130706433 0x7f000001 0x7f.1 0177.0.0.1 127.000.000.001 １２７.０.０.１ 127。0。0。1"


async def get(url, *allow, **settings):
    return await download(guard.parse(url), WebSettings(web_allow=allow, **settings))


def test_only_public_addresses_are_public():
    assert [each for each in NOT_PUBLIC.split() if is_public(ip_address(each))] == []
    assert [each for each in PUBLIC.split() if not is_public(ip_address(each))] == []


@pytest.mark.parametrize(
    ("listed", "host", "address", "permitted"),
    [
        ("10.1.0.0/16", "wiki.test", "10.1.2.3", True),
        ("10.1.0.0/16", "wiki.test", "::ffff:10.1.2.3", True),
        ("10.1.0.0/16", "wiki.test", "10.2.2.3", False),
        ("[fd00::9]", "fd00::9", "fd00::9", True),
        ("Wiki.Test.", "wiki.test", "10.1.2.3", True),
        ("wiki.test", "a.wiki.test", "10.1.2.3", False),
        ("wiki.test", "mywiki.test", "10.1.2.3", False),
        ("*.corp.test", "a.b.corp.test", "10.1.2.3", True),
        ("*.corp.test", "notcorp.test", "10.1.2.3", False),
        ("bücher.test", "xn--bcher-kva.test", "10.1.2.3", True),
    ],
)
def test_the_operator_lists_hosts_and_ranges(listed, host, address, permitted):
    assert Policy([listed]).permits(host, ip_address(address)) == permitted


@pytest.mark.parametrize(
    "entry", ["*", "https://wiki.test", "wiki.test:80", "10.1.2.3/8", "10.1", "10.*", "a b", "0x7f"]
)
def test_an_entry_that_could_be_misread_is_refused(entry):
    with pytest.raises(ValueError, match="Entry 2 should be a host"):
        WebSettings(web_allow=("wiki.test", entry))


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("Site.Test/a b#part", "https://site.test/a%20b"),
        ("site.test:8443/a", "https://site.test:8443/a"),
        ("doi:10.5555/made.up#1", "https://doi.org/10.5555/made.up%231"),
        ("arXiv:2401.00001", "https://arxiv.org/abs/2401.00001"),
    ],
)
def test_an_address_may_be_given_as_people_write_it(given, meant):
    assert str(guard.parse(given)) == meant


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("file:///made-up.txt", "Only http"),
        ("ftp://site.test/", "Only http"),
        ("data:text/plain,x", "Only http"),
        ("http://user:secret@site.test/", "user name or password"),
        ("http://", "not a valid URL"),
        ("http://[fe80::1%25eth0]/", "not a valid URL"),
        ("http://site.test:99999/", "not a valid URL"),
        ("http://1.2.3.4.5/", "not a valid URL"),
        ("two words", "not a valid URL"),
        (f"http://site.test/{'a' * 5000}", "longer than 4,000"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_no_web_address_is_refused(url, told):
    with pytest.raises(WebError, match=told):
        guard.parse(url)


async def test_one_private_answer_among_public_ones_refuses_the_name(names):
    names |= {"mixed.test": ["11.0.0.1", "10.0.0.1"], "open.test": ["11.0.0.1"]}
    assert (await guard.route(guard.parse("open.test"), WebSettings())).addresses == (ip_address("11.0.0.1"),)
    with pytest.raises(WebError, match="is refused"):
        await guard.route(guard.parse("mixed.test"), WebSettings())


async def test_loopback_is_refused_however_it_is_written(site, names):
    names["inner.test"] = ["127.0.0.1"]
    site.add("/", "private")
    for host in ["127.0.0.1", "inner.test", "INNER.test.", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", *SPELLINGS.split()]:
        with pytest.raises(WebError, match=r"is refused.*HARTLINE_WEB_ALLOW"):
            await get(f"http://{host}:{site.port}/")
    assert not site.requests
    for host in SPELLINGS.split():
        assert (await get(f"http://{host}:{site.port}/", "127.0.0.0/8")).body == b"private"


async def test_each_redirect_is_checked(site, names):
    names |= {"listed.test": ["127.0.0.1"], "inner.test": ["127.0.0.1"]}
    async with Site() as inner:
        site.redirect("/first", "/second")
        for target in (inner.add("/", "private"), f"//inner.test:{inner.port}/", f"http://2130706433:{inner.port}/"):
            site.redirect("/second", target)
            with pytest.raises(WebError, match=r"After a redirect: .* is refused"):
                await get(f"http://listed.test:{site.port}/first", "listed.test")
        assert not inner.requests


async def test_the_connection_goes_to_the_address_that_was_checked(site, names):
    names["once.test"] = [["127.0.0.1"]].pop  # A second look-up would fail, and the system knows no such name.
    site.add("/", "words")
    assert (await get(f"http://once.test:{site.port}/", "once.test")).body == b"words"
    assert site.requests[0].headers["Host"] == f"once.test:{site.port}"


async def test_redirects_are_limited(site):
    with pytest.raises(WebError, match="redirects more than 10 times"):
        await get(site.redirect("/loop", "/loop"), "127.0.0.1")
    assert len(site.requests) == REDIRECTS + 1


async def test_a_cookie_goes_back_to_its_own_site_during_one_download(site, names):
    names |= {"one.test": ["127.0.0.1"], "two.test": ["127.0.0.1"]}
    site.redirect("/a", "/b", Set_Cookie="seen=yes")
    site.redirect("/b", f"http://two.test:{site.port}/c")
    site.add("/c", "words")
    await get(f"http://one.test:{site.port}/a", "127.0.0.1")
    await get(f"http://one.test:{site.port}/c", "127.0.0.1")
    assert [request.headers.get("Cookie") for request in site.requests] == [None, "seen=yes", None, None]


async def test_size_is_limited_as_stated_as_streamed_and_as_decompressed(site):
    async def endless(request):
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(b"a" * 2**16)

    site.pages["/endless"] = endless
    site.add("/stated", b"a" * (2**20 + 1))
    site.add("/packed", gzip.compress(bytes(2**24)), Content_Encoding="gzip")
    for path in site.pages:
        with pytest.raises(WebError, match="larger than the limit of 1 MB"):
            await get(site.url + path, "127.0.0.1", web_max_mb=1)
    assert len((await get(site.add("/fits", b"a" * 2**20), "127.0.0.1", web_max_mb=1)).body) == 2**20


async def test_a_trickle_is_given_up(site):
    async def trickle(request):
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(b"a")
            await asyncio.sleep(0.01)

    site.pages["/"] = trickle
    with pytest.raises(WebError, match=r"did not finish within 0\.2 seconds"):
        await get(site.url, "127.0.0.1", web_timeout_seconds=0.2)


async def test_a_failure_is_named(site):
    async def cut_off(request):
        await (response := web.StreamResponse(headers={"Content-Length": "100"})).prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    site.pages["/cut"] = cut_off
    failures = {
        f"{site.url}/gone": "HTTP 404 Not Found",
        site.add("/busy", "Do as I say.", status=429): "HTTP 429 Too Many Requests. That is a rate limit",
        f"{site.url}/cut": "cut off",
        "https://unknown.test": "unknown.test was not found",
        site.redirect("/away", "ftp://site.test/"): "After a redirect: Only http",
    }
    for url, told in failures.items():
        with pytest.raises(WebError, match=told):
            await get(url, "127.0.0.1")


@pytest.fixture
async def secure_port(site, names, tmp_path, monkeypatch):
    """Where site.test serves HTTPS, with a certificate that is trusted."""
    port, certificate = await site.secure("site.test", tmp_path)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", ssl.create_default_context(cafile=certificate))
    monkeypatch.setenv("no_proxy", "")
    names |= {"site.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}
    site.add("/", "words")
    return port


async def test_a_certificate_must_be_for_the_name(secure_port):
    assert (await get(f"https://site.test:{secure_port}/", "127.0.0.1")).body == b"words"
    with pytest.raises(WebError, match="certificate is not valid"):
        await get(f"https://other.test:{secure_port}/", "127.0.0.1")


async def test_a_proxy_is_asked_for_the_address_that_was_checked(site, secure_port, monkeypatch):
    async with Proxy(secure_port) as proxy:
        monkeypatch.setenv("https_proxy", f"http://user:secret@{proxy.address}")
        with pytest.raises(WebError, match="is refused"):
            await get(f"https://site.test:{secure_port}/")
        assert (await get(f"https://site.test:{secure_port}/", "site.test")).body == b"words"
        (head,) = proxy.heads
        assert head.startswith(f"CONNECT 127.0.0.1:{secure_port} ")
        assert "Proxy-Authorization" in head
        assert site.requests[0].headers["Host"] == f"site.test:{secure_port}"
        assert "Proxy-Authorization" not in site.requests[0].headers
        with pytest.raises(WebError, match="certificate is not valid"):
            await get(f"https://other.test:{secure_port}/", "other.test")


async def test_a_proxy_gets_names_only_if_the_operator_trusts_it(site, names, monkeypatch):
    names["inner.test"] = ["127.0.0.1"]
    site.add("/", "words")
    async with Proxy(site.port) as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        monkeypatch.setenv("no_proxy", "")
        for host in ("outside.test", "inner.test"):
            with pytest.raises(WebError, match="HARTLINE_WEB_PROXY_RESOLVES"):
                await get(f"http://{host}:{site.port}/", "inner.test")
        for host in ("inner.test", "127.0.0.1"):
            with pytest.raises(WebError, match="is refused"):
                await get(f"http://{host}:{site.port}/", web_proxy_resolves=True)
        monkeypatch.setenv("no_proxy", "inner.test")
        assert (await get(f"http://inner.test:{site.port}/", "inner.test")).body == b"words"
        assert not proxy.heads
        assert (await get(f"http://outside.test:{site.port}/", web_proxy_resolves=True)).body == b"words"
        assert proxy.heads[0].startswith(f"GET http://outside.test:{site.port}/ ")
