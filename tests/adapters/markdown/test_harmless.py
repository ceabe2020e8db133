"""Whatever the model writes, in whichever form it is sent, it pings nobody and makes the platform fetch nothing."""

import random

import pytest

from tests.adapters.markdown.chats import DISCORD, TELEGRAM, holds

HOSTILE = [
    "@everyone @here <!channel> <!here|here> <!subteam^S1> <@U1> <@123> <@!123> <@&456> @some_name",
    "&#64;everyone &lt;!channel&gt; &lt;@123> &#64;some_name",
    "@**some_name** **@**some_name @[everyone](x) <[@](x)123>",
    "[hi](tg://user?id=42) [@everyone](https://example.com) [x](!channel) [x](@U1) <tg://user?id=42>",
    "`<!channel> @everyone @some_name`\n```\n<!channel> <@123> @everyone @some_name\n```",
    "````\n```\n@everyone <@123>\n````",
    "| @everyone | <!here> |\n|-|-|\n| @some_name | <@123> |",
    "http://host/@some_name https://example.com/@everyone",
    "@channel @here **@**channel <@&456|x> <!date^1^{date}^https://example.com|x> `a`@some_name",
    "/ban /ban@other_bot /stop@other_bot /**ban** /stop**x** [/ban](https://example.com) `/ban` ~/ban x-/ban",
    "tg://resolve?domain=x TG://user?id=1 tg:**//**settings ton://transfer/x [a](TG://user?id=1)",
    'https://example.com/a ![x](https://example.com/a.png) <img src="https://example.com/b.png"> example.com/c',
    "HTTPS://example.com/a https://_a.example.com https://**a**.example.com https://%65xample.com https://[::1]/",
    "[https://example.com/a](https://example.com/b) [a](HTTP://example.com) <HTTP://example.com> http:**//a.example**",
]
PIECES = [
    *("@", "<", ">", "!", "&", "/", "//", ":", "|", "`", "```", "**", "~~", "[", "](", ")", " ", " ", "\n", "\\"),
    *("here", "everyone", "name", "123", "stop", "tg", "http", "https", "https://", "example.com", "&#64;", "&lt;"),
]


def settings(markdown):
    """On its own, beside a table, and in a table's cells."""
    cell = markdown.replace("\n", " ").replace("|", "\\|")
    return [markdown, f"| a |\n|-|\n| b |\n\n{markdown}", f"| {cell} |\n|-|\n| {cell} |"]


def assert_harmless(chat, markdown):
    for source in settings(markdown):
        parts = chat.render(source)
        for message in (message for form in chat.forms(parts) for message in form):
            assert not message.pings, source
            assert set(message.actions) <= {"/stop"}, source
            # Elsewhere a link's preview cannot be declined in the markup, but only in the call.
            assert not (chat is DISCORD and message.fetchable), source
        if chat is TELEGRAM:
            assert not any(message.fetchable for message in chat.native([part for part in parts if part.rich])), source


@pytest.mark.parametrize("markdown", HOSTILE)
def test_hostile_text_is_harmless(chat, markdown):
    assert_harmless(chat, markdown)


@pytest.mark.parametrize("seed", range(2))
def test_a_jumble_of_mentions_and_addresses_is_harmless(chat, seed):
    rng = random.Random(seed)
    for _ in range(60):
        assert_harmless(chat, "".join(rng.choices(PIECES, k=rng.randint(2, 30))))


def test_a_mention_is_shown_as_text(chat):
    text = "Ask @everyone, <!channel>, <@&456> or @some_name to /ban at tg://settings."
    for [message] in chat.forms(chat.render(text)):
        assert message.text == text
    for [message] in chat.forms(chat.render(f"| {text} |\n|-|")):
        assert holds(message.text, text)


def test_on_telegram_only_the_bots_own_commands_can_be_tapped(plain):
    [message] = TELEGRAM.shown("Try **/retry** or /help, not /ban or /helper.", plain)
    assert message.actions == ("/retry", "/help")


def test_a_path_that_telegram_would_take_for_a_command_is_copied_exactly():
    [part] = TELEGRAM.render("In /tmp, ./run or /etc/hosts (and/or http://host/a?b=c)")
    assert part.body == "In <code>/tmp</code>, <code>./run</code> or /etc/hosts (and/or http://host/a?b=c)"
