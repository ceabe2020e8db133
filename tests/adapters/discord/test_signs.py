import asyncio

import pytest
from structlog.testing import capture_logs

from adapters.discord import signs
from tests.adapters.steps import answer, texts
from tests.emulators.base import Chat, Sign
from tests.emulators.discord import Permission
from tests.platforms import receiving


async def signal(adapter, message, first=True):
    return await adapter.signal(message.conversation, message.message_id, first=first)


async def test_a_mention_gets_a_reaction_then_typing_in_its_thread_and_a_new_process_clears_it(emulator, inbox):
    async with receiving(emulator, inbox) as adapter:
        chat = await emulator.mention("go")
        [message] = await inbox.received(1)
        assert await signal(adapter, message) < 10
        await signal(adapter, message, first=False)
        assert (emulator.signs, emulator.threads) == ([Sign(chat, "reaction", lasting=True)], [])
        await adapter.send(answer(message))
        await signal(adapter, message, first=False)
    await asyncio.sleep(signs.REACTION_GAP)
    async with receiving(emulator, inbox) as adapter:
        await adapter.unsignal(message.conversation, message.message_id)
    assert emulator.signs == [Sign(chat, "reaction"), Sign(chat, "typing")]


async def test_elsewhere_the_bot_types_where_it_will_post_next(emulator, adapter, inbox):
    chats = [await emulator.direct("go"), await emulator.forum_post("Sales", emulator.tag(emulator.world.bot))]
    await inbox.received(2)
    chats.append(Chat((await emulator.ask("go")).channel.id))
    for message in await inbox.received(3):
        await signal(adapter, message)
        await adapter.unsignal(message.conversation, message.message_id)
    assert emulator.signs == [Sign(chat, "typing") for chat in chats]
    assert len([call for _, call, _ in emulator.calls if call == "signal"]) == 3


async def test_reactions_in_one_channel_keep_to_its_rate_and_all_go_again(emulator, adapter, inbox):
    chat = await emulator.mention("one")
    await emulator.mention("two", channel=chat.channel)
    messages = await inbox.received(2)
    await asyncio.gather(*(signal(adapter, message) for message in messages))
    await asyncio.gather(*(adapter.unsignal(message.conversation, message.message_id) for message in messages))
    assert ([sign.lasting for sign in emulator.signs], emulator.rate_limited) == ([False, False], [])


@pytest.mark.parametrize("lacking", [Permission.ADD_REACTIONS, Permission.READ_MESSAGE_HISTORY])
async def test_where_it_may_not_react_the_bot_types_and_logs_that_once(emulator, adapter, inbox, lacking):
    for channel in (emulator.new_channel(), emulator.new_channel()):
        emulator.deny(channel, lacking)
        await emulator.mention("go", channel=channel)
    with capture_logs() as logs:
        for message in await inbox.received(2):
            await signal(adapter, message)
            await adapter.send(answer(message))
    assert ([sign.kind for sign in emulator.signs], texts(emulator.posts)) == (["typing"] * 2, ["Done."] * 2)
    assert ["Add Reactions" in entry["event"] for entry in logs] == [True]
