"""Channels and people as one reading of history finds them, and whether one channel may be told of another.

Nothing outlasts the reading, since a channel can be shared, and a member removed, at any moment.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from functools import partial
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import PAGE, Api, once
from adapters.slack.errors import Refused
from adapters.slack.names import PRIVATE
from adapters.slack.payloads import Channel, Named
from adapters.slack.settings import full_members
from adapters.slack.standing import standing_of
from core.adapter import PlatformError
from core.archive import NotForHere, Patience

MOST_PAGES = 10
"""Of any one list."""
FEW_PEOPLE = 20
"""Slack describes 100 people a minute, and intake needs that too. For more than these, the workspace is listed."""

Method = Callable[..., Awaitable[AsyncSlackResponse]]


class Room(Channel):
    """What Slack leaves out is taken at its worst."""

    is_private: bool | None = None
    is_mpim: bool = False
    is_org_shared: bool = False
    is_pending_ext_shared: bool = False
    context_team_id: str | None = None
    user: str | None = None


class Person(Named):
    id: str
    tz: str | None = None
    deleted: bool = False


class Directory:
    def __init__(self, api: Api, patiently: Patience) -> None:
        self._api, self._patiently = api, patiently
        self._people: dict[str, Person | None] = {}
        self._lookups, self._is_listed = 0, False

    async def call(self, what: str, method: Method, **arguments: object) -> AsyncSlackResponse:
        return await self._patiently(partial(once, what, partial(method, **arguments)))

    async def pages(self, what: str, method: Method, **arguments: object) -> AsyncGenerator[AsyncSlackResponse, None]:
        cursor = None
        while True:
            yield (page := await self.call(what, method, cursor=cursor, limit=PAGE, **arguments))
            if not (cursor := next_cursor(page)):
                return

    async def room(self, channel_id: str) -> Room:
        info = await self.call("a channel's details", self._api.client.conversations_info, channel=channel_id)
        return Room.model_validate(info["channel"])

    async def readable(self, here: Room, askers: Collection[str], named: str) -> Room:
        """The channel with that name or id. No direct message but this one is ever found. Raises NotForHere."""
        wanted = named.removeprefix("#").removeprefix(PRIVATE).casefold()
        if not wanted or _is_called(here, wanted):
            return here
        method = partial(self._api.client.users_conversations, types="public_channel,private_channel")
        listed, _ = await self._list("the list of channels", method, "channels")
        if (
            there := next((each for each in map(Room.model_validate, listed) if _is_called(each, wanted)), None)
        ) is None:
            raise NotForHere
        try:
            if await self._may_be_told(here, askers, there):
                return there
        except PlatformError:
            # Any other answer would show that a private channel exists.
            if there.is_private is False:
                raise
        raise NotForHere

    async def look_up(self, ids: Collection[str]) -> None:
        """As many as the bounds allow."""
        if not self._is_listed and self._lookups + len(set(ids) - self._people.keys()) > FEW_PEOPLE:
            self._is_listed = True
            listed, _ = await self._list("the list of people", self._api.client.users_list, "members")
            self._people |= {person.id: person for person in map(Person.model_validate, listed)}
        for each in ids:
            if each not in self._people and self._lookups < 2 * FEW_PEOPLE:
                self._lookups += 1
                self._people[each] = await self._person(each)

    def known(self, ids: Collection[str]) -> dict[str, Person]:
        return {each: person for each in ids if (person := self._people.get(each))}

    async def _person(self, user: str) -> Person | None:
        try:
            info = await self.call("a person's details", self._api.client.users_info, user=user)
        except Refused as refusal:
            if refusal.code == "missing_scope":
                raise
            return None
        return Person.model_validate(info["user"])

    async def _may_be_told(self, here: Room, askers: Collection[str], there: Room) -> bool:
        # Another organisation decides for itself who reads its side.
        if here.is_pending_ext_shared or (here.is_ext_shared if here.is_direct else here.is_ext_shared is not False):
            return False
        is_closed = here.is_direct or here.is_mpim or here.is_private
        # A public channel is also read by colleagues who have not joined it.
        if not is_closed and (here.is_org_shared or not self._is_open(here) or not self._is_open(there)):
            return False
        members, is_whole = ([here.user], bool(here.user)) if here.is_direct else await self._members(here)
        if not is_whole:
            return False
        doubtful = {*map(str, members), *askers} - {self._api.bot.user_id}
        doubtful -= set((await self._members(there))[0])
        if doubtful and self._is_open(there):
            await self.look_up(doubtful)
            found = self.known(doubtful)
            doubtful -= {each for each, person in found.items() if person.deleted or self._is_colleague(here, person)}
        return not doubtful

    def _is_open(self, room: Room) -> bool:
        """To every full member of the bot's workspace."""
        return room.is_private is False and not room.is_mpim and room.context_team_id in (None, self._api.bot.team_id)

    def _is_colleague(self, here: Room, person: Person) -> bool:
        return full_members(self._api.bot.team_id) in standing_of(self._api.bot, here, person).places

    async def _members(self, room: Room) -> tuple[list[Any], bool]:
        method = partial(self._api.client.conversations_members, channel=room.id)
        return await self._list("the list of a channel's members", method, "members")

    async def _list(self, what: str, method: Method, field: str) -> tuple[list[Any], bool]:
        """Also says whether that is all of it."""
        items, pages = list[Any](), self.pages(what, method)
        for _ in range(MOST_PAGES):
            items += (page := await anext(pages))[field] or []
            if not next_cursor(page):
                break
        await pages.aclose()
        return items, not next_cursor(page)


def next_cursor(page: AsyncSlackResponse) -> str:
    return (page["response_metadata"] or {}).get("next_cursor") or ""


def _is_called(room: Room, wanted: str) -> bool:
    return wanted in (room.id.casefold(), (room.name or "").casefold())
