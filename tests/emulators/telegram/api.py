"""The Bot API server: its methods' arguments, its faults, updates and files."""

import asyncio
import mimetypes
import re
import secrets

from aiohttp import web

from tests.emulators.base import Emulator
from tests.emulators.telegram.chats import BOT, person
from tests.emulators.telegram.gestures import Gestures
from tests.emulators.telegram.posting import Posting
from tests.emulators.telegram.updates import Updates, hang, is_open
from tests.emulators.telegram.webhook import Webhook
from tests.emulators.telegram.wire import Refusal, malformed, read_arguments, refused, too_many

MAX_DOWNLOAD_BYTES = 20 * 2**20

_TEXT = {"text": "String", "parse_mode": "String"}
_OPTIONS = {"link_preview_options": "LinkPreviewOptions", "reply_markup": "InlineKeyboardMarkup"}
_PLACE = {"chat_id": "Integer", "message_thread_id": "Integer"}
_MESSAGE = {"chat_id": "Integer", "message_id": "Integer"}
_SEND = _PLACE | {"reply_parameters": "ReplyParameters", "disable_notification": "Boolean"}
METHODS = {
    "getMe": {},
    "getUpdates": {"offset": "Integer", "limit": "Integer", "timeout": "Integer", "allowed_updates": "Array of String"},
    "setWebhook": {
        "url": "String",
        "max_connections": "Integer",
        "allowed_updates": "Array of String",
        "drop_pending_updates": "Boolean",
        "secret_token": "String",
    },
    "deleteWebhook": {"drop_pending_updates": "Boolean"},
    "getWebhookInfo": {},
    "getFile": {"file_id": "String"},
    "getChat": {"chat_id": "Integer"},
    "getChatMember": {"chat_id": "Integer", "user_id": "Integer"},
    "sendMessage": _SEND | _TEXT | _OPTIONS,
    "sendRichMessage": _SEND | {"rich_message": "InputRichMessage", "reply_markup": "InlineKeyboardMarkup"},
    "editMessageText": _MESSAGE | _TEXT | _OPTIONS | {"rich_message": "InputRichMessage"},
    "sendDocument": _SEND
    | {
        "document": "InputFile",
        "caption": "String",
        "parse_mode": "String",
        "disable_content_type_detection": "Boolean",
    },
    "sendMessageDraft": _PLACE | _TEXT | {"draft_id": "Integer"},
    "sendChatAction": _PLACE | {"action": "String"},
    "setMessageReaction": _MESSAGE | {"reaction": "Array of ReactionType"},
    "answerCallbackQuery": {"callback_query_id": "String", "text": "String"},
    "setMyCommands": {"commands": "Array of BotCommand"},
}
FAULTABLE = {
    "sendMessage": "post",
    "sendRichMessage": "post",
    "sendDocument": "upload",
    "editMessageText": "edit",
    "sendMessageDraft": "stream",
    "sendChatAction": "signal",
    "setMessageReaction": "signal",
    "answerCallbackQuery": "click",
}


class BotApi(Posting, Gestures, Emulator):
    """Besides the common kinds, a Fault's kind may be an HTTP status such as "502", from a server in front."""

    def __init__(self, *, privacy):
        super().__init__()
        self.token = f"{BOT['id']}:{secrets.token_urlsafe(26)}"
        self.privacy = privacy
        self.webhook = Webhook(self)
        self.rooms = {}
        self.files = {}
        self.unreachable = set()
        """The ids of files that the server cannot get from Telegram's storage just now."""
        self.updates = Updates()
        self.exchanges = []
        """(method, arguments, result) for each call that succeeded."""
        self.lacking = set()
        """The methods that this server is too old to have."""
        self.unrouted = set()
        """The methods for which a server in front answers with its own 404 page."""
        self._paths = {}

    def routes(self):
        return [web.route("*", "/bot{token}/{method}", self._call), web.get("/file/bot{token}/{path:.+}", self._file)]

    def store(self, content):
        self.files[file_id := secrets.token_urlsafe(40)] = content
        return {"file_id": file_id, "file_unique_id": file_id[:15], "file_size": len(content)}

    def document(self, name, content):
        return {"file_name": name, "mime_type": mimetypes.guess_type(name)[0] or "application/octet-stream"} | (
            self.store(content)
        )

    async def _call(self, request):
        method = next((name for name in METHODS if name.lower() == request.match_info["method"].lower()), None)
        try:
            if not re.fullmatch(r"\d+:\S+", request.match_info["token"]):
                raise Refusal(404, "Not Found")
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            if method in self.unrouted:
                raise web.HTTPNotFound
            if not method or method in self.lacking:
                raise Refusal(404, "Not Found", malformed=not method)
            arguments = await read_arguments(request, METHODS[method])
            fault = self.take_fault(FAULTABLE[method], str(arguments.get("chat_id"))) if method in FAULTABLE else None
            await self._before(request, fault, arguments)
            result = await self._perform(request, method, arguments)
            self.exchanges.append((method, arguments, result))
            await self._after(request, fault)
        except Refusal as refusal:
            if refusal.malformed:
                self.violations.append(f"{request.match_info['method']}: {refusal}")
            return web.json_response(refusal.body, status=refusal.status)
        except ConnectionError:
            return web.Response(status=499)  # Nobody is left to read it.
        return web.json_response({"ok": True, "result": result})

    async def _before(self, request, fault, arguments):
        match fault and fault.kind:
            case "rate_limit":
                raise too_many(fault.seconds)
            case "forbidden" if arguments.get("chat_id", 0) > 0:
                raise Refusal(403, "Forbidden: bot was blocked by the user")
            case "forbidden":
                raise Refusal(403, "Forbidden: bot was kicked from the supergroup chat")
            case "bad_markup":
                raise refused("can't parse entities: Unexpected end tag at byte offset 0")
            case "bad_link":
                raise refused("wrong message entity: wrong URL host")
            case "upload_flood":
                # What goes wrong while the server passes a file on comes back as a 400, with no parameters.
                raise refused(f"too Many Requests: retry after {fault.seconds}")
            case "upload_fault":
                raise refused("internal Server Error during file upload")
            case "slow":
                await asyncio.sleep(fault.seconds)
            case "login_page":
                raise web.HTTPOk(text="<html><body>Please sign in</body></html>", content_type="text/html")
            case "hang_before":
                await hang(request)
            case str(kind) if kind == "unavailable" or kind.isdigit():
                page = web.HTTPError(text=f"<html><body>Could not serve {request.path}</body></html>", reason="Error")
                page.set_status(503 if kind == "unavailable" else int(kind))
                raise page

    async def _after(self, request, fault):
        if fault and fault.kind == "drop" and is_open(request):
            request.transport.abort()
        if fault and fault.kind == "hang_after":
            await hang(request)

    async def _perform(self, request, method, arguments):
        match method:
            case "getMe":
                return BOT | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy}
            case "getUpdates":
                return await self._get_updates(request, **arguments)
            case "setWebhook" | "deleteWebhook":
                return self.webhook.set(**arguments)
            case _:
                return getattr(self, "_" + re.sub("[A-Z]", r"_\g<0>", method).lower())(**arguments)

    async def _get_updates(self, request, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook.url:
            raise Refusal(
                409,
                "Conflict: can't use getUpdates method while webhook is active; "
                "use deleteWebhook to delete the webhook first",
            )
        if allowed_updates is not None:
            self.updates.allowed = allowed_updates
        return await self.updates.get(request, offset, limit, timeout)

    def _get_webhook_info(self):
        return self.webhook.info()

    def _get_chat(self, chat_id=None):
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")
        details = {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": dict.fromkeys(gifts, False)}
        return self._room(chat_id).info | details

    def _get_chat_member(self, chat_id=None, user_id=0):
        status = "left" if user_id in self._room(chat_id).left else "member"
        return {"status": status, "user": BOT if user_id == BOT["id"] else person(user_id)}

    def _get_file(self, file_id=""):
        if file_id not in self.files:
            raise refused("invalid file_id")
        if file_id in self.unreachable:
            raise refused("wrong file_id or the file is temporarily unavailable")
        if len(self.files[file_id]) > MAX_DOWNLOAD_BYTES:
            raise refused("file is too big")
        self._paths[path := f"documents/file_{len(self._paths)}"] = content = self.files[file_id]
        return {"file_id": file_id, "file_unique_id": file_id[:15], "file_size": len(content), "file_path": path}

    async def _file(self, request):
        fault, content = self.take_fault("download"), self._paths.get(request.match_info["path"])
        try:
            if request.match_info["token"] != self.token or content is None or (fault and fault.kind == "forbidden"):
                raise Refusal(404, "Not Found")
            await self._before(request, fault, {})
            response = web.StreamResponse(
                headers={"Content-Length": str(len(content)), "Content-Type": "application/octet-stream"}
            )
            await response.prepare(request)
            await response.write(content[: len(content) // 2])
            await self._after(request, fault)
            await response.write(content[len(content) // 2 :])
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        except ConnectionError:
            return web.Response(status=499)
        return response

    def _room(self, chat_id, topic=0):
        if chat_id is None:
            raise malformed("chat_id is empty")
        if not (room := self.rooms.get(chat_id)):
            raise refused("chat not found")
        if BOT["id"] in room.left:
            raise Refusal(403, "Forbidden: bot was kicked from the supergroup chat")
        if room.migrated_to:
            raise refused("group chat was upgraded to a supergroup chat", migrate_to_chat_id=room.migrated_to)
        if topic and not (topic in room.topics and room.has(topic)):
            raise refused("message thread not found")
        return room

    def _pace(self, *rates):
        for index, rate in enumerate(rates):
            if wait := self.over_rate(*rate):
                for bucket, _, seconds in rates[:index]:
                    self._windows[bucket, seconds].pop()  # A refused call counts against nothing.
                raise too_many(wait)
