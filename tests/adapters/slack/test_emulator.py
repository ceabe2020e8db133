"""The emulator refuses what Slack refuses, whoever the client is."""

import asyncio
import os
import sys
from functools import partial

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from tests.emulators.base import until
from tests.emulators.slack import SlackEmulator, sockets
from tests.emulators.slack.workspace import TEAM

STOCK_BOLT_APP = """
import asyncio, os
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

async def main():
    app = AsyncApp(client=AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], base_url=os.environ["SLACK_API_URL"]))

    @app.event("app_mention")
    async def answer(event, say):
        await say("*hello*", thread_ts=event["ts"])

    await AsyncSocketModeHandler(app).start_async()

asyncio.run(main())
"""


@pytest.fixture
async def slack():
    async with SlackEmulator() as slack:
        yield slack


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as http:
        yield http


@pytest.fixture
def client(slack, http):
    return AsyncWebClient(slack.bot_token, base_url=slack.env["SLACK_API_URL"], session=http, retry_handlers=[])


async def refused(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response


async def connect(slack, client, http):
    socket = await http.ws_connect((await client.apps_connections_open(app_token=slack.app_token))["url"])
    assert (await socket.receive_json())["type"] == "hello"
    return socket


async def test_each_token_works_only_where_it_belongs(slack, client):
    assert (await refused(client.auth_test(token="xoxb-other")))["error"] == "invalid_auth"
    assert (await refused(client.apps_connections_open(app_token=slack.bot_token)))["error"] == "not_allowed_token_type"
    assert (await refused(client.users_conversations(token=slack.app_token)))["error"] == "not_allowed_token_type"


async def test_a_scope_is_needed_for_each_type_of_conversation(slack, client):
    slack.scopes.remove("groups:history")
    await client.conversations_history(channel=slack.add_channel())
    response = await refused(client.conversations_history(channel=slack.add_channel("private_channel")))
    assert (response["error"], response["needed"]) == ("missing_scope", "groups:history")


async def test_malformed_calls_are_refused_and_recorded(slack, client):
    channel = slack.add_channel()
    ts = (await client.chat_postMessage(channel=channel, text="x" * 5000))["ts"]
    dotted = {"event_type": "a.b", "event_payload": {}}
    calls = {
        "no_text": client.api_call("chat.postMessage", json={"channel": channel}),
        "msg_too_long": client.chat_update(channel=channel, ts=ts, text="x" * 4001),
        "invalid_metadata_schema": client.chat_postMessage(channel=channel, text="x", metadata=dotted),
        "invalid_cursor": client.conversations_history(channel=channel, cursor="next"),
        "invalid_ts_oldest": client.conversations_history(channel=channel, oldest="1.1234567"),
        "invalid_types": client.users_conversations(types="dm"),
        "invalid_arguments": client.api_call("conversations.replies", json={"channel": channel, "ts": ts}),
        "missing_argument": client.files_getUploadURLExternal(filename="a", length=0),
        "unknown_method": client.api_call("chat.shout"),
    }
    assert [(await refused(call))["error"] for call in calls.values()] == list(calls)
    assert len(slack.violations) == len(calls)


async def test_the_bot_acts_only_where_it_may(slack, client):
    chat = await slack.mention("hello")
    calls = {
        "not_in_channel": client.chat_postMessage(channel=slack.add_channel(member=False), text="x"),
        "channel_not_found": client.chat_postMessage(channel=slack.add_channel("mpim", member=False), text="x"),
        "is_archived": client.chat_postMessage(channel=slack.add_channel(archived=True), text="x"),
        "cant_update_message": client.chat_update(channel=chat.channel, ts=chat.thread, text="x"),
        "thread_not_found": client.conversations_replies(channel=chat.channel, ts="1.000001"),
    }
    assert [(await refused(call))["error"] for call in calls.values()] == list(calls)


async def test_a_short_burst_passes_and_a_long_one_is_told_to_wait(slack, client):
    channel = slack.add_channel()
    results = await asyncio.gather(
        *(client.chat_postMessage(channel=channel, text="x") for _ in range(6)), return_exceptions=True
    )
    [limited] = [result.response for result in results if isinstance(result, SlackApiError)]
    assert (limited.status_code, limited["error"]) == (429, "ratelimited")
    await client.chat_postMessage(channel=slack.add_channel(), text="elsewhere")
    for n in range(50):
        await client.chat_update(channel=channel, ts=slack.posts[0].id, text=str(n))
    limited = await refused(client.chat_update(channel=channel, ts=slack.posts[0].id, text="one more"))
    assert 0 < int(limited.headers["Retry-After"]) <= 60


async def test_streams_need_a_recipient_and_can_be_edited_only_once_they_have_ended(slack, client):
    chat = await slack.mention("hello")
    start = partial(client.chat_startStream, channel=chat.channel, thread_ts=chat.thread, markdown_text="**one**")
    assert (await refused(start()))["error"] == "missing_recipient_user_id"
    stream = {"channel": chat.channel, "ts": (await start(recipient_user_id=slack.user, recipient_team_id=TEAM))["ts"]}
    await client.chat_appendStream(**stream, markdown_text=" <!here> ![a](https://a.test/1) https:\\/\\/b.test")
    assert (await refused(client.chat_update(**stream, text="x")))["error"] == "streaming_state_conflict"
    assert (slack.posts[0].pings, slack.posts[0].previews) == (["here"], ["https://a.test/1", "https://b.test"])
    slack.clock_offset += 300
    assert (await refused(client.chat_stopStream(**stream)))["error"] == "message_not_in_streaming_state"
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "x"}}
    assert (await refused(client.chat_update(**stream, text="x", blocks=[section])))["error"] == "block_mismatch"
    await client.chat_update(**stream, text="<https://c.test|c>")
    assert (slack.posts[0].text, slack.posts[0].previews[-1]) == ("c", "https://c.test")


async def test_blocks_are_checked_and_hide_the_text_but_not_its_pings(slack, client):
    post = partial(client.chat_postMessage, channel=slack.add_channel(), text="<!channel>")
    button = {"type": "button", "action_id": "a", "value": "v", "text": {"type": "plain_text", "text": "Go"}}
    for elements in ([button, button], [button | {"text": {"type": "plain_text", "text": "x" * 76}}]):
        assert (await refused(post(blocks=[{"type": "actions", "elements": elements}])))["error"] == "invalid_blocks"
    assert len(slack.violations) == 2
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "*Ready?*"}}
    await post(blocks=[section, {"type": "actions", "elements": [button]}])
    assert [(post.text, post.buttons, post.pings) for post in slack.posts] == [("Ready?", ["Go"], ["channel"])]


async def test_history_hides_replies_and_metadata_unless_asked(slack, client):
    chat = await slack.mention("hello")
    metadata = {"event_type": "part", "event_payload": {"key": "k"}}
    await client.chat_postMessage(channel=chat.channel, thread_ts=chat.thread, text="http://a.test", metadata=metadata)
    [root] = (await client.conversations_history(channel=chat.channel))["messages"]
    assert root["latest_reply"] == slack.posts[0].id
    for asked in (False, True):
        thread = await client.conversations_replies(channel=chat.channel, ts=chat.thread, include_all_metadata=asked)
        assert (thread["messages"][1]["metadata"] == metadata) is asked
    assert slack.posts[0].previews == ["http://a.test"]


async def test_an_upload_needs_its_bytes_completes_once_and_is_shared_later(slack, client, http):
    ticket = await client.files_getUploadURLExternal(filename="a.csv", length=3)
    completion = {"files": [{"id": ticket["file_id"]}], "channel_id": slack.add_channel()}
    assert (await http.post(ticket["upload_url"], data=b"1")).status == 400
    assert (await refused(client.files_completeUploadExternal(**completion)))["error"] == "file_not_found"
    assert (await http.post(ticket["upload_url"], data=b"123")).status == 200
    slack.files.share_seconds = 3600
    await client.files_completeUploadExternal(**completion)
    assert (await refused(client.files_completeUploadExternal(**completion)))["error"] == "file_not_found"
    assert ((await client.files_info(file=ticket["file_id"]))["file"]["shares"], slack.posts) == ({}, [])


async def test_only_what_a_socket_left_unacknowledged_is_redelivered(slack, client, http, monkeypatch):
    monkeypatch.setattr(sockets, "RETRY_AFTER", (0, 0, 0))
    slack.sockets.ack_seconds = 0.2
    await slack.direct("nobody is connected")
    socket = await connect(slack, client, http)
    await slack.mention("hello")
    first, second = await socket.receive_json(), await socket.receive_json()
    assert [envelope["payload"]["event"]["type"] for envelope in (first, second)] == ["message", "app_mention"]
    await socket.send_json({"envelope_id": first["envelope_id"]})
    retries = [await socket.receive_json() for _ in range(3)]
    assert [(e["retry_attempt"], e["payload"]) for e in retries] == [(n, second["payload"]) for n in (1, 2, 3)]


async def test_a_ticket_opens_one_socket(slack, client, http):
    url = (await client.apps_connections_open(app_token=slack.app_token))["url"]
    async with http.ws_connect(url):
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await http.ws_connect(url)


async def test_a_stock_bolt_app_in_another_process_is_served_and_can_be_killed(slack, client):
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", STOCK_BOLT_APP, env=os.environ | slack.env)
    try:
        await until(lambda: slack.connections)
        slack.inject("post", "hang_after")
        chat = await slack.mention("hi")
        [post] = await until(lambda: slack.posts_in(chat))
    finally:
        process.kill()
        await process.wait()
    await slack.mention("into the dead socket")
    await until(lambda: not slack.connections)
    assert post.text == "hello"
    assert (await client.auth_test())["user_id"] == slack.bot
    assert not slack.violations
