"""The channels in which the bot may post unasked, and who is in them."""

from adapters.slack.api import Api, once
from adapters.slack.errors import attempting
from adapters.slack.incoming import PLATFORM
from adapters.slack.names import PRIVATE
from adapters.slack.payloads import Channel, Named
from adapters.slack.standing import Standing, readers_of, standing_of
from core.adapter import GiveUp, Place
from core.messages import Conversation, Readers


class _Person(Named):
    tz: str | None = None
    deleted: bool = False


class _Details(Channel):
    is_archived: bool = False
    is_member: bool = True
    is_mpim: bool = False
    user: str | None = None
    """Whose direct message it is."""


async def place(api: Api, near: Conversation, person: str, named: str) -> Place | None:
    if not (channel_id := await _find(api, named) if named else near.channel):
        return None
    with attempting("a channel's details"):
        channel = _Details.model_validate((await api.client.conversations_info(channel=channel_id))["channel"])
    if channel.is_archived:
        raise GiveUp("The channel is archived.")
    if not channel.is_member:
        raise GiveUp("The app is not in the channel. Invite it.")
    top = Conversation(PLATFORM, api.bot.team_id, channel.id)
    name = "a direct message" if channel.is_direct or channel.is_mpim else f"#{channel.name or channel.id}"
    if not person:
        standing = Standing((channel.id, api.bot.team_id))
        return Place(top, name, standing.places, readers=_readers(channel, standing, person))
    with attempting("a person's details"):
        who = _Person.model_validate((await api.client.users_info(user=person))["user"])
    standing = standing_of(api.bot, channel, who)
    is_member = not who.deleted and (channel.is_direct or person in await api.members(channel.id))
    return Place(
        top, name, standing.places, is_member, who.tz or "", standing.is_outsider, _readers(channel, standing, person)
    )


def _readers(channel: _Details, standing: Standing, person: str) -> Readers:
    return Readers("outsiders") if channel.is_direct and channel.user != person else readers_of(channel, standing)


async def _find(api: Api, named: str) -> str | None:
    wanted = named.removeprefix("#").removeprefix(PRIVATE).casefold()
    channels = await api.channels("public_channel,private_channel", once)
    return next((each.id for each in channels if wanted in (each.id.casefold(), (each.name or "").casefold())), None)
