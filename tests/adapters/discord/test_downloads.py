import json
from dataclasses import replace

import pytest

from core.adapter import GiveUp
from tests.adapters.steps import chunks

FILES = {"a.csv": b"1,2\n" * 100_000}


async def test_an_expired_link_is_renewed_and_streamed(emulator, adapter, inbox):
    await emulator.mention("", files=FILES)
    [message] = await inbox.received(1)
    emulator.pass_time(2 * 86_400)
    got = await chunks(adapter, message.attachments[0])
    assert b"".join(got) == FILES["a.csv"]
    assert len(got) > 1


async def test_a_file_that_cannot_be_renewed_is_asked_for_again(emulator, adapter, inbox):
    chat = await emulator.mention("", files=FILES)
    await emulator.ask("sum it", files=FILES)
    messages = await inbox.received(2)
    emulator.delete_message(chat.channel, chat.thread)
    emulator.pass_time(2 * 86_400)
    for message in messages:
        with pytest.raises(GiveUp, match="attach it again"):
            await chunks(adapter, message.attachments[0])


async def test_a_file_on_another_host_is_not_fetched(emulator, adapter, inbox):
    await emulator.mention("", files=FILES)
    [attachment] = (await inbox.received(1))[0].attachments
    reference = json.loads(attachment.ref)
    # The same emulator, under a name that was not configured.
    reference["url"] = reference["url"].replace("127.0.0.1", "localhost")
    with pytest.raises(GiveUp, match="not one of Discord's file hosts"):
        await chunks(adapter, replace(attachment, ref=json.dumps(reference)))
    assert "download" not in [call for _, call, _ in emulator.calls]


@pytest.mark.parametrize("name", ["a.csv", "report.html"])
async def test_a_login_page_is_not_taken_for_the_file_though_the_file_may_be_a_web_page(emulator, adapter, inbox, name):
    await emulator.direct("", files={name: b"<html>1,2</html>"})
    [attachment] = (await inbox.received(1))[0].attachments
    emulator.inject("download", "login_page")
    with pytest.raises(GiveUp, match="login page"):
        await chunks(adapter, attachment)
    assert await chunks(adapter, attachment) == [b"<html>1,2</html>"]
