"""Slash commands and clicks: three seconds for a response, and then fifteen minutes for its token."""

import asyncio
import re
import secrets
from dataclasses import dataclass

from tests.emulators.discord.bodies import EPHEMERAL, LOADING, SUPPRESS_EMBEDS, checked, checked_files
from tests.emulators.discord.http import Refusal, invalid
from tests.emulators.discord.world import COMMAND, DIRECT, Channel, Message
from tests.emulators.markup.discord import show

STRING, ATTACHMENT = 3, 11
SLASH_COMMAND, CLICK = 2, 3
MESSAGE, DEFERRED = 4, 5
DEADLINE, TOKEN_LIFE = 3, 15 * 60


@dataclass
class Interaction:
    """One use of a slash command, or one click."""

    id: str
    type: int
    token: str
    channel: Channel
    user: str
    text: str
    at: float
    clicked: str | None = None
    """The id of the message with the button."""
    original: Message | None = None
    """The bot's response. While it is None, the person sees none."""

    @property
    def thinking(self):
        return bool(self.original and self.original.flags & LOADING)

    @property
    def response(self):
        return show(self.original.content).text if self.original and not self.thinking else None

    @property
    def private(self):
        return bool(self.original and self.original.flags & EPHEMERAL)


class Interactions:
    def __init__(self, emulator):
        self._emulator, self._world, self._channels = emulator, emulator.world, emulator.channels
        self.registered = {}
        self.used = {}

    def routes(self, http):
        callback = "/interactions/{interaction_id}/{interaction_token}/callback"
        webhook = "/webhooks/{webhook_id}/{webhook_token}"
        replying = {"rate": (5, 2), "fault": lambda call: "upload" if call.files else "post", "needs_token": False}
        return [
            http.route("PUT", "/applications/{application_id}/commands", self._register, fault=lambda _: "register"),
            http.route("POST", callback, self._acknowledge, fault=lambda _: "acknowledge", needs_token=False),
            http.route("PATCH", webhook + "/messages/@original", self._edit_original, **replying),
            http.route("POST", webhook, self._follow_up, **replying),
        ]

    def by_token(self, token):
        return next((used for used in self.used.values() if used.token == token), None)

    def use(self, name, channel, user, text, files):
        """Fill in the command's text option if there is text, and its attachment option if there is a file."""
        world, definition = self._world, self.registered[name]
        assert int(channel.type == DIRECT) in (definition.get("contexts") or (0, 1)), f"/{name} is not offered here"
        assert not channel.archived, "commands cannot be used in an archived thread"
        assert len(files) <= 1, "an attachment option takes one file"
        options = definition.get("options") or ()
        names = {option["type"]: option["name"] for option in options}
        data = {"id": definition["id"], "name": name, "type": 1}
        given = [{"name": names[STRING], "type": STRING, "value": text}] if text else []
        for filename, content in files.items():
            upload = world.add_upload(filename, content, ephemeral=True)
            given.append({"name": names[ATTACHMENT], "type": ATTACHMENT, "value": upload.id})
            data["resolved"] = {"attachments": {upload.id: world.upload_json(upload, channel)}}
        required = {option["name"] for option in options if option.get("required")}
        assert required <= {option["name"] for option in given}, "the client insists on a required option"
        return self._create(SLASH_COMMAND, channel, user, text, data=data | ({"options": given} if given else {}))

    def click(self, message, label, user):
        data = {"component_type": 2, "custom_id": self._channels.buttons[message.id, label]}
        return self._create(CLICK, message.channel, user, label, data=data, message=self._world.message_json(message))

    async def outcome(self, used):
        """What the person is shown in the end."""
        async with asyncio.timeout(30):
            while used.response is None:
                assert used.original or self._world.now() <= used.at + DEADLINE, "This interaction failed"
                await asyncio.sleep(0.02)
        return used.response

    def _create(self, type, channel, user, text, **fields):
        world, is_direct = self._world, channel.type == DIRECT
        used = Interaction(world.new_id(), type, secrets.token_urlsafe(), channel, user, text, world.now())
        used.clicked = fields.get("message", {}).get("id")
        self.used[used.id] = used
        member = world.member_json(user) | {"user": world.user_json(user), "permissions": "0"}
        event = {
            "id": used.id,
            "application_id": world.application,
            "type": type,
            "token": used.token,
            "version": 1,
            "channel": world.channel_json(channel),
            "channel_id": channel.id,
            "context": int(is_direct),
            "app_permissions": str(int(channel.permissions)),
            "attachment_size_limit": 10 * 2**20,
            **({"user": world.user_json(user)} if is_direct else {"guild_id": world.guild, "member": member}),
        }
        self._emulator.gateway.dispatch("INTERACTION_CREATE", event | fields)
        return used

    def _register(self, call):
        if call.path["application_id"] != self._world.application:
            raise Refusal(403, 20012, "You are not authorized to perform this action on this application")
        for command in call.body:
            options = command.get("options") or []
            for named in (command, *options):
                if not re.fullmatch(r"[-\w]{1,32}", named["name"]) or named["name"] != named["name"].lower():
                    raise invalid("name", "Command name is invalid")
                if not 1 <= len(named.get("description") or "") <= 100:
                    raise invalid("description", "Must be between 1 and 100 in length.")
            required = [bool(option.get("required")) for option in options]
            if required != sorted(required, reverse=True):
                raise invalid("options", "Required options must be placed before non-required options")
        ids = {"application_id": self._world.application, "version": self._world.new_id()}
        self.registered = {
            command["name"]: {"type": 1, "default_member_permissions": None, "id": self._world.new_id()} | command | ids
            for command in call.body
        }
        return list(self.registered.values())

    def _acknowledge(self, call):
        used, data = self.used.get(call.path["interaction_id"]), call.body.get("data") or {}
        if used and used.original:
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        if not used or used.token != call.path["interaction_token"] or self._world.now() > used.at + DEADLINE:
            raise Refusal(404, 10062, "Unknown interaction")
        if call.body.get("type") == MESSAGE:
            used.original = self._post(used, checked(data, SUPPRESS_EMBEDS | EPHEMERAL))
        elif call.body.get("type") != DEFERRED:
            raise invalid("type", "The emulator takes only a message, at once or deferred.")
        elif (flags := data.get("flags") or 0) & ~EPHEMERAL:
            raise invalid("flags", "A deferred response can only be made ephemeral.")
        else:
            used.original = self._post(used, {"content": "", "flags": flags | LOADING})
        if call.query.get("with_response", "").lower() not in ("1", "true"):
            return 204, None
        return {"interaction": {"id": used.id, "type": used.type, "response_message_ephemeral": used.private}}

    def _edit_original(self, call):
        used = self._answered(call)
        if not used.private and used.original.id not in used.channel.messages:
            raise Refusal(404, 10008, "Unknown Message")
        shown = self._channels.rewrite(used.original, call.body or {}, checked_files(call))
        self._hide_if_a_clicks(used, used.original)
        return shown

    def _follow_up(self, call):
        if (used := self._answered(call)).thinking:
            raise invalid("webhook_token", "Following up to fill in a deferred response is deprecated.")
        files = checked_files(call)
        fields = checked(call.body or {}, SUPPRESS_EMBEDS | EPHEMERAL, files)
        return self._world.message_json(self._post(used, fields | {"files": files}))

    def _answered(self, call):
        used = self.by_token(call.path["webhook_token"])
        if not (used and used.original and call.path["webhook_id"] == self._world.application):
            raise Refusal(404, 10015, "Unknown Webhook")
        if self._world.now() > used.at + TOKEN_LIFE:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        return used

    def _post(self, used, fields):
        """An ephemeral message is in no history and causes no event. One that is "thinking" is no Post yet."""
        world, channel, newest = self._world, used.channel, used.channel.last_message_id
        metadata = {"id": used.id, "type": used.type, "user": world.user_json(used.user)}
        metadata |= {"authorizing_integration_owners": {}}
        if used.type == CLICK:
            metadata["interacted_message_id"] = used.clicked
        message = world.add_message(channel, world.bot, type=COMMAND, interaction=metadata, **fields)
        if message.flags & EPHEMERAL:
            del channel.messages[message.id]
            channel.last_message_id = newest
        else:
            self._emulator.gateway.announce("MESSAGE_CREATE", message)
        if not message.flags & LOADING:
            self._channels.display(message)
            self._hide_if_a_clicks(used, message)
        return message

    def _hide_if_a_clicks(self, used, message):
        """What a click alone is shown is `click`'s result, as on the platforms where it is no message."""
        if used.type == CLICK and message.flags & EPHEMERAL:
            self._emulator.posts[:] = [post for post in self._emulator.posts if post.id != message.id]
