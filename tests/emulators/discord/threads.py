"""The routes that list threads, and say who is in one."""

from tests.emulators.discord.http import Refusal, invalid
from tests.emulators.discord.world import FORUM, TEXT, THREAD, Permission, timestamp


class ThreadLists:
    def __init__(self, emulator):
        self._world, self._channel = emulator.world, emulator.channels.channel

    def routes(self, http):
        return [
            http.route("GET", "/guilds/{guild_id}/threads/active", self._active, rate=(1000, 1)),
            http.route("GET", "/channels/{channel_id}/threads/archived/public", self._archived),
            http.route("GET", "/channels/{channel_id}/thread-members/{user_id}", self._member),
        ]

    def _active(self, call):
        return {"threads": self._world.guild_json()["threads"], "members": [], "has_more": False}

    def _archived(self, call):
        """The last archived come first."""
        parent = self._channel(call)
        if parent.type not in (TEXT, FORUM):
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        if Permission.READ_MESSAGE_HISTORY not in parent.permissions:
            raise Refusal(403, 50001, "Missing Access")
        if not 2 <= (limit := int(call.query.get("limit", 50))) <= 100:
            raise invalid("limit", "Must be between 2 and 100.")
        ours = [each for each in self._world.channels.values() if each.parent is parent and each.type == THREAD]
        threads = sorted((self._world.channel_json(each) for each in ours if each.archived), key=_archived_at)
        threads = [each for each in reversed(threads) if _archived_at(each) < call.query.get("before", "9")]
        return {"threads": threads[:limit], "members": [], "has_more": len(threads) > limit}

    def _member(self, call):
        thread, user = self._channel(call), call.path["user_id"]
        if user not in (thread.owner, *thread.members):
            raise Refusal(404, 10007, "Unknown Member")
        return {"id": thread.id, "user_id": user, "join_timestamp": timestamp(thread.id), "flags": 0}


def _archived_at(thread):
    return thread["thread_metadata"]["archive_timestamp"]
