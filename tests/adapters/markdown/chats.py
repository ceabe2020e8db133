"""Each renderer, paired with its platform's side of the markup and the platform's limits."""

import html
from collections.abc import Callable
from dataclasses import dataclass

from adapters.discord import render as for_discord
from adapters.slack import render as for_slack
from adapters.telegram import render as for_telegram
from core.messages import REPEAT_MARK
from tests.emulators.markup import discord, slack, telegram


class OverLimit(Exception):
    pass


@dataclass(frozen=True)
class Chat:
    name: str
    render: Callable
    post: Callable
    """Takes a part, whether to send it plain, and text to append. Returns what is shown."""

    def shown(self, markdown, plain=False):
        """The messages that a person sees. Each is also posted as a repeat, which must fit and show its mark."""
        messages = []
        for part in self.render(markdown):
            assert self.post(part, plain, f"\n{REPEAT_MARK}").text.endswith(f"\n{REPEAT_MARK}")
            messages.append(self.post(part, plain, ""))
        return messages

    def text(self, markdown, plain=False):
        return "\n".join(message.text for message in self.shown(markdown, plain))

    def styled(self, markdown, kind):
        return [entity for message in self.shown(markdown) for entity in message.entities if entity.type == kind]


def _within(limit, amount, unit):
    if amount > limit:
        raise OverLimit(f"{amount} {unit}, where {limit} are allowed")


def _slack(part, plain, suffix):
    text = (html.escape(part.plain, quote=False) if plain else part.body) + suffix
    _within(4000, len(text.encode()), "bytes")
    return slack.show(text, mrkdwn=not plain)


def _discord(part, plain, suffix):
    content = for_discord.escape(part.plain + suffix) if plain else part.body + suffix
    _within(2000, len(content), "code points")
    return discord.show(content)


def _telegram(part, plain, suffix):
    text = (part.plain if plain else part.body) + suffix
    shown = telegram.show(text, None if plain else "HTML")
    _within(4096, shown.length, "code points")
    _within(32_768, len(text.encode()), "bytes")
    _within(100, len(shown.entities), "entities")
    return shown


SLACK = Chat("slack", for_slack.messages, _slack)
DISCORD = Chat("discord", for_discord.messages, _discord)
TELEGRAM = Chat("telegram", for_telegram.messages, _telegram)
CHATS = (SLACK, DISCORD, TELEGRAM)


def ink(text):
    """The text without its white space."""
    return "".join(text.split())


def holds(text, wanted):
    """Whether all of `wanted` is in `text` and in order, white space aside."""
    remaining = iter(text)
    return all(char in remaining for char in ink(wanted))
