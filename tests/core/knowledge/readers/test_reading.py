import asyncio
import json
import tempfile
from contextlib import asynccontextmanager
from io import BytesIO

import psutil
import pytest

from core.knowledge import finding, reading
from tests.core.knowledge.readers import exports
from tests.core.knowledge.readers.conftest import Desk, write

pytestmark = pytest.mark.asyncio(loop_scope="module")

SLOW = "- [a](b) *c*\n" * 1_000_000


def readers():
    """The processes of this test's own that read files."""
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            if process.cmdline()[-1].endswith(("core.knowledge.readers", "/readers.zip")):
                found.append(process)
        except (psutil.Error, IndexError):
            continue
    return found


async def busy(process):
    """Returns once it is at work on a file."""
    before = process.cpu_times().user
    while process.cpu_times().user < before + 0.1:  # noqa: ASYNC110 - another process gives no event
        await asyncio.sleep(0.02)


@pytest.fixture(params=["child", "sandbox"])
def pool(request):
    return request.getfixturevalue("sandboxes") if request.param == "sandbox" else None


async def test_files_share_a_process_and_one_that_hangs_crashes_or_is_cancelled_stops_no_other(
    pool, tmp_path, monkeypatch
):
    async with reading.open_reader(pool) as reader:
        desk = Desk(reader, tmp_path)
        await desk.file("a.md", "One")
        (first,) = readers()
        assert (await desk.file("b.csv", "Two")).text == "Two"
        assert readers() == [first]

        with monkeypatch.context() as patch:
            patch.setattr(reading, "MOST_SECONDS", 0.2)
            assert await desk.refusal("slow.md", SLOW) == "reading it took more than 0.2 seconds"
        assert (await desk.file("c.txt", "Three")).text == "Three"

        (second,) = readers()
        crashing = asyncio.create_task(desk.refusal("slow.md", SLOW))
        await busy(second)
        second.kill()
        assert "the reader failed" in await crashing
        assert (await desk.file("d.txt", "Four")).text == "Four"

        cancelled = asyncio.create_task(desk.file("slow.md", SLOW))
        await busy(*readers())
        cancelled.cancel()
        await asyncio.wait([cancelled])
        assert not readers()
        assert (await desk.file("e.txt", "Five")).text == "Five"
    await asyncio.to_thread(psutil.wait_procs, readers(), 10)
    assert not readers()


async def test_files_may_be_read_at_once_and_their_chunks_taken_again(pool, tmp_path):
    found = finding.items([write(tmp_path, {f"{n}.txt": f"File {n}" for n in range(3)})], include_private=False)

    async def twice(item):
        async with reader.read(item) as parsed:
            return [chunk.text for _ in range(2) for chunk in parsed.chunks()]

    async with reading.open_reader(pool) as reader:
        assert await asyncio.gather(*map(twice, found)) == [[f"File {n}"] * 2 for n in range(3)]


async def test_a_file_that_has_gone_is_named_as_such(tmp_path):
    (item,) = finding.items([write(tmp_path, {"a.txt": "Text"})], include_private=False)
    item.path.unlink()

    async with reading.open_reader(None) as reader:
        with pytest.raises(reading.Unreadable, match="no such file"):
            await Desk(reader, tmp_path).item(item)


async def test_no_copy_of_an_export_has_a_name_that_a_kill_would_leave_behind(pool, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("TMPDIR", str(temporary))
    named = set()

    async with reading.open_reader(pool) as reader:
        task = asyncio.create_task(Desk(reader, tmp_path).export(exports.SLACK))
        while not task.done():
            named |= {path for path in temporary.rglob("*") if path.is_file()}
            await asyncio.wait([task], timeout=0.005)
    assert task.result().format == "slack"
    # Python first tries the folder with four bytes, under eight random characters.
    assert not [path for path in named if len(path.name) != 8]


class Forger:
    """A reader that a file has taken over."""

    def __init__(self, chunk):
        self.line = json.dumps(chunk).encode()

    @asynccontextmanager
    async def read(self, *_):
        yield b'{"title": "a\\u0000\\nb", "format": "text"}', lambda: BytesIO(self.line)


async def test_the_host_bounds_what_a_reader_returns(tmp_path):
    forged = {
        "text": "a\0\ud800" + "b" * 99_999,
        "page": 2**40,
        "date": "soon",
        "address": "javascript:x",
        "tags": list(map(str, range(999))),
        "statements": [["a", "owns", "b"]],
    }
    read = await Desk(reading.Reader(Forger(forged)), tmp_path).file("a.txt", "Text")
    (chunk,) = read.chunks

    assert (read.title, chunk.text[:3], len(chunk.tags)) == ("a b", "a\ufffdb", 100)
    assert len(chunk.text) < 5000
    assert (chunk.page, chunk.date, chunk.address, chunk.statements) == (None, "", "", ())
    assert "the reader failed" in await Desk(reading.Reader(Forger({"text": 1})), tmp_path).refusal("a.txt", "Text")
