import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from core.adapter import GiveUp
from core.attachments import receiving
from core.attachments.listing import Prepared, listing, without_excerpts
from core.attachments.scripts.report import Excerpt
from tests.core.attachments.desk import entry
from tests.emulators.base import until


async def test_a_long_paste_is_shown_whole_and_a_longer_file_in_part(bare_desk):
    paste = "".join(f"line {number}\n" for number in range(1000)).encode()
    received = await bare_desk.send({"message.txt": paste, "server.log": paste * 3})

    assert entry(received, "message.txt").endswith("\n  > line 999")
    assert "Its start" in entry(received, "server.log")
    assert "line 999" not in entry(received, "server.log")


async def test_excerpts_share_a_quarter_of_a_small_window(bare_desk):
    received = await bare_desk.send(
        {"short.txt": b"All here", **{f"{number}.txt": "東京\n".encode() * 2000 for number in range(4)}}, window=4000
    )

    assert 2500 < len(received.listing.encode()) - len(without_excerpts(received.listing).encode()) <= 3010
    assert entry(received, "short.txt").endswith("> All here")
    assert received.listing.count("Cut short here") == 4


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["\n", "\r", "\u2028", "\x85", "\x1c", "\0", "\ud800", "- /a (1)", "é" * 60])),
    st.integers(0, 600),
)
def test_no_line_of_a_file_goes_unmarked(pieces, budget):
    told = listing([Prepared("/file", 1, excerpts=[Excerpt("Its start", "".join(pieces))])], [], budget)

    assert all(line.startswith("  ") for line in told.encode().decode().splitlines()[4:])
    assert without_excerpts(told) == "\n\nAttached files:\n- /file (1 byte)"


async def test_downloads_overlap_within_a_bound_and_names_follow_the_messages_order(bare_desk, monkeypatch):
    monkeypatch.setattr(receiving, "SLOW_SECONDS", 0.01)
    started, gates = [], [asyncio.Event() for _ in range(6)]

    def content(number):
        async def download():
            started.append(number)
            await gates[number].wait()
            return b"%d" % number

        return download

    sending = asyncio.create_task(bare_desk.send([("same.txt", content(number)) for number in range(6)]))
    await until(lambda: len(bare_desk.steps) >= 4)
    assert started == [0, 1, 2, 3]
    assert bare_desk.steps[0] == "Fetching same.txt"
    for gate in reversed(gates):
        gate.set()
    await sending

    assert [bare_desk.upload(f"same{copy}.txt") for copy in ("", "-2", "-4", "-6")] == [b"0", b"1", b"3", b"5"]


async def test_what_passes_a_limit_or_fails_is_named_and_the_rest_arrives(bare_desk):
    async def gone():
        raise GiveUp("it was deleted")

    files = {"gone.txt": gone, "huge.bin": bytes(2**20 + 1), **{f"{number}.txt": b"x" for number in range(20)}}
    received = await bare_desk.send(files)

    assert sorted(received.problems) == [
        "I take 20 files at a time, so these were not fetched: “18.txt”, “19.txt”",
        "The file “gone.txt” could not be fetched: it was deleted",
        "The file “huge.bin” could not be fetched: it is larger than the 1 MB that I can take here",
    ]
    assert all(problem in received.listing for problem in received.problems)
    assert received.listing.count("\n- /mnt/") == 18
    assert (await bare_desk.send(files)).listing == received.listing
