"""A thread's files: what is uploaded for it, what is in its folders, and links to what a chat could not take."""

import asyncio
import posixpath
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field

from bots.api.looking import record_look
from bots.api.shapes import Given, ThreadId
from bots.http import serving, uploads
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.gateway import downloads
from core.policy import secrets
from core.wording import counted, one_line
from core.workstation.links import DOWNLOAD
from sandbox.folders import UPLOADS, FolderError, ThreadFolders

routes, open_routes = Routes("files"), Routes("files", "open")
BYTES = "*/*"


class Files(BaseModel):
    files: list[uploads.FileField]


class Uploaded(BaseModel):
    filename: str = Field(description="It differs from the one given if that was taken, or could not be used.")
    size: int
    virtual_path: str = Field(description="Where the agent finds it.")
    artifact_url: str


class Receipt(BaseModel):
    success: bool
    files: list[Uploaded]
    message: str
    skipped_files: list[str]


class Listing(BaseModel):
    files: list[Uploaded]
    count: int


class Fetching(Given):
    download: bool = Field(False, description="Send it as an attachment. HTML and SVG always are.")


@routes.on("POST /api/threads/{thread_id}/uploads", form=Files)
async def upload(call: Call, thread_id: ThreadId) -> Receipt:
    """Add files, which go with the thread's next message. A thread that is not there yet is begun."""
    stored, skipped, reasons = dict[str, int](), [], []
    async with uploads.received(call) as form:
        await call.chats.begin(call.caller, thread_id, {})
        await call.chats.own(call.caller, thread_id)
        for file in form.files:
            try:
                path = await asyncio.to_thread(call.gateway.folders(thread_id).add_upload, file.name, file.path)
                stored[path] = file.path.stat().st_size
            except FolderError as error:
                skipped.append(file.name)
                reasons.append(str(error))
    async with call.database.write() as work:
        await work.web_threads.change_unsent(thread_id, add=list(stored))
    files = [_uploaded(thread_id, *each) for each in stored.items()]
    message = " ".join([f"Uploaded {counted(len(files), 'file')}.", *reasons])
    return Receipt(success=not skipped, files=files, message=message, skipped_files=skipped)


@routes.on("GET /api/threads/{thread_id}/uploads/list")
async def list_uploads(call: Call, thread_id: ThreadId) -> Listing:
    """What is in the thread's uploads folder."""
    found = await asyncio.to_thread((await _folders(call, thread_id)).listing, UPLOADS)
    return Listing(files=[_uploaded(thread_id, *each) for each in found], count=len(found))


@routes.on("DELETE /api/threads/{thread_id}/uploads/{filename:.+}")
async def delete_upload(call: Call, thread_id: ThreadId, filename: str) -> Listing:
    """Remove an upload, and list those that are left."""
    await call.chats.own(call.caller, thread_id)
    path = f"{UPLOADS}/{filename}"
    if path not in dict(await asyncio.to_thread((folders := call.gateway.folders(thread_id)).listing, UPLOADS)):
        raise Refused(404, f"This thread has no upload named “{one_line(filename)}”.")
    async with call.database.write() as work:
        await work.web_threads.change_unsent(thread_id, drop=[path])
    await asyncio.to_thread(folders.discard, path)
    return await list_uploads(call, thread_id)


@routes.on("GET /api/threads/{thread_id}/artifacts/{path:.+}", produces=BYTES)
async def artifact(call: Call, thread_id: ThreadId, path: str, query: Fetching) -> web.StreamResponse:
    """A file of the thread as it is now, by its path in the sandbox: mnt/user-data/outputs/NAME."""
    try:
        file = await asyncio.to_thread((await _folders(call, thread_id)).open, f"/{path.lstrip('/')}")
    except FolderError as error:
        raise Refused(404, one_line(str(error), 300)) from None
    with file:
        if await asyncio.to_thread(secrets.are_in_open, file):
            raise Refused(403, serving.HOLDS_A_SECRET)
        return await serving.opened(call.request, file, posixpath.basename(path), download=query.download)


@open_routes.on(f"GET {DOWNLOAD}{{sealed}}", produces=BYTES)
async def download(call: Call, sealed: str) -> web.StreamResponse:
    """A file that was too large for its chat. The signature in the link does in place of the token."""
    async with call.database.read() as work:
        if not (link := await downloads.find(work, sealed)):
            raise Refused(403, "This link is not valid, or was not copied whole.")
        if work.now >= link.expires_at:
            raise Refused(410, "This link has expired. To get a new one, write “!files” and the name in its thread.")
        if not (row := await work.exchange.post(link.row_id)):
            raise Refused(410, serving.GONE)
    return serving.stored(call.gateway.blobs.path(row.payload["digest"]), row.payload["name"], download=True)


async def _folders(call: Call, thread_id: str) -> ThreadFolders:
    async with call.database.read() as work:
        if not await work.retention.has_thread(thread_id):
            raise Refused(404, f"There is no thread {thread_id}.")
    await record_look(call, thread_id)
    return call.gateway.folders(thread_id)


def _uploaded(thread_id: str, path: str, size: int) -> Uploaded:
    url = f"/api/threads/{thread_id}/artifacts{quote(path)}"
    return Uploaded(filename=path.removeprefix(f"{UPLOADS}/"), size=size, virtual_path=path, artifact_url=url)
