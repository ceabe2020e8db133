"""Uploads in three steps, and the file host."""

import asyncio
import secrets
from urllib.parse import quote

from aiohttp import web

from tests.emulators.markup.slack import show
from tests.emulators.slack.display import Look
from tests.emulators.slack.methods import Refusal, decoded
from tests.emulators.slack.workspace import File

MOST_BYTES = 2**30
LOGIN_PAGE = "<!DOCTYPE html><html><head><title>Slack</title></head><body>Sign in to your workspace</body></html>"


class FileMethods:
    def __init__(self, slack):
        self._slack = slack
        self.stored = {}
        self.share_seconds = 0.05
        """How long after an upload is completed it appears in the channel."""
        self.redirect_to = None
        """An address to which the file host sends the next download."""

    def add(self, name, size, **state):
        file = File(f"F{secrets.token_hex(5).upper()}", name, size, self._slack.url, **state)
        self.stored[file.id] = file
        return file

    def begin(self, args):
        if not args["length"].isdecimal():
            raise Refusal("invalid_arguments")
        if not (length := int(args["length"])):
            raise Refusal("missing_argument")
        if length > MOST_BYTES:
            raise Refusal("file_upload_size_restricted")
        file = self.add(args["filename"], length)
        return {"file_id": file.id, "upload_url": f"{self._slack.url}/upload/v1/{file.id}"}

    async def receive(self, request):
        file = self.stored.get(request.match_info["id"])
        if file is None or file.complete:
            raise web.HTTPNotFound
        try:
            content = await request.read()
        except ConnectionError:
            raise web.HTTPBadRequest from None
        if len(content) != file.size:
            self._slack.violations.append(f"{len(content)} bytes were uploaded for a length of {file.size}")
            raise web.HTTPBadRequest
        file.content = content
        return web.Response(text=f"OK - {file.size}")

    def complete(self, args):
        chat = self._slack.chat
        files = [self.stored.get(item.get("id")) for item in decoded(args["files"], "invalid_arguments")]
        if not all(file and file.content is not None and not file.complete for file in files):
            raise Refusal("file_not_found")
        if "channel_id" in args or "channels" in args:
            person = args["channels"] if args.get("channels") in self._slack.users else None
            named = self._slack.direct_chat(person).channel if person else args.get("channel_id") or args["channels"]
            channel = chat.channel(named)
            if channel.archived:
                raise Refusal("posting_to_channel_denied")
            self._slack.unshown += 1
            self._slack.spawn(self._share(files, channel, chat.root(channel, args), args.get("initial_comment", "")))
        for file in files:
            file.complete = True
        return {"files": [{"id": file.id, "title": file.name} for file in files]}

    async def _share(self, files, channel, thread, comment):
        try:
            await asyncio.sleep(self.share_seconds)
            await self._slack.post_as_bot(channel, Look(comment, show(comment)), thread=thread, files=files)
        finally:
            self._slack.unshown -= 1

    def info(self, args):
        file = self.stored.get(args["file"])
        if file is None or not file.complete:
            raise Refusal("file_not_found")
        if file.deleted:
            raise Refusal("file_deleted")
        return {"file": file.json() | {"shares": file.shares}}

    async def serve(self, request):
        slack = self._slack
        fault = slack.take_fault("download")
        match fault and fault.kind:
            case "forbidden":
                raise web.HTTPForbidden
            case "unavailable":
                raise web.HTTPServiceUnavailable
            case "rate_limit":
                raise web.HTTPTooManyRequests(headers={"Retry-After": str(round(fault.seconds))})
            case "hang_before" | "hang_after":
                await asyncio.Future()
            case "login_page":
                return web.Response(text=LOGIN_PAGE, content_type="text/html")
            case "slow":
                await asyncio.sleep(fault.seconds)
                fault = None
        if target := self.redirect_to:
            self.redirect_to = None
            raise web.HTTPFound(target)
        if request.headers.get("Authorization") != f"Bearer {slack.bot_token}" or "files:read" not in slack.scopes:
            return web.Response(text=LOGIN_PAGE, content_type="text/html")
        file = self.stored.get(request.match_info["id"])
        if file is None or file.deleted:
            raise web.HTTPNotFound
        response = web.StreamResponse(headers={"Content-Type": file.mimetype, "Content-Length": str(file.size)})
        if request.match_info["path"].startswith("download/"):
            response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(file.name)}"
        try:
            await response.prepare(request)
            await response.write(file.content[: file.size // 2] if fault else file.content)
        except ConnectionError:
            return response
        if fault:
            request.transport.close()
        return response
