"""What comes over a connection is read, or refused in the way that its reader expects."""

import json
import time
from contextlib import suppress
from urllib.parse import urlencode

import h11
import pytest
from hypothesis import example
from hypothesis import strategies as st
from slack_sdk.signature import SignatureVerifier
from telegram import User

from adapters.discord.readable import Reader
from adapters.slack import webhook as slack_webhook
from adapters.slack import words
from adapters.slack.payloads import read_post
from adapters.telegram import webhook as telegram_webhook
from adapters.telegram.reading import read
from adapters.telegram.settings import Settings
from adapters.telegram.updates import MALFORMED, parsed
from core.adapter import Forged, Unreadable
from core.policy import sealing
from sandbox.egress import proxy
from sandbox.egress.hosts import Target
from sandbox.frames import FRAME
from storage.database import open_database
from tests.fuzz.inputs import edited, fuzzed, reshaped, soup

SPANS = [
    {"type": "emoji", "name": "tea", "unicode": "1f375"},
    {"type": "link", "url": "https://a.example", "text": "a"},
]
POST = {
    "ts": "1700000000.000100",
    "user": "U1",
    "text": "<@U0> see <https://a.example|this> &amp; :tea: <!subteam^S1>",
    "blocks": [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": SPANS}]}],
    "attachments": [
        {"title": "A", "fields": [{"title": "B", "value": 1}], "blocks": [{"type": "table", "rows": [SPANS]}]}
    ],
}
EVENT = {"type": "event_callback", "team_id": "T1", "event": {"type": "message", "channel": "C1", "user": "U1"}}
CLICK = {"type": "block_actions", "user": {"id": "U1"}, "team": {"id": "T1"}, "actions": [{"value": "a"}]}
MESSAGE = {
    "message_id": 2,
    "date": 1700000000,
    "chat": {"id": -1, "type": "supergroup"},
    "from": {"id": 1, "is_bot": False, "first_name": "A"},
    "text": "@a_bot 🙂 see",
    "entities": [
        {"type": "mention", "offset": 0, "length": 6},
        {"type": "text_link", "offset": 7, "length": 2, "url": "u"},
    ],
    "document": {"file_id": "f", "file_unique_id": "f", "file_name": "a.txt", "file_size": 1},
}
UPDATE = {"update_id": 1, "message": MESSAGE | {"reply_to_message": MESSAGE}}
DEEP = b'{"a":' * 100_000


def encoded(value):
    return json.dumps(value).encode()


@fuzzed(payload=reshaped(POST))
@example(payload=POST | {"ts": "soon"})
@example(payload=POST | {"blocks": [SPANS[0] | {"unicode": "5c"}]})
def test_a_slack_message_is_read_or_skipped(payload):
    if post := read_post(payload):
        assert post.time >= 0
        assert isinstance(words.readable(words.written(post), {}, post.blocks or []), str)


@fuzzed(
    body=reshaped(EVENT).map(encoded)
    | reshaped(CLICK).map(lambda click: urlencode({"payload": json.dumps(click)}).encode())
    | edited(encoded(EVENT))
)
@example(body=DEEP)
def test_a_signed_request_of_slacks_is_taken_or_refused(body):
    now = str(int(time.time()))
    signature = SignatureVerifier("secret").generate_signature(timestamp=now, body=body.decode(errors="replace"))
    with suppress(Forged, Unreadable):
        assert not slack_webhook.check(
            "secret", {"x-slack-request-timestamp": now, "x-slack-signature": signature}, body
        )


@fuzzed(stamp=soup("1"), signature=soup("v0=", "a"))
def test_any_other_signature_is_forged(stamp, signature):
    for each in (stamp, str(int(time.time()))):
        with suppress(Forged):
            slack_webhook.check("secret", {"x-slack-request-timestamp": each, "x-slack-signature": signature}, b"{}")
            raise AssertionError("It was taken.")


@fuzzed(body=reshaped(UPDATE).map(encoded))
@example(body=DEEP)
@example(body=b'{"update_id": 1e999}')
@example(body=encoded({"update_id": 1, "message": MESSAGE | {"date": 2**70}}))
def test_a_telegram_update_is_read_skipped_or_refused(body):
    settings = Settings(bot_token="1:token")
    try:
        telegram_webhook.check(settings, {telegram_webhook.HEADER: telegram_webhook._secret_token(settings)}, body)
    except Unreadable:
        return
    if message := parsed(json.loads(body), None).message:
        with suppress(*MALFORMED):
            incoming = read(message, User(9, "Bot", is_bot=True, username="a_bot"))
            assert incoming is None or isinstance(incoming.text, str)


@fuzzed(text=soup("<@&1>", "<#", "<t:", "<a:tea:", "</ask:", ":R>", ">", "`", "```", "1"))
async def test_discords_markup_is_read_and_the_words_around_it_stay(text):
    shown = await Reader(None).read(f"Before {text} after", None)
    assert shown.startswith("Before ")
    assert shown.endswith(" after")


@fuzzed(
    method=st.sampled_from(["GET", "CONNECT"]),
    target=edited("http://a.example:8080/a?b", "[2001:db8::1]:443", "xn--bcher-kva.example:443", "http://0x7f.1/"),
)
def test_the_proxy_reads_a_destination_in_one_spelling(method, target):
    """Parsing makes no connection."""
    try:
        request = h11.Request(method=method, target=target.encode(), headers=[("Host", "a")])
        found, path = proxy._destination(request)
    except (h11.LocalProtocolError, ValueError):
        return
    assert Target.parse(found.authority, 0) == found
    assert path.startswith("/") == (method == "GET")


@fuzzed(
    frame=reshaped(
        {"kind": "result", "id": 1, "exit_code": 0, "output": "a", "strays": ["memory"]},
        {"kind": "credit", "id": 1, "data": "", "size": 1},
        {"kind": "accepted", "id": -1},
    )
)
def test_a_sandboxs_frame_is_well_formed_or_refused(frame):
    try:
        found = FRAME.validate_json(json.dumps(frame))
    except ValueError:
        return
    assert FRAME.validate_json(FRAME.dump_json(found)) == found


@pytest.fixture
async def database(tmp_path):
    async with open_database(None, tmp_path) as database:
        yield database


@fuzzed(data=st.data())
async def test_a_changed_link_opens_nothing(database, data):
    async with database.write() as work:
        sealed = await sealing.seal(work, b"content", "link")
        text = data.draw(edited(sealed))
        assert await sealing.unseal(work, text, "link") == (b"content" if text == sealed else None)
