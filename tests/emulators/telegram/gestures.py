"""The methods that leave no message: typing, drafts, reactions, answers to clicks, and the command menu."""

import re

from tests.emulators.base import Chat, Sign
from tests.emulators.telegram.posting import TelegramPost, show
from tests.emulators.telegram.wire import malformed, refused

ACTIONS = ("typing", "upload_photo", "upload_document")
REACTIONS = ("👀", "👍", "👎", "🤔", "👌", "⚡", "✍")
"""Some of those that Telegram takes."""


class Gestures:
    def __init__(self):
        super().__init__()
        self.menu = {}
        self.queries = {}
        """The answer to each click, or None. Take one out to make it too old."""
        self._reactions = {}

    def _send_chat_action(self, chat_id=None, message_thread_id=0, action=""):
        if action not in ACTIONS:
            raise malformed("wrong parameter action in request")
        self.signs.append(Sign(self._typing_in(chat_id, message_thread_id), "typing"))
        return True

    def _send_message_draft(self, chat_id=None, message_thread_id=0, draft_id=0, text="", parse_mode=None):
        if not draft_id:
            raise malformed("RANDOM_ID_INVALID")
        if not self._room(chat_id).private:
            raise malformed("TEXTDRAFT_PEER_INVALID")
        shown = show(text, parse_mode)
        draft = TelegramPost(str(draft_id), self._typing_in(chat_id, message_thread_id), streaming=True)
        draft.show(shown)
        self.streamed.append(draft)
        return True

    def _typing_in(self, chat_id, topic):
        """A draft is a kind of typing, and they share the rates of core.telegram.org/api/bots/ai."""
        room = self._room(chat_id, topic)
        self._pace((f"typing:{room.id}", 20, 5), (f"typing:{room.id}", 40, 30))
        return Chat(str(room.id), str(topic or ""))

    def _set_message_reaction(self, chat_id=None, message_id=0, reaction=()):
        room = self._room(chat_id)
        if len(reaction) > 1:
            raise malformed("REACTIONS_TOO_MANY")
        if any(one.get("type") != "emoji" or one.get("emoji") not in REACTIONS for one in reaction):
            raise malformed("REACTION_INVALID")
        if not room.has(message_id):
            raise refused("message to react not found")
        if reaction and not room.reactions:
            raise refused("REACTION_INVALID")
        if "media_group_id" in room.messages[message_id]:
            message_id = room.first_parts.get(message_id, message_id)
        key = room.id, message_id
        if old := self._reactions.pop(key, None):
            old.lasting = False
        if reaction:
            self._reactions[key] = Sign(room.chat_of(message_id), "reaction", lasting=True)
            self.signs.append(self._reactions[key])
        return True

    def _answer_callback_query(self, callback_query_id="", text=""):
        if len(text) > 200:
            raise malformed("MESSAGE_TOO_LONG")
        if self.queries.get(callback_query_id, "answered") is not None:
            raise refused("query is too old and response timeout expired or query ID is invalid")
        self.queries[callback_query_id] = text
        return True

    def _set_my_commands(self, commands=()):
        if len(commands) > 100:
            raise malformed("BOT_COMMANDS_TOO_MUCH")
        for command in commands:
            if not re.fullmatch("[a-z0-9_]{1,32}", command.get("command", "")):
                raise malformed("BOT_COMMAND_INVALID")
            if not 1 <= len(command.get("description", "")) <= 256:
                raise malformed("BOT_COMMAND_DESCRIPTION_INVALID")
        self.menu = {command["command"]: command["description"] for command in commands}
        return True
