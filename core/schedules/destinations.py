"""Where a schedule may post: asked when it is made, and again before each run."""

import asyncio
from itertools import count

from core.adapter import Adapter, Channels, GiveUp, Place, RetryAfter
from core.gateway import parts
from core.gateway.signals import backoff
from core.messages import Conversation
from core.policy.access import Access, is_admitted
from core.schedules.draft import Refusal
from core.schedules.orders import Destination
from core.schedules.terms import Terms
from core.wording import one_line
from storage.records import Address
from storage.schedules import ScheduleRow

LOOKUP_SECONDS = 8.0
PATIENCE_SECONDS = 30.0
_HERE = ("", "here", "this channel", "this chat")


def is_here(named: str | None) -> bool:
    return (named or "").lower() in _HERE


async def chosen(adapter: Adapter, access: Access, here: Address, owner: str, named: str | None) -> Destination:
    """This channel, or the one named, if the owner may use it. Raises Refusal."""
    name = "" if is_here(named) else named or ""
    platform, _, person = owner.partition(":")
    if platform != adapter.platform or not isinstance(adapter, Channels):
        raise Refusal("Only its owner's platform, or `hartline schedules`, can change where it posts.")
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            place = await adapter.place(Conversation(*here), person, name)
    except (RetryAfter, TimeoutError):
        raise Refusal("The chat did not tell me about that channel in time. Please try again.") from None
    except GiveUp as error:
        raise Refusal(f"I cannot post there. {error}") from None
    # One message for both, so that it does not show which private channels exist.
    if name and not (place and place.is_member):
        raise Refusal(f"I find no channel “{one_line(name, 60)}” in which both I and the schedule's owner may post.")
    if place is None or place.is_member is False:
        raise Refusal("A schedule posts at the top of the channel, and its owner may not write there.")
    if not is_admitted(access.standing((found := _at(place)).person(owner))):
        raise Refusal(f"The schedule's owner is not on this bot's allow-list in {place.name}.")
    return found


async def confirmed(adapter: Adapter, access: Access, row: ScheduleRow, terms: Terms) -> Destination:
    """The schedule's destination as it is now. Raises Refusal if it is lost, or if the owner has lost access."""
    person = "" if row.owner == access.operator else row.owner.partition(":")[2]
    try:
        place = await _patiently(adapter, row.address, person) if isinstance(adapter, Channels) else None
    except GiveUp as error:
        raise Refusal(f"I can no longer post in {row.place}. {error}") from None
    found = _at(place) if place else Destination(row.address, row.place, terms.places, is_outsider=terms.is_outsider)
    if not is_admitted(access.standing(found.person(row.owner))):
        raise Refusal("Its owner is no longer on this bot's allow-list there.")
    if place and place.is_member is False:
        raise Refusal(f"Its owner may no longer write in {place.name}.")
    return found


async def _patiently(adapter: Channels, address: Address, person: str) -> Place | None:
    """None if the platform does not answer, and the run can go by what was known."""
    waited = 0.0
    for failures in count():
        try:
            return await adapter.place(Conversation(*address), person)
        except RetryAfter as error:
            wait = error.seconds or backoff(failures, longest=10)
        if address.account and (waited := waited + wait) > PATIENCE_SECONDS:
            break
        await asyncio.sleep(wait)
    return None


def _at(place: Place) -> Destination:
    return Destination(parts.address(place.top), place.name, place.ids, place.zone, place.is_outsider, place.readers)
