"""Slash commands, clicks, and the messages that only one person sees."""

import secrets
from dataclasses import dataclass

from aiohttp import web

from tests.emulators.base import Chat, Post, until
from tests.emulators.slack.display import look_of
from tests.emulators.slack.methods import Refusal, unfurls
from tests.emulators.slack.workspace import APP, TEAM

RESPONSE_SECONDS, RESPONSE_USES = 1800, 5


@dataclass
class Responder:
    channel: str
    until: float
    uses: int = 0


class Interactions:
    def __init__(self, slack, manifest):
        self._slack = slack
        self._command = manifest["features"]["slash_commands"][0]["command"]
        self._is_interactive = manifest["settings"]["interactivity"]["is_enabled"]
        self.responders = {}
        """By the secret in each response_url."""
        self.response_host = None
        """Another server to name in response_url."""
        self.whispers = []
        """(user, Post) for each chat.postEphemeral."""

    async def command(self, channel, text, user):
        """Slack documents that outsiders cannot give one. Here they can, and nothing in the payload shows it."""
        assert "commands" in self._slack.scopes, f"{self._command} is not a valid command"
        payload = {
            "team_id": TEAM,
            "channel_id": channel,
            "user_id": user.id,
            "user_name": user.name,
            "command": self._command,
            "text": text,
        }
        await self._slack.courier.ask("slash_commands", payload | self._fresh(channel))

    async def click(self, message, label, user):
        assert self._is_interactive, "the app is not set up to handle clicks"
        container = {"type": "message", "message_ts": message.ts, "channel_id": message.channel.id}
        payload = {
            "type": "block_actions",
            "user": {"id": user.id, "username": user.name, "team_id": user.team},
            "team": {"id": TEAM},
            "channel": {"id": message.channel.id},
            "container": container | ({"thread_ts": message.thread} if message.thread else {}),
            "message": message.json(),
            "actions": [message.buttons[label] | {"block_id": "b1", "action_ts": f"{self._slack.now():.6f}"}],
        }
        before = len(self.whispers)
        await self._slack.courier.ask("interactive", payload | self._fresh(message.channel.id))
        told = await until(lambda: [post for to, post in self.whispers[before:] if to == user.id], timeout=10)
        return told[0].text

    def whisper(self, args):
        slack = self._slack
        channel = slack.chat.channel(args["channel"])
        if args["user"] not in slack.users:
            raise Refusal("user_not_in_channel")
        post = Post(slack.new_ts(), Chat(channel.id, slack.chat.root(channel, args)), private=True)
        look_of(args).put_on(post, unfurling=True)
        self.whispers.append((args["user"], post))
        return {"message_ts": post.id}

    async def respond(self, request):
        """It needs no token, and works where the bot is no member."""
        slack, responder = self._slack, self.responders.get(request.match_info["secret"])
        if "Authorization" in request.headers:
            slack.violations.append("a token was sent to a response_url")
        if responder is None or slack.now() > responder.until:
            return web.Response(status=404, text="expired_url")
        if responder.uses >= RESPONSE_USES:
            return web.Response(status=404, text="used_url")
        fault = slack.take_fault("respond", responder.channel)
        match fault and fault.kind:
            case "unavailable":
                raise web.HTTPServiceUnavailable
            case "rate_limit":
                raise web.HTTPTooManyRequests(headers={"Retry-After": str(round(fault.seconds))})
        args = await request.json()
        post = Post(slack.new_ts(), Chat(responder.channel), private=args.get("response_type") != "in_channel")
        try:
            look_of(args, mrkdwn=args.get("mrkdwn", True)).put_on(post, unfurling=unfurls(args))
        except Refusal as refusal:
            slack.violations.append(f"response_url: {refusal.error} {refusal.fields}")
            return web.Response(status=400, text=refusal.error)
        responder.uses += 1
        slack.posts.append(post)
        if fault and fault.kind == "drop":
            request.transport.abort()
        return web.Response(text="ok")

    def _fresh(self, channel):
        self.responders[secret := secrets.token_hex(12)] = Responder(channel, self._slack.now() + RESPONSE_SECONDS)
        return {
            "api_app_id": APP,
            "trigger_id": f"1.2.{secrets.token_hex(16)}",
            "response_url": f"{self.response_host or self._slack.url}/commands/{TEAM}/{secret}",
        }
