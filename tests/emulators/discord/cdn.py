"""Discord's file host."""

import asyncio
import mimetypes

from aiohttp import web

from tests.emulators.discord.channels import chat_of
from tests.emulators.discord.http import Refusal, after, before

PATH = "/{folder:(ephemeral-)?attachments}/{channel}/{id}/{name}"


async def download(emulator, request):
    world, id, expires = emulator.world, request.match_info["id"], request.query.get("ex", "0")
    if "Authorization" in request.headers:
        emulator.violations.append("The token was sent to the file host")
    channel = world.channels.get(request.match_info["channel"])
    try:
        await before(fault := emulator.take_fault("download", channel and chat_of(channel).channel))
    except Refusal as refusal:
        return web.Response(status=refusal.status, headers=refusal.headers)
    match fault and fault.kind:
        case "login_page":
            return web.Response(text="<!DOCTYPE html><title>Sign in</title><form></form>", content_type="text/html")
        case "slow":
            await asyncio.sleep(fault.seconds)
    is_signed = request.query.get("hm") == world.signature(id, expires)
    if not is_signed or int(expires, 16) < world.now() or id not in world.uploads:
        return web.Response(status=404, text="This content is no longer available.")
    await after(request, fault)
    upload = world.uploads[id]
    return web.Response(body=upload.content, content_type=mimetypes.guess_type(upload.name)[0])
