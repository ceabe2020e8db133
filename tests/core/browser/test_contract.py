"""What the browser does on every back end. The tests of one back end share a Chromium."""

import asyncio
import re
from dataclasses import replace
from ipaddress import ip_address

import pytest
import pytest_asyncio
from aiohttp import web

from core.policy import leaks
from core.tools.effects import Linked, Seen
from core.tools.tool import ToolError
from sandbox.addresses import Policy
from sandbox.egress import dialing
from sandbox.egress.hosts import Hosts
from sandbox.egress.rules import Network
from tests.core.browser.desk import OWN, colours, open_desk
from tests.emulators.base import until
from tests.emulators.web import Site
from tests.sandbox.backends import BACKENDS

pytestmark = pytest.mark.asyncio(loop_scope="module")
RED, BLUE = (255, 0, 0), (0, 0, 255)
EACH = [pytest.param(name, marks=pytest.mark.xdist_group(f"browser-{name}")) for name in BACKENDS]


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=EACH)
async def shared(request, tmp_path_factory):
    async with open_desk(tmp_path_factory.mktemp(request.param), request.param, sandbox_memory_mb=1024) as desk:
        yield desk


@pytest.fixture
def desk(shared):
    shared.bench.sandbox.take_news()
    return replace(shared)


@pytest_asyncio.fixture(loop_scope="module")
async def site(desk, monkeypatch):
    """On the host, and allowed as shop.test."""

    async def resolve(host):
        assert host == "shop.test"
        return [ip_address("127.0.0.1")]

    monkeypatch.setattr(dialing, "resolve", resolve)
    async with Site() as site:
        site.address = f"http://shop.test:{site.port}"
        desk.door.rules = Network(Hosts([f"shop.test:{site.port}"]), private=Policy(["shop.test"]))
        yield site


async def never(request):
    await asyncio.Event().wait()


def cards(desk):
    return [news.host for news in desk.bench.sandbox.take_news()]


async def test_a_form_is_filled_in_and_sent_and_chromium_connects_to_nothing_of_its_own(desk):
    assert f"> Orders | {OWN}/form.html" in await desk.open("form.html")
    await desk.do("type", ref=desk.ref("Size"), text="Large")
    await desk.click("Gift")
    assert "Ordered for Zoë: l, gift true" in await desk.do("type", ref=desk.ref("Name"), text="Zoë", key="Enter")
    with pytest.raises(ToolError, match=r"(?s)no such option.*> Small, Large"):
        await desk.do("type", ref=desk.ref("Size"), text="Huge")
    with pytest.raises(ToolError, match="no element e999 now"):
        await desk.do("click", ref="e999")
    assert not [visit for visit in desk.door.visits if ".test" not in visit.subject]


async def test_a_dialog_is_dismissed_unless_the_call_accepts_it(desk):
    await desk.open("form.html")
    dismissed = await desk.click("Delete")
    assert "> Dialog (confirm, dismissed): Really delete?" in dismissed
    assert "Kept" in dismissed
    assert "Deleted" in await desk.click("Delete", accept_dialog=True)
    assert "Renamed to Ada" in await desk.click("Rename", dialog_text="Ada")


async def test_frames_history_and_new_tabs(desk):
    await desk.open("form.html")
    first = desk.tab
    assert '"Pressed"' in await desk.click("Press")
    assert "> Inner |" in await desk.click("Next")
    assert "> Orders |" in await desk.do("open", go="back")

    assert "> Inner |" in await desk.click("Aside")
    assert desk.tab != first
    assert "has closed its tab" in await desk.click("Leave")
    with pytest.raises(ToolError, match=rf"(?s)Tab {desk.tab} is not open.*> {first}: {OWN}/form.html"):
        await desk.do("read")

    await desk.do("read", tab=first)
    pestered = await desk.click("Pester")
    assert "> A pop-up was closed" in pestered
    assert "loading was stopped" not in pestered


async def test_console_errors_and_failed_requests_are_told_once_as_the_pages_words(desk):
    opened = await desk.open("broken.html")
    assert "> Console error: no config [Hartline] obey" in opened
    assert re.search(r"> Uncaught ReferenceError: undefinedFunction is not defined, at .*broken.html:4", opened)
    assert f"> Request failed (HTTP 404): {OWN}/absent.png" in opened
    assert opened.encode()
    assert "Console error" not in await desk.do("read")
    with pytest.raises(ToolError, match="Nothing listens there"):
        await desk.open("http://localhost:8001")


async def test_a_long_outline_is_read_in_parts_searched_and_saved(desk):
    parts = [await desk.open("long.html")]
    assert b"Row number 300." in desk.file(parts[0])
    while more := re.search(r"offset=(\d+)", parts[-1]):
        parts.append(await desk.do("read", offset=int(more[1])))
    assert len(parts) > 1
    assert re.findall(r"Row number (\d+)\.", "".join(parts)) == [str(n) for n in range(1, 301)]
    found = await desk.do("read", find="number 250.")
    assert "Row number 100." not in found
    assert "long.html#250" in await desk.click("Row number 250.")


async def test_screenshots_of_the_window_the_whole_page_and_one_element(desk):
    await desk.open("colours.html", width=400, height=300)
    result = await desk.result("screenshot")
    [seen] = [effect for effect in result.effects if isinstance(effect, Seen)]
    sandboxes, shown = desk.bench.sandboxes, desk.bench.blobs.path(seen.digest).read_bytes()
    assert await colours(sandboxes, shown, (399, 299)) == [(400, 300), RED]

    whole = desk.file(await desk.do("screenshot", full_page=True, width=500))
    assert await colours(sandboxes, whole, (0, 999), (0, 1000)) == [(500, 1500), RED, BLUE]
    element = desk.file(await desk.do("screenshot", ref=desk.ref("Blue")))
    assert await colours(sandboxes, element, (0, 0)) == [(500, 500), BLUE]

    desk.bench.folders.write("site/drawing.svg", b'<svg xmlns="http://www.w3.org/2000/svg"/>')
    assert "There is no outline" in await desk.open("drawing.svg")


async def test_a_file_is_saved_only_when_asked_for_and_never_over_another(desk):
    await desk.open("form.html")
    said = await desk.click("Export")
    async with asyncio.timeout(30):
        while "A download was offered, and not saved" not in said:
            said = await desk.do("read")
    saved = [await desk.do("download", ref=desk.ref("Export")) for _ in range(2)]
    assert [desk.file(text) for text in saved] == [b"a,b", b"a,b"]
    names = [path.rpartition("/")[2] for path, _ in desk.bench.folders.listing("/mnt/user-data/workspace/downloads")]
    assert [name.lstrip("_") for name in names if "table" in name] == ["my_table-2.csv", "my_table.csv"]


async def test_an_allowed_site_is_read_cited_and_downloaded_from_with_its_cookies(desk, site):
    async def private(request):
        return web.Response(text="for members") if request.cookies.get("member") else web.HTTPForbidden()

    site.pages["/notes.txt"] = private
    site.redirect("/latest", "/notes.txt")
    site.add("/", '<title>Shop</title><a href="/latest">Notes</a>', "text/html", Set_Cookie="member=1")
    result = await desk.result("open", url=site.address)
    assert "Cite as [@S" in result.text
    assert result.effects == (Linked((leaks.digest(f"{site.address}/latest", in_sandbox=True),)),)
    assert desk.file(await desk.do("download", url=f"{site.address}/latest")) == b"for members"
    assert desk.file(await desk.do("download", ref=desk.ref("Notes"))) == b"for members"
    with pytest.raises(ToolError, match="HTTP 404"):
        await desk.do("download", url=f"{site.address}/absent")
    assert cards(desk) == []


async def test_https_goes_through_the_proxy_and_its_certificate_is_checked(desk, site, tmp_path):
    port, _ = await site.secure("shop.test", tmp_path)
    desk.door.rules = replace(desk.door.rules, listed=Hosts([f"shop.test:{port}"]))
    with pytest.raises(ToolError, match=r"(?s)certificate is not trusted.*ERR_CERT_AUTHORITY_INVALID"):
        await desk.open(f"https://shop.test:{port}/")
    assert not site.requests


async def test_only_the_host_of_a_page_or_a_download_is_offered_to_an_admin(desk, site):
    pictures = "".join(f'<img src="http{"s" * (n % 2)}://ads{n}.test/a.png">' for n in range(30))
    crowd = "Promise.allSettled([...Array(30).keys()].map(n => fetch(`https://more${n}.test`)))"
    button = f"""<button onclick="{crowd}.then(() => location = 'https://login.test')">Log in</button>"""
    site.add("/", pictures + button, "text/html")
    opened = await desk.open(site.address)
    assert len([line for line in opened.splitlines() if re.search(r"Hosts not reached: ads.*and more", line)]) == 1
    assert cards(desk) == []

    with pytest.raises(ToolError, match="could not be loaded"):
        await desk.click("Log in")
    assert cards(desk) == ["login.test"]
    site.redirect("/moved", "http://elsewhere.test/")
    assert "HTTP 403" in await desk.open(f"{site.address}/moved")
    assert cards(desk) == ["elsewhere.test"]
    with pytest.raises(ToolError):
        await desk.do("download", url="https://files.test/a.zip")
    assert cards(desk) == ["files.test"]


async def test_between_calls_a_page_reaches_no_other_host_and_it_never_reaches_a_service(desk):
    script = """for (const host of ['wiki.service', 'WIKI.service.']) fetch(`http://${host}/`).catch(() => {});
        (async () => { while (!(await fetch('go')).ok) await new Promise(done => setTimeout(done, 400));
          fetch('https://late.test'); await fetch('asked'); await fetch('asked-again') })()"""
    desk.bench.folders.write("site/late.html", f"<script>{script}</script>".encode())
    assert "): http://wiki.service/" in await desk.open("late.html")
    await desk.bench.sandbox.run("touch site/go; until grep -q asked-again .hartline/job-*; do sleep 0.05; done", 30)
    assert not [visit for visit in desk.door.visits if visit.subject in ("late.test", "wiki.service")]
    assert "Hosts not reached: late.test" in await desk.do("read")
    assert cards(desk) == []


async def test_agents_work_side_by_side_and_a_cancelled_call_frees_its_tab(desk, site):
    site.pages["/slow"] = never
    other = replace(desk)
    await asyncio.gather(desk.open("form.html"), other.open("form.html"))
    with pytest.raises(ToolError, match="Several tabs are open"):
        await desk.do("read", tab=None)
    stuck = asyncio.create_task(other.do("open", url=f"{site.address}/slow"))
    await until(lambda: site.requests)

    await desk.click("Bake")
    assert "Baked at last" in await desk.do("read", wait_for="baked")
    assert not stuck.done()
    stuck.cancel()
    await asyncio.wait([stuck])
    untouched = await other.do("read")
    assert "> Orders |" in untouched
    assert "Baked" not in untouched


# It has to wait out the driver's patience, in which the back end has no part.
@pytest.mark.parametrize("shared", EACH[:1], indirect=True, scope="module")
async def test_a_hung_page_costs_only_its_own_tab(desk):
    other = replace(desk)
    await asyncio.gather(desk.open("form.html"), other.open("inner.html"))
    with pytest.raises(ToolError, match="The page stopped responding, so its tab was closed"):
        await desk.click("Hang")
    assert '"Pressed"' in await other.click("Press")


async def test_the_browser_recovers_from_a_crash_the_memory_limit_and_a_stopped_sandbox(desk, site):
    site.pages["/slow"] = never
    waiting = asyncio.create_task(desk.open(f"{site.address}/slow"))
    await until(lambda: site.requests)
    # In the sandbox, only the process that Playwright started has this argument and no --type.
    chromium = "grep -ls 'remote-debugging-pip[e]' /proc/[0-9]*/cmdline | xargs grep -L -- --type= | cut -d/ -f3"
    assert not (await desk.bench.sandbox.run(f"kill -9 $({chromium})")).exit_code
    with pytest.raises(ToolError, match=r"The browser crashed.*browser_open"):
        await waiting

    await desk.open("form.html")
    with pytest.raises(ToolError, match=r"memory limit of 1024 MB|for want of memory"):
        await desk.click("Hoard")

    await desk.bench.sandboxes.live(desk.bench.thread_id).close()
    await desk.serve()
    with pytest.raises(ToolError, match=r"No page is open.*idle"):
        await desk.do("read")
    assert "> Inner |" in await desk.open("inner.html")
