"""Whether a person belongs to the bot's organisation, and which ids may admit them.

No field of Slack's says so. Messages, commands, clicks and schedules each name a workspace in their own way, so all of
them go by users.info first, and one person gets one answer.
"""

import asyncio
from dataclasses import dataclass

import structlog
from pydantic import ValidationError

from adapters.slack.api import Api
from adapters.slack.errors import attempting
from adapters.slack.names import LOOKUP_SECONDS
from adapters.slack.payloads import Channel, Identity, Named
from adapters.slack.settings import full_members
from core.adapter import PlatformError
from core.messages import Readers

log = structlog.get_logger()


@dataclass(frozen=True)
class Standing:
    places: tuple[str, ...]
    """The channel, their workspace's full members if they are one, and that workspace.

    For an outsider only their workspace, if it is known.
    """
    is_outsider: bool = False


def standing_of(
    bot: Identity, channel: Channel, person: Named, *, user_team: str | None = None, team: str | None = None
) -> Standing:
    """`user_team` is what a payload calls the person's own workspace. Its `team` may be a shared channel's host."""
    grid = person.enterprise_user
    if grid and bot.enterprise_id and grid.enterprise_id == bot.enterprise_id:
        # Of a member of several workspaces, team_id names any one.
        workspace = bot.team_id if bot.team_id in grid.teams else person.workspace
        return _inside(channel, person, workspace or bot.enterprise_id)
    known = [each for each in (person.workspace, user_team) if each]
    if not known and team and not channel.is_ext_shared:
        known = [team]
    # This holds in any channel: history keeps what outsiders wrote in one that is no longer shared.
    if foreign := [each for each in known if each not in (bot.team_id, bot.enterprise_id)]:
        return Standing((foreign[0],), is_outsider=True)
    if person.is_stranger or not (known or channel.is_ext_shared is False):
        return Standing((), is_outsider=True)
    return _inside(channel, person, known[0] if known else bot.team_id)


def _inside(channel: Channel, person: Named, workspace: str) -> Standing:
    """Only users.info tells a member from a guest, and it is what names a person's workspace."""
    is_full = person.workspace is not None and not person.is_restricted
    return Standing((channel.id, *[full_members(workspace)] * is_full, workspace))


def readers_of(channel: Channel, standing: Standing) -> Readers:
    if channel.is_direct:
        return Readers("sender")
    return Readers("colleagues" if channel.is_ext_shared is False and not standing.is_outsider else "outsiders")


async def standing_in(
    api: Api, channel_id: str, person: Named, *, user_team: str | None = None, team: str | None = None
) -> Standing:
    """For a command or a click, which does not say whether its channel is shared. That is asked only if it decides."""
    channel = Channel(id=channel_id) if person.workspace or user_team else await channel_now(api, channel_id)
    return standing_of(api.bot, channel, person, user_team=user_team, team=team)


async def channel_now(api: Api, channel_id: str) -> Channel:
    """Never cached, since a channel can be shared at any moment."""
    try:
        with attempting("a channel's details"):
            async with asyncio.timeout(LOOKUP_SECONDS):
                return Channel.model_validate((await api.client.conversations_info(channel=channel_id))["channel"])
    except (PlatformError, ValidationError) as error:
        log.debug("A Slack channel is taken to be shared", channel=channel_id, reason=str(error))
        return Channel(id=channel_id, is_ext_shared=True)
