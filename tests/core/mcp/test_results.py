import re
from dataclasses import replace

import pytest

from core.mcp import results, web
from tests.core.mcp.hosted import PNG, file, image, text
from tests.sandbox.conftest import open_pool  # noqa: F401


def saved(caller, words):
    files = {}
    for path in re.findall(r"Saved (\S+)", words):
        assert re.fullmatch(r"/mnt/user-data/workspace/mcp/shop_prepared-\w+/[^/]+", path)
        with caller.bench.folders.open(path) as content:
            files[path.rpartition("/")[2]] = content.read()
    return files


async def test_structured_content_is_given_only_when_the_text_does_not_say_it(caller, shop):
    for texts, structured, told in [
        (['{\n "a": 1\n}'], {"a": 1}, '{\n "a": 1\n}'),
        (["7"], {"result": 7}, "7"),
        (["x", "y"], {"result": ["x", "y"]}, "x\ny"),
        (["Found one."], {"city": "Köln"}, 'Found one.\n{"city": "Köln"}'),
        ([], {"result": []}, '{"result": []}'),
        ([], None, "shop_prepared finished, with no output."),
    ]:
        shop.result = {"content": [*map(text, texts)], "structuredContent": structured}
        assert await caller.call("shop_prepared") == told


async def test_wrong_arguments_get_the_servers_own_words(caller, shop):
    assert "text\n  Field required" in await caller.failure("shop_echo", txet="oops")


async def test_files_are_saved_under_safe_names_that_replace_nothing(caller, shop):
    shop.result["content"] = [
        file("file:///a/Q3%20report.pdf?v=2", b"one"),
        file("file:///b/q3 report.pdf", b"two"),
        file("file:///..%2F..%2F.bashrc", b"three"),
        file("db://rows/-$(id)" + "é" * 300, b"four", "text/csv"),
        {"type": "audio", "mimeType": "audio/wav", "data": "Zml2\nZQ=="},
        {"type": "resource", "resource": {"uri": "notes://today.md", "text": "six"}},
        {"type": "image", "mimeType": "image/png", "data": "not base64!"},
    ]
    first = await caller.call("shop_prepared")
    shop.result["content"] = [file("file:///a/Q3%20report.pdf", b"later")]
    second = await caller.call("shop_prepared")

    assert saved(caller, first) == {
        "Q3_report.pdf": b"one",
        "q3_report-2.pdf": b"two",
        "bashrc": b"three",
        f"id_{'é' * 47}.csv": b"four",
        "audio.wav": b"five",
        "today.md": b"six",
    }
    assert first.endswith("today.md:\nsix\n[image was not saved: the server sent damaged data.]")
    assert saved(caller, second) == {"Q3_report.pdf": b"later"}


async def test_a_link_that_only_the_server_can_open_is_fetched(caller, shop):
    uris = ["shop://stock.csv", "shop://gone", "https://example.com/page"]
    shop.result["content"] = [{"type": "resource_link", "uri": uri, "name": "Stock"} for uri in uris]

    told = await caller.call("shop_prepared")

    assert saved(caller, told) == {"stock.csv": b"nails,12"}
    assert told.endswith("[A link to shop://gone (Stock)]\n[A link to https://example.com/page (Stock)]")


@pytest.mark.parametrize("sandbox", [None, "bubblewrap"])
async def test_an_image_is_saved_and_shown_and_one_that_is_none_is_only_saved(caller, shop, open_pool, sandbox):  # noqa: F811
    if sandbox:
        caller.bench = replace(caller.bench, sandboxes=await open_pool(sandbox))
    shop.result["content"] = [image(), image(b"no picture")]

    result = await caller.servers.call("shop_prepared", {}, caller.bench)

    assert saved(caller, result.text) == {"image.png": PNG, "image-2.png": b"no picture"}
    assert [seen.path.rpartition("/")[2] for seen in result.effects] == ["image.png"]
    assert "It cannot be shown" in result.text.splitlines()[1]


async def test_a_file_of_several_megabytes_arrives_whole(caller, any_shop):
    any_shop.result["content"] = [file("file:///big.bin", data := bytes(range(256)) * 12_000)]

    assert saved(caller, await caller.call("shop_prepared")) == {"big.bin": data}


async def test_what_is_over_a_limit_is_named(caller, shop, monkeypatch):
    shop.result["content"] = [image()] * 53
    result = await caller.servers.call("shop_prepared", {}, caller.bench)
    assert (len(saved(caller, result.text)), len(result.effects)) == (50, 4)
    assert "3 more files were dropped" in result.text

    monkeypatch.setattr(results, "RESULT_BYTES", 2048)
    assert "over the limit of 2 KB" in await caller.failure("shop_prepared")


async def test_an_answer_far_over_the_limit_is_not_read_and_the_server_stays_usable(caller, any_shop, monkeypatch):
    monkeypatch.setattr(web, "MESSAGE_BYTES", 20_000)
    any_shop.result["content"] = [text("x" * 100_000)]

    assert "larger than the limit" in await caller.failure("shop_prepared")
    assert await caller.call("shop_echo", text="next") == "next"
