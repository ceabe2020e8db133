"""Whether all who can see one channel may read the history of another.

Listing a server's members takes a privileged intent, so this is worked out from roles and overwrites, for every
set of roles that a member could have.
"""

from collections.abc import Collection
from functools import partial
from itertools import product
from typing import Any

import discord
from discord.abc import GuildChannel
from discord.http import Route

from adapters.discord.rest import Refused, Rest
from core.archive import Patience

MOST_MEMBERS = 25
"""Who have to be looked up one by one."""
_DECIDING = discord.Permissions(administrator=True, view_channel=True, read_message_history=True, connect=True).value
_UNKNOWN_MEMBER, _UNKNOWN_USER = 10007, 10013


class Audiences:
    def __init__(self, rest: Rest, patiently: Patience) -> None:
        self._rest, self._patiently = rest, patiently

    async def may_read(self, people: Collection[str], channel: GuildChannel, private_thread: int = 0) -> bool:
        for person in people:
            if not (member := await self._member(channel.guild, int(person))) or not may_read(channel, member):
                return False
            if private_thread and not channel.permissions_for(member).manage_threads:
                path = "/channels/{channel_id}/thread-members/{user_id}"
                if not await self._find(Route("GET", path, channel_id=private_thread, user_id=person)):
                    return False
        return True

    async def covers(self, here: GuildChannel, there: GuildChannel) -> bool:
        if here.guild.id != there.guild.id or (getattr(there, "nsfw", False) and not getattr(here, "nsfw", False)):
            return False
        pairs = _pairs(here, there)

        def could_leak(person: int) -> bool:
            return any(_leaks(here, there, _someone(here.guild, person, roles)) for roles in pairs)

        if could_leak(0):
            return False
        named = {each.id for channel in (here, there) for each in channel._overwrites if each.is_member()}
        doubtful = list(filter(could_leak, named - {here.guild.me.id}))
        if len(doubtful) > MOST_MEMBERS:
            return False
        for person in doubtful:
            if (member := await self._member(here.guild, person)) and _leaks(here, there, member):
                return False
        return True

    async def _member(self, guild: discord.Guild, person: int) -> discord.Member | None:
        data = await self._find(Route("GET", "/guilds/{guild_id}/members/{user_id}", guild_id=guild.id, user_id=person))
        return discord.Member(data=data, guild=guild, state=guild._state) if data else None

    async def _find(self, route: Route) -> Any:
        try:
            return await self._patiently(partial(self._rest.call, route))
        except Refused as refusal:
            if refusal.code in (_UNKNOWN_MEMBER, _UNKNOWN_USER):
                return None
            raise


def may_read(channel: GuildChannel, member: discord.Member) -> bool:
    may, is_voice = channel.permissions_for(member), isinstance(channel, discord.VoiceChannel | discord.StageChannel)
    return may.view_channel and may.read_message_history and (may.connect or not is_voice)


def _leaks(here: GuildChannel, there: GuildChannel, member: discord.Member) -> bool:
    return here.permissions_for(member).view_channel and not may_read(there, member)


def _pairs(here: GuildChannel, there: GuildChannel) -> set[frozenset[int]]:
    """If any set of roles sees `here` and may not read `there`, one of these does: it takes at most one role to let
    someone into the first, and one to keep them out of the second.
    """
    guild = here.guild

    def effect(role: discord.Role) -> tuple[int, ...]:
        halves = (half for channel in (here, there) for half in channel.overwrites_for(role).pair())
        return tuple(each.value & _DECIDING for each in (role.permissions, *halves))

    # Nobody but the bot can have its own role.
    kinds = {effect(role): role.id for role in guild.roles if not role.is_default() and role != guild.self_role}
    barring = [role for (*_, denied_there), role in kinds.items() if denied_there]
    return {frozenset(pair) - {0} for pair in product([0, *kinds.values()], [0, *barring])}


def _someone(guild: discord.Guild, person: int, roles: Collection[int]) -> discord.Member:
    """A member who could exist, for the SDK to judge."""
    user = {"id": person, "username": "", "discriminator": "0", "avatar": None}
    data: Any = {"user": user, "roles": roles, "flags": 0}
    return discord.Member(data=data, guild=guild, state=guild._state)
