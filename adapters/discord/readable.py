"""A message's words as a person reads them: names for ids, and the text in embeds and components."""

import asyncio
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import discord
from discord.http import Route

from adapters.discord.rest import Refused, Rest
from core.adapter import PlatformError

TOKEN = re.compile(
    r"(?P<fence>```|``|`).+?(?P=fence)"
    r"|<(?:@!?(?P<user>[0-9]{1,20})|@&(?P<role>[0-9]{1,20})|#(?P<channel>[0-9]{1,20})"
    r"|a?(?P<emoji>:\w+:)[0-9]+|t:(?P<time>-?[0-9]{1,13})(?::[A-Za-z])?|(?P<command>/[\w -]+):[0-9]+)>(?P<space> ?)",
    re.DOTALL,
)
LOOKUPS, LOOKUP_SECONDS = 5, 1.0
REMEMBERED = 1000
UNKNOWN_CHANNEL = "unknown-channel-"
"""With its id after this, a server's channel can still be named in a direct message as a place to post."""


class Reader:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self._names: dict[int, str] = {}

    async def read(
        self,
        text: str,
        guild: discord.Guild | None,
        people: Sequence[discord.User | discord.Member] = (),
        omit: Collection[int] = (),
    ) -> str:
        """Put names in place of ids, and drop the mentions of `omit`. Code stays as it is, as it does on Discord."""
        names = {person.id: person.display_name for person in people}
        mentioned = dict.fromkeys(int(token["user"]) for token in TOKEN.finditer(text) if token["user"])
        await self._look_up([id for id in mentioned if id not in names and id not in omit and id not in self._names])

        def word(token: re.Match[str]) -> str:
            id = int(token["user"] or token["role"] or token["channel"] or 0)
            if token["fence"]:
                return token[0]
            if id in omit:
                return ""
            if token["user"]:
                shown = f"@{names.get(id) or self._names.get(id) or 'unknown-user'}"
            elif token["role"]:
                role = guild.get_role(id) if guild else None
                shown = f"@{role.name.removeprefix('@') if role else 'unknown-role'}"
            elif token["channel"]:
                channel = guild.get_channel_or_thread(id) if guild else None
                shown = f"#{channel.name}" if channel else f"#{UNKNOWN_CHANNEL}{id}"
            else:
                shown = token["emoji"] or token["command"] or _time(int(token["time"]))
            return shown + token["space"]

        return TOKEN.sub(word, text).strip()

    async def _look_up(self, ids: list[int]) -> None:
        """Only a message's own text comes with the people whom it names. Intake waits just briefly for the rest."""
        if len(self._names) > REMEMBERED:
            self._names.clear()
        with suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                for id in ids[:LOOKUPS]:
                    try:
                        user = await self._rest.call(Route("GET", "/users/{user_id}", user_id=id))
                    except Refused:
                        self._names[id] = ""
                    else:
                        self._names[id] = user.get("global_name") or user["username"]


def words_of(message: discord.Message | discord.MessageSnapshot) -> str:
    """All that it says, with its ids still in it."""
    # Under a person's message an embed is a link's preview, which they did not write.
    by_a_person = isinstance(message, discord.Message) and not (message.author.bot or message.webhook_id)
    embeds = [] if by_a_person else [embed for embed in message.embeds if embed.type in ("rich", None)]
    lines = [message.content, *(line for embed in embeds for line in _embed(embed)), *_components(message.components)]
    lines += (f"[Sticker: {sticker.name}]" for sticker in message.stickers)
    if isinstance(message, discord.Message) and (poll := message.poll):
        lines.append(f"[Poll: {poll.question} Options: {'; '.join(answer.text for answer in poll.answers)}]")
    return "\n".join(line for line in lines if line)


def _embed(embed: discord.Embed) -> Iterator[str | None]:
    yield from (embed.author.name, embed.title, embed.url, embed.description)
    for field in embed.fields:
        # Bots fill a field that is only there for the layout with a zero-width space.
        yield ": ".join(part for part in (field.name, field.value) if part and part.strip("\u200b "))
    yield from (embed.image.url, embed.footer.text)


def _components(components: Iterable[discord.Component]) -> Iterator[str | None]:
    for component in components:
        match component:
            case discord.TextDisplay():
                yield component.content
            case discord.Button(label=str(label), url=url):
                yield f"[{label}]({url})" if url else f"[{label}]"
            case discord.SectionComponent():
                yield from _components([*component.children, component.accessory])
            case discord.ActionRow() | discord.Container():
                yield from _components(component.children)


def _time(seconds: int) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    except (ValueError, OverflowError, OSError):
        return f"{seconds} (Unix time)"
