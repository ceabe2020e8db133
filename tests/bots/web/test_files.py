"""Uploads, artifacts, and links to files that a chat cannot take."""

import re
import uuid
from dataclasses import replace

from tests.bots.web.site import Site
from tests.emulators.model import call, in_turn
from tests.platforms import adapter_class


def form(*named):
    return [("files", each) for each in named]


async def test_uploads_are_listed_fetched_removed_and_go_once_with_the_next_message(any_site):
    base = f"/api/threads/{(thread := uuid.uuid4())}"
    async with any_site.serving() as site, site.signed_in() as console:
        files = form(("résumé 1.txt", b"first"), ("../../up.txt", b"second"), ("résumé 1.txt", b"third"))
        receipt = (await site.api.post(f"{base}/uploads", files=files)).json()
        assert (receipt["success"], receipt["skipped_files"], receipt["message"]) == (True, [], "Uploaded 3 files.")
        assert [each["filename"] for each in receipt["files"]] == ["résumé 1.txt", "up.txt", "résumé 1-2.txt"]
        assert receipt["files"][1] == {
            "filename": "up.txt",
            "size": 6,
            "virtual_path": "/mnt/user-data/uploads/up.txt",
            "artifact_url": f"{base}/artifacts/mnt/user-data/uploads/up.txt",
        }
        assert (await site.api.get(receipt["files"][0]["artifact_url"])).content == b"first"
        assert (await site.ok(f"DELETE {base}/uploads/up.txt"))["count"] == 2
        assert (await site.refused(f"DELETE {base}/uploads/up.txt"))[0] == 404

        for number, words in enumerate(("/status", "Read them", "Again")):
            await console.post(f"/chat/{thread}/messages", json={"text": words, "key": f"{number:032}"})
            await site.settled()
        read, again = (each["content"] for each in site.model.requests[-1].messages if each["role"] == "user")
        assert ("résumé 1.txt" in read, "third" in read, "up.txt" in read, "résumé" in again) == (1, 1, 0, 0)
        assert (await site.ok(f"GET {base}/uploads/list"))["count"] == 2


async def test_bad_uploads_are_refused_by_their_cause_and_leave_nothing(site):
    address = f"/api/threads/{uuid.uuid4()}/uploads"
    multipart = {"Content-Type": "multipart/form-data; boundary=b"}

    async def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
        for _ in range(48):
            yield b"x" * 2**16

    async with site.serving(HARTLINE_MAX_UPLOAD_MB="1"):
        for options, status, words in (
            ({"files": form(("big", b"x" * 2**21))}, 413, "HARTLINE_MAX_UPLOAD_MB"),
            ({"content": endless(), "headers": multipart}, 413, "limit of 1 MB"),
            ({"files": form(*[(f"{n}.txt", b"x") for n in range(21)])}, 413, "at most 20 files"),
            ({"files": [("file", ("a.txt", b"x"))]}, 422, "`files` holds no file"),
            ({"json": {}}, 415, "multipart/form-data"),
            ({"content": b"--b\r\nContent-Disposition: form-da", "headers": multipart}, 400, "cannot be read"),
        ):
            response = await site.api.post(address, **options)
            assert (response.status_code, words in response.json()["detail"]) == (status, True), response.text
        assert (await site.refused(f"GET {address}/list"))[0] == 404
        assert (await site.refused("GET /api/threads/..%2F..%2Fblobs/uploads/list"))[0] == 422


async def test_an_artifact_of_any_platforms_thread_is_served_so_that_it_cannot_run(site):
    async with site.serving():
        await site.ask("hello", files={"a.txt": b"a"})
        [root] = site.home.glob("threads/*")
        names = ["page.html", "PAGE.HTM", "logo.svg", "feed.xml", "page.xhtml", "app.js", "chart.png", "data.csv"]
        for name in names:
            (root / "outputs" / name).write_text("<script>alert(1)</script>")
        (root / "outputs" / "link.txt").symlink_to(site.home / "hartline.db")
        base = f"/api/threads/{root.name}/artifacts/mnt/user-data"
        got = {name: (await site.api.get(f"{base}/outputs/{name}")).headers for name in names}
        inline = {name: each["Content-Type"] for name, each in got.items() if "inline" in each["Content-Disposition"]}
        plain = "text/plain; charset=utf-8"
        assert inline == {"feed.xml": plain, "app.js": plain, "chart.png": "image/png", "data.csv": plain}
        assert all(each["Content-Security-Policy"].startswith("sandbox; default-src 'none'") for each in got.values())
        assert all(each["X-Content-Type-Options"] == "nosniff" for each in got.values())
        saved = await site.api.get(f"{base}/outputs/chart.png?download=true")
        assert saved.headers["Content-Disposition"] == "attachment; filename*=UTF-8''chart.png"
        for path in ("outputs/link.txt", "outputs/..%2F..%2F..%2Fhartline.db", "outputs", "outputs/none"):
            assert (await site.refused(f"GET {base}/{path}"))[0] == 404
        theirs = await site.api.post(f"/api/threads/{root.name}/uploads", files=form(("a", b"a")))
        assert theirs.status_code == 403


async def test_an_artifact_that_holds_a_secret_is_refused(site):
    async with site.serving():
        await site.ask("hello", files={"a.txt": b"a", "env.txt": f"TOKEN={site.chat.bot_token}".encode()})
        [root] = site.home.glob("threads/*")
        base = f"/api/threads/{root.name}/artifacts/mnt/user-data/uploads"
        assert (await site.api.get(f"{base}/a.txt")).content == b"a"
        status, words = await site.refused(f"GET {base}/env.txt")
        assert (status, "holds one of the keys" in words) == (403, True)


async def test_a_file_too_large_for_its_chat_comes_as_a_link_that_expires(emulator, model, tmp_path, monkeypatch):
    adapter, content = adapter_class(emulator.platform), "long " * 1000
    monkeypatch.setattr(adapter, "limits", replace(adapter.limits, upload_bytes=1000))
    model.script = in_turn(
        call("write_file", path="../outputs/big.txt", content=content),
        call("write_file", path="../outputs/small.txt", content="short"),
        call("present_files", filepaths=["../outputs/big.txt", "../outputs/small.txt"]),
        "Here they are.",
    )
    async with Site(emulator, model, tmp_path).serving(HARTLINE_PUBLIC_URL="https://bot.example") as site:
        _, offer, small = await site.answers(chat := await emulator.direct("Make them"), 3)
        assert offer.text.startswith("“big.txt” (4.88 KB) is too large for this chat. Anyone with this link")
        assert (small.files, offer.previews) == ({"small.txt": b"short"}, [])
        path = re.search(r"https://bot\.example(/download/\S+)", offer.text)[1]
        async with site.client() as anyone:
            response = await anyone.get(path)
            assert (response.text, response.headers["Content-Disposition"][:10]) == (content, "attachment")
            assert (await anyone.get(path, headers={"Range": "bytes=4995-"})).text == "long "
            assert (await anyone.get(path.replace("/download/W", "/download/X"))).status_code == 403
            site.ahead = 72 * 3600 + 1
            assert "has expired" in (await anyone.get(path)).json()["detail"]

            await emulator.direct("!files big.txt")
            path = re.search(r"/download/\S+", await site.answer(chat, 5))[0]
            assert (await anyone.get(path)).text == content
            await site.sql("DELETE FROM outbox")
            assert (await anyone.get(path)).status_code == 410
