import io
import json
import zipfile

import pytest

from core.knowledge.readers import cursor
from core.knowledge.readers.chunk import CHUNK_CHARACTERS
from tests.core.knowledge.readers import exports
from tests.core.knowledge.readers.conftest import encoded, zipped

pytestmark = pytest.mark.asyncio(loop_scope="module")

FOLDERS = {
    "chatgpt": exports.CHATGPT,
    "reddit": exports.REDDIT,
    "slack": exports.SLACK,
    "telegram": {"result.json": exports.ACCOUNT, "chats/chat_1/files/note.txt": "UNSEEN"},
}


@pytest.mark.parametrize("service", FOLDERS)
async def test_an_archive_and_its_folder_give_the_same_chunks_and_nothing_private(service, bare, boxed):
    read = await bare.export(FOLDERS[service])

    assert read.format == service
    assert not any(word in repr(read) for word in ("PRIVATE", "UNSEEN", "192.0.2.1", "board"))
    assert await boxed.export(FOLDERS[service]) == read
    assert await boxed.file("export.zip", zipped(FOLDERS[service])) == read
    assert await boxed.file("again.zip", zipped(FOLDERS[service], "My export/")) == read


@pytest.mark.parametrize(("service", "count"), [("reddit", 2), ("slack", 4), ("telegram", 3)])
async def test_private_parts_are_read_when_asked_for(service, count, bare):
    read = await bare.export(FOLDERS[service], include_private=True)

    assert read.text.count("PRIVATE") == count
    assert not any("private" in remark for remark in read.remarks)


async def test_chatgpt_gives_the_branch_that_was_last_shown(bare):
    (chunk,) = (await bare.file("renamed.json", [exports.CONVERSATION])).chunks

    assert chunk.text == (
        "[2024-03-09 12:00 UTC] User: Which queue for Zürich?\n\n[2024-03-09 12:01 UTC] ChatGPT: Use Redis."
    )
    assert (chunk.title, chunk.date, chunk.address) == ("Choosing a queue", "2024-03-09", "https://chatgpt.com/c/c-1")
    assert chunk.links == ("https://example.com/queues",)


async def test_damage_in_a_split_chatgpt_export_is_named_and_the_rest_is_read(bare):
    loop = {"title": "Loop", "current_node": "a", "mapping": {"a": exports.node("a", "user", "Hi")}}
    read = await bare.export(
        {
            "conversations-000.json": [
                loop,
                exports.CONVERSATION | {"current_node": None, "create_time": exports.NOON * 1000},
            ],
            "conversations-001.json": encoded([exports.CONVERSATION] * 2)[:-50],
        }
    )

    assert [chunk.text.rpartition(": ")[2] for chunk in read.chunks] == ["Another branch", "Use Redis."]
    assert "conversations-001.json was not read to its end: its JSON is broken or cut short" in read.remarks[0]
    assert read.remarks[1] == "1 conversation was left out as damaged: Loop."


async def test_a_slack_thread_stays_together_across_days(bare):
    read = await bare.export(exports.SLACK | {"général/2024-03-11.json": "[{"})
    thread, lunch, build = read.chunks

    assert thread.text == (
        "[2024-03-09 12:01 UTC] Ana: @here is a < b && c? Ask @ben in #général\n\n"
        "[2024-03-10 12:00 UTC] ben (to Ana): Yes, it is"
    )
    assert (thread.title, thread.authors, thread.replies) == ("#général", ("Ana", "ben"), (("ben", "Ana"),))
    assert lunch.text.endswith("ben: Lunch: the menu (https://example.com/menu?a=1&b=2)\n[File: menu.pdf]")
    assert lunch.links == ("https://example.com/menu?a=1&b=2",)
    assert (build.text, build.date) == ("[2024-03-10 12:01 UTC] CI: Build 7\nfailed", "2024-03-10")
    assert set(read.remarks) == {
        "1 direct conversation was left out as private.",
        "1 private channel was left out as private.",
        "1 group conversation was left out as private.",
        "1 unlisted channel was left out as private.",
        "1 file was left out as damaged: général/2024-03-11.json.",
    }


async def test_a_slack_archive_may_spell_names_in_utf8_without_saying_so(boxed):
    files = {name.replace("général", "gXXnXXral"): content for name, content in exports.SLACK.items()}
    read = await boxed.file("slack.zip", zipped(files).replace(b"gXXnXXral", "général".encode()))

    assert {chunk.title for chunk in read.chunks} == {"#général"}


async def test_a_telegram_chat_keeps_replies_forwards_links_and_tags(bare):
    read = await bare.file("result.json", exports.GROUP)
    (chunk,) = read.chunks

    assert chunk.text.split("\n\n") == [
        "[2024-03-09 12:02 UTC] Ana: Café: see the plan #launch",
        "[2024-03-09 12:03 UTC] Ben (to Ana): Agreed",
        "[2024-03-09 12:04 UTC] Ben: [Forwarded from News] Prices rise",
    ]
    assert (read.title, chunk.tags, chunk.replies) == ("Ops", ("launch",), (("Ben", "Ana"),))
    assert chunk.links == ("https://example.com/plan",)


async def test_a_forum_is_read_by_topic_and_a_long_message_names_its_author_in_each_part(bare):
    topic = {"id": 1, "type": "service", "action": "topic_created", "title": "Releases"}
    messages = [topic, exports.sent(2, "Ana", "A sentence. " * 300, reply_to_message_id=1)]
    read = await bare.file("result.json", {"name": "Ben", "type": "personal_chat", "messages": messages})

    assert read.text.count("A sentence.") == 300
    for chunk in read.chunks:
        assert chunk.text.startswith("[2024-03-09 12:02 UTC] Ana: A sentence.")
        assert (chunk.heading, chunk.replies) == ("Releases", ())
        assert len(chunk.text) <= CHUNK_CHARACTERS


@pytest.mark.parametrize("length", [110, -40])
async def test_an_export_that_is_cut_short_is_refused_and_not_read_as_text(length, bare):
    assert "broken or cut short at line" in await bare.refusal("result.json", encoded(exports.ACCOUNT)[:length])


async def test_reddit_comments_go_with_their_post(bare):
    read = await bare.export(exports.REDDIT)
    own, other = read.chunks

    assert own.text == (
        '[2024-03-09 12:00 UTC] ana: Backups\n\nNightly, to the café.\n\nSay "restore".\n\n'
        "[2024-03-10 08:00 UTC] ana: It worked"
    )
    assert (own.title, own.tags, own.address, own.authors) == ("Backups", ("devops",), exports.POST, ("ana",))
    assert (other.title, other.date) == ("typing tips", "2024-04-01")
    assert other.address == "https://www.reddit.com/r/python/comments/p2/typing_tips/c2/"
    assert "1 private message was left out as private." in read.remarks


async def test_a_reddit_listing_says_who_answers_whom(bare):
    read = await bare.file("backups.json", exports.LISTING)

    assert (read.title, read.chunks[0].replies) == ("Q&A", (("ben", "ana"), ("ana", "ben")))
    assert read.remarks == ("The listing does not hold all of the comments.",)
    assert "broken or cut short" in await bare.refusal("backups.json", encoded(exports.LISTING)[:-9])


async def test_each_unreadable_archive_is_refused_with_its_reason(boxed):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w") as archive:
        for number in range(3):
            archive.writestr(f"conversations-{number}.json", encoded([exports.CONVERSATION]))
            archive.filelist[-1].file_size = 2**31 - 1
    only_private = {name: content for name, content in exports.SLACK.items() if "général" not in name}
    cases = {
        "not an export of ChatGPT, Reddit, Slack or Telegram": zipped({"notes.md": "Hi"}),
        "damaged, or was cut short": zipped(exports.SLACK)[:-100],
        "unpacks to more than 4 GB": bomb.getvalue(),
        "exported as HTML": zipped({"export_results.html": "<p>"}),
        "no text to keep. 1 direct conversation was left out as private": zipped(only_private),
    }
    for reason, content in cases.items():
        assert reason in await boxed.refusal("export.zip", content)


@pytest.mark.parametrize("step", [1, 2, 3, 7])
async def test_json_is_the_same_wherever_a_read_ends(step, monkeypatch):
    monkeypatch.setattr(cursor, "STEP", step)
    values = [12345.5e-7, 'a "b" \\ é😀', None, True, {"a": [1, {}]}, [], 1234567, -1.25e30]

    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert list(cursor.Cursor(io.BytesIO(json.dumps(values).encode(encoding))).values()) == values
