"""Which scopes of memory and knowledge everyone who can read a conversation may know."""

from dataclasses import dataclass

from core.current import Current
from core.messages import Readers
from core.policy.access import EVERYONE, Access, Standing, allow_setting, rank
from storage.database import Work
from storage.records import Readership

TEAM = "team"


def of_person(principal: str) -> str:
    return f"person:{principal}"


def of_channel(place: str) -> str:
    return f"channel:{place}"


def kind_of(scope: str) -> str:
    return scope.partition(":")[0]


def readers_of(scope: str) -> str:
    return {"person": "this person's direct messages", "channel": "this channel", TEAM: "the whole team"}[
        kind_of(scope)
    ]


@dataclass(frozen=True)
class Audience:
    scopes: tuple[str, ...]
    """The narrowest first."""
    person: str = ""
    """The only reader, if there is only one."""
    not_team: str = ""
    """Why the team's scope is not among them, as a sentence."""

    @property
    def own(self) -> str:
        """Where what is said here is kept."""
        return self.scopes[0]


def readership(platform: str, readers: Readers | None, places: tuple[str, ...]) -> Readership | None:
    """As it is stored with a conversation."""
    if readers is None:
        return None
    if readers.who == "sender":
        return Readership(readers.who)
    return Readership(readers.who, tuple(f"{platform}:{name}" for name in (*places, EVERYONE)), readers.apart)


async def audience_of(
    work: Work, current: Current, place: str, readers: Readership | None, principal: str, role: Standing
) -> Audience:
    """`role` is the least of those who take part. Where the readers are not known, only the channel's own is."""
    platform = place.partition(":")[0]
    reason = "" if rank(role) > rank("guest") else "It is not for guests."
    if readers and readers.who == "sender":
        return Audience((of_person(principal), *[TEAM] * (not reason)), principal, reason)
    apart = [of_channel(f"{platform}:{readers.apart}")] if readers and readers.apart else []
    # The ids include a thread's own, and those that a group had before it moved.
    entries = (current.settings().channels.get(each) for each in (place, *(readers.ids if readers else ())))
    ruled = [entry.team_memory for entry in entries if entry and entry.team_memory is not None]
    if not reason and ruled:
        reason = "" if all(ruled) else "The settings keep it out of this channel."
    elif not reason and (doubt := await _doubt(work, await current.access_in(work), place, readers)):
        reason = f"{doubt} If all here may know it, set channels.{place}.team_memory to true."
    return Audience((*apart, of_channel(place), *[TEAM] * (not reason)), not_team=reason)


async def _doubt(work: Work, access: Access, place: str, readers: Readership | None) -> str:
    platform, _, channel = place.partition(":")
    if readers is None:
        return "It is not known who can read this chat."
    if readers.who == "outsiders":
        return "People from outside the team may be able to read this chat."
    if (standing := access.standing(readers.ids)) in ("guest", "revoked"):
        return "Those who can read this chat are not all members."
    if standing == "stranger" and readers.who == "anyone":
        return f"Anyone could be in this chat, and {allow_setting(platform)} names only some people."
    named = {*(f"{platform}:{name}" for name in access.guests.get(platform, ())), *access.granted}
    lesser = [each for each in named if access.standing((each,)) in ("guest", "revoked")]
    if lesser and await work.inbox.have_written(lesser, platform, channel):
        return "A guest, or someone whose access was revoked, has written to me in this channel."
    return ""
