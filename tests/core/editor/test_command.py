"""Who gets a link from `code`, where it goes, and what is said when there can be none."""

import socket

import pytest

from bots.problem import Problem
from bots.settings import load
from tests.core.editor.studio import Studio
from tests.emulators.base import until
from tests.platforms import new_emulator


async def test_the_link_goes_to_that_person_alone_however_they_ask(command, emulator, model, tmp_path, bubblewrap):
    async with Studio(command, emulator, model, tmp_path).serving(**bubblewrap) as studio:
        chat, direct = await studio.open_thread(), emulator.direct_chat()
        assert "in a direct message" in (await studio.tell("!code 8000", chat=chat)).text
        await studio.says(await emulator.command(chat, "code", "8001"), "in a direct message")
        await until(lambda: len(studio.links()) == 2)
        await studio.tell("hello")
        await studio.tell("/code 8002")
        assert [(where, link.host[:4]) for where, link in studio.links()] == [(direct, f"800{n}") for n in range(3)]
        for _, link in studio.links():
            async with studio.visitor(link) as visitor:
                assert visitor.cookie

        emulator.inject("post", "forbidden", channel=emulator.user if emulator.platform == "slack" else direct.channel)
        await emulator.follow_up(chat, "!code 8003", mention=True)
        await studio.says(chat, "I could not send you the link")
        await studio.settled()
    assert len(studio.links()) == 3
    assert not [post for post in emulator.posts if post.previews]
    assert not studio.workspaces
    assert ".hartline" not in str([request.body for request in model.requests])


async def test_a_link_is_kept_from_the_model_and_ends_when_its_owner_leaves_the_channel(
    command, emulator, model, tmp_path, bubblewrap
):
    async with Studio(command, emulator, model, tmp_path).serving(**bubblewrap) as studio:
        link = await studio.link(chat := await studio.open_thread(), "8000")
        [post] = [post for post in emulator.posts if ".hartline" in post.text]
        await emulator.answer_post(post, f"This does not open: {link}")
        await until(lambda: "does not open" in str(model.requests[-1].body))
        assert link.name not in str(model.requests[-1].body)

        async with studio.visitor(link) as visitor:
            assert (await visitor.get()).status == 502
            emulator.remove_person(chat.channel, emulator.user)
            studio.ahead += 61
            assert (await visitor.get()).status == 403


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "The command code is not for the role guest."),
        ("roles: {guest: {commands: [code], tools: [read_file]}}", "bash is not allowed here"),
        ("roles: {guest: {commands: [code]}}\napprovals: {no: {tools: ['b*'], verdict: deny}}", "bash is not allowed"),
        ("roles: {guest: {commands: [code]}}\napprovals: {no: {tools: [bash], verdict: ask}}", "bash needs approval"),
    ],
)
async def test_it_is_no_way_round_a_role_or_a_rule(studio, settings, words):
    async with studio.set_up(settings, guest=studio.chat.user).serving():
        assert words in (await studio.tell("!code", chat=await studio.open_thread())).text
        await studio.settled()
    assert not studio.links()
    assert len(await studio.audit("code", "--action", "refused")) == 1


async def test_a_guest_of_one_thread_gets_no_link_to_it_from_the_top_of_its_channel(
    command, model, tmp_path, bubblewrap
):
    async with new_emulator("discord") as discord:
        studio = Studio(command, discord, model, tmp_path)
        async with studio.serving(**bubblewrap, DISCORD_ALLOW="*"):
            chat = await studio.open_thread()
            await studio.tell("hello again", chat=chat)
            await studio.operate("access", "grant", f"discord:{chat.thread}", "guest")
            top = await discord.command(type(chat)(chat.channel), "code", "8000")
            await studio.says(top, "the command code is not for the role guest")


async def test_what_stands_in_the_way_is_named(studio, tmp_path):
    async with studio.serving():
        assert "You have no thread" in (await studio.tell("!code 8000")).text
        await studio.tell("hello")
        for words in ("0", "65536", "eighty", "*8000*"):
            assert f"“{words}” is not a port" in (await studio.tell(f"!code {words}")).text
        assert "own proxy" in (await studio.tell("!code 3128")).text
        studio.config.cache = tmp_path / "empty"
        assert "hartline sandbox install editor" in (await studio.tell("!code")).text
        await studio.tell("!new")
        assert "no workspace here yet" in (await studio.tell("!code 8000")).text
    async with studio.serving(HARTLINE_SANDBOX="none"):
        assert "There is no shell here" in (await studio.tell("!code")).text
    with socket.create_server(("127.0.0.1", 0)) as taken:
        async with studio.serving(HARTLINE_PORT=str(taken.getsockname()[1])):
            assert (await studio.tell("hello")).text == "Hello."
            assert "already in use. Whoever runs it should set HARTLINE_PORT" in (await studio.tell("!code 8000")).text
    assert not studio.links()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("boxes.example", "a scheme, a domain"),
        ("https://boxes.example/code", "a scheme, a domain"),
        ("https://10.0.0.1", "a scheme, a domain"),
        ("http://boxes.example", "only localhost can do without https"),
    ],
)
def test_a_public_address_that_cannot_work_is_refused(tmp_path, given, words):
    with pytest.raises(Problem, match=f"HARTLINE_SANDBOX_URL.*{words}"):
        load({"HARTLINE_HOME": str(tmp_path), "HARTLINE_SANDBOX_URL": given}, tmp_path)
