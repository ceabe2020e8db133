"""Each renderer, paired with its platform's side of the markup and the platform's limits."""

import csv
import html
import io
from collections.abc import Callable
from dataclasses import dataclass

from adapters.discord import render as for_discord
from adapters.slack import render as for_slack
from adapters.telegram import render as for_telegram
from core.messages import REPEAT_MARK, Document, Text
from tests.emulators.markup import discord, slack, slack_blocks, telegram, telegram_rich


class OverLimit(Exception):
    pass


@dataclass(frozen=True)
class Chat:
    name: str
    render: Callable
    """Splits, and no more."""
    answer: Callable
    """Also moves what is too large into files."""
    post: Callable
    """Takes a part, whether to send it plain, and text to append. Returns what is shown."""
    show_rich: Callable | None = None

    def shown(self, markdown, plain=False):
        """The messages that a person sees where there are no native tables."""
        return self.posted(self.render(markdown), plain)

    def native(self, parts):
        """The messages that a person sees, with the rich form of each part that has one."""
        return [self.show_rich(part.rich) if part.rich else self.post(part, False, "") for part in parts]

    def forms(self, parts):
        """The messages in each form that they may be sent in: rich, markup and plain."""
        return self.native(parts), self.posted(parts, False), self.posted(parts, True)

    def posted(self, parts, plain):
        """Each is also posted as a repeat, which must fit and show its mark."""
        messages = []
        for part in parts:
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


SLACK = Chat("slack", for_slack.messages, for_slack.render, _slack, slack_blocks.show)
DISCORD = Chat("discord", for_discord.messages, for_discord.render, _discord)
TELEGRAM = Chat("telegram", for_telegram.messages, for_telegram.render, _telegram, telegram_rich.show)
CHATS = (SLACK, DISCORD, TELEGRAM)


def answered(chat, markdown):
    """An answer's texts, and its files by name, which must come last."""
    parts = chat.answer(markdown)
    texts = [part for part in parts if isinstance(part, Text)]
    assert all(isinstance(part, Document) for part in parts[len(texts) :])
    return texts, {part.name: part.content for part in parts[len(texts) :]}


def table(rows):
    """Markdown for rows of cells, the first being the header."""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [rows[0], ["-"] * len(rows[0]), *rows[1:]])


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def ink(text):
    """The text without its white space."""
    return "".join(text.split())


def holds(text, wanted):
    """Whether all of `wanted` is in `text` and in order, white space aside."""
    remaining = iter(text)
    return all(char in remaining for char in ink(wanted))
