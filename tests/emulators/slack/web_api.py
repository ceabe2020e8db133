"""What every Web API call goes through: token, scopes, arguments, rates and faults."""

import asyncio
import inspect
import math
from email.utils import formatdate

from aiohttp import web

from tests.emulators.slack.methods import COMMON_ERRORS, METHODS, PER_MINUTE, Refusal
from tests.emulators.slack.workspace import APP, BOT, BOT_ID, TEAM

FORBIDDEN = {
    "post": "restricted_action",
    "edit": "posting_to_channel_denied",
    "upload": "posting_to_channel_denied",
    "history": "channel_not_found",
    "stream": "restricted_action",
    "whisper": "restricted_action",
    "signal": "channel_not_found",
    "name": "user_not_found",
    "socket": "forbidden_team",
}


class WebApi:
    """Faults may also name the calls "name", "socket", "whisper" (a click's reply) and "respond" (a command's).

    There are also the kinds "fatal", "server_error" and "firewall", and "error:CODE" for any of Slack's refusals.
    """

    def __init__(self, slack):
        self._slack = slack
        self.requests = []
        """(method, arguments) for each call."""
        self.withdrawn = set()
        """Methods that answer `unknown_method`."""
        self.handlers = {
            "auth.test": self._identity,
            "apps.connections.open": slack.sockets.open,
            "chat.postMessage": slack.chat.post,
            "chat.update": slack.chat.update,
            "chat.delete": slack.chat.delete,
            "chat.postEphemeral": slack.interactions.whisper,
            "chat.startStream": slack.streams.start,
            "chat.appendStream": slack.streams.append,
            "chat.stopStream": slack.streams.stop,
            "assistant.threads.setStatus": slack.marks.set_status,
            "reactions.add": slack.marks.react,
            "reactions.remove": slack.marks.unreact,
            "conversations.info": slack.chat.info,
            "conversations.members": slack.chat.members,
            "usergroups.list": self._groups,
            "bots.info": self._bot,
            "conversations.history": slack.chat.history,
            "conversations.replies": slack.chat.replies,
            "users.conversations": slack.chat.conversations,
            "users.info": self._user,
            "users.list": slack.chat.people,
            "files.getUploadURLExternal": slack.files.begin,
            "files.completeUploadExternal": slack.files.complete,
            "files.info": slack.files.info,
        }

    def calls_to(self, name):
        return [args for method, args in self.requests if method == name]

    def need(self, *scopes):
        if missing := [scope for scope in scopes if scope not in self._slack.scopes]:
            raise Refusal("missing_scope", needed=",".join(missing), provided=",".join(sorted(self._slack.scopes)))

    def count(self, bucket, calls, seconds):
        if wait := self._slack.over_rate(bucket, calls, seconds):
            raise _too_many(wait)

    async def serve(self, request):
        slack, name = self._slack, request.match_info["method"]
        try:
            body, status, headers = {"ok": True, **await self._call(name, request)}, 200, {}
        except ConnectionError:
            raise web.HTTPBadRequest from None
        except Refusal as refusal:
            if refusal.malformed and name not in self.withdrawn:
                slack.violations.append(f"{name}: {refusal.error} {refusal.fields or ''}".strip())
            body = {"ok": False, "error": refusal.error, **refusal.fields}
            status, headers = refusal.status, refusal.headers
        headers |= {"Date": formatdate(slack.now(), usegmt=True), "X-OAuth-Scopes": ",".join(sorted(slack.scopes))}
        return web.json_response(body, status=status, headers=headers)

    async def _call(self, name, request):
        if name not in METHODS or name in self.withdrawn:
            raise Refusal("unknown_method")
        method = METHODS[name]
        args = await _arguments(request, method)
        self._authenticate(name, request.headers.get("Authorization", "").removeprefix("Bearer ") or args.get("token"))
        args.pop("token", None)
        self.requests.append((name, args))
        if len(scopes := method.scopes.split()) == 1:
            self.need(*scopes)
        # An empty status is how one is cleared.
        given = {field for field, value in args.items() if value or field == "status"}
        if missing := sorted(set(method.required.split()) - given):
            raise Refusal("invalid_arguments", response_metadata={"messages": [f"missing {missing}"]})
        # Bolt adds team_id to every call, and Slack ignores it for a workspace's token.
        if unknown := set(args) - {"team_id", *method.required.split(), *method.optional.split()}:
            self._slack.violations.append(f"{name}: the emulator does not model {sorted(unknown)}")
        if method.tier in PER_MINUTE:
            self.count(name, PER_MINUTE[method.tier], 60)

        fault = method.call and self._slack.take_fault(method.call, args.get("channel") or args.get("channel_id"))
        kind = fault.kind if fault else None
        match kind:
            case "rate_limit":
                raise _too_many(fault.seconds)
            case "unavailable":
                raise web.HTTPServiceUnavailable(text="<html>Service Unavailable</html>", content_type="text/html")
            case "firewall":
                raise web.HTTPForbidden(text="<html>Access denied</html>", content_type="text/html")
            case "forbidden":
                raise Refusal(FORBIDDEN[method.call])
            case "bad_markup":
                raise Refusal("invalid_blocks")
            case str() if kind.startswith("error:"):
                raise Refusal(kind.removeprefix("error:"))
            case "hang_before":
                await asyncio.Future()
        result = await self._handle(name, args)
        match kind:
            case "drop" if request.transport:
                request.transport.abort()
            case "hang_after":
                await asyncio.Future()
            case "fatal":
                raise Refusal("fatal_error")
            case "server_error":
                raise web.HTTPInternalServerError
        return result

    async def _handle(self, name, args):
        try:
            result = self.handlers[name](args)
            return await result if inspect.isawaitable(result) else result
        except Refusal as refusal:
            if refusal.error not in {*METHODS[name].errors.split(), *COMMON_ERRORS, "ratelimited"}:
                self._slack.violations.append(f"the emulator's table lacks {refusal.error} for {name}")
            raise

    def _authenticate(self, name, token):
        slack = self._slack
        if not token:
            raise Refusal("not_authed")
        if token not in (slack.bot_token, slack.app_token):
            raise Refusal("invalid_auth")
        if (token == slack.app_token) != (name == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")

    def _identity(self, args):
        bot = {"team": "Home", "team_id": TEAM, "user": "hartline", "user_id": BOT, "bot_id": BOT_ID, "app_id": APP}
        bot["url"] = "https://home.slack.com/"
        return bot | ({"enterprise_id": grid} if (grid := self._slack.users[BOT].grid) else {})

    def _groups(self, args):
        return {"usergroups": [{"id": group, "handle": handle} for group, handle in self._slack.groups.items()]}

    def _bot(self, args):
        for user in self._slack.users.values():
            if user.bot_id and user.bot_id == args.get("bot"):
                return {"bot": {"id": user.bot_id, "name": user.name}}
        raise Refusal("bot_not_found")

    def _user(self, args):
        if (user := self._slack.users.get(args["user"])) is None:
            raise Refusal("user_not_found")
        profile = {"display_name": user.name, "real_name": user.name.title()}
        standing = {"tz": user.zone, "deleted": user.deleted, "is_restricted": user.is_guest}
        if user.grid:
            standing["enterprise_user"] = {"enterprise_id": user.grid, "teams": [user.team, *user.also_in]}
        return {"user": {"id": user.id, "team_id": user.team, "name": user.name, "profile": profile, **standing}}


async def _arguments(request, method):
    """A method that takes no JSON does not see a JSON body at all."""
    if request.content_type != "application/json":
        return {**request.query, **await request.post()}
    if not (method.takes_json and request.can_read_body):
        return dict(request.query)
    try:
        return {**request.query, **await request.json()}
    except ValueError:
        raise Refusal("invalid_json") from None


def _too_many(seconds):
    return Refusal("ratelimited", status=429, headers={"Retry-After": str(math.ceil(seconds))})
