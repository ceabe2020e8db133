"""Fetching people's files, with a token that must reach only Slack."""

from collections.abc import AsyncIterator
from functools import partial
from http import HTTPStatus

import aiohttp
from yarl import URL

from adapters.slack.api import Api, once
from adapters.slack.errors import attempting, failure
from adapters.slack.payloads import SharedFile
from core.adapter import GiveUp

FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "slack-files.com", "files.slack-gov.com")
TIMEOUT = aiohttp.ClientTimeout(total=900, connect=10, sock_read=60)
CHUNK_BYTES = 2**16
MOST_REDIRECTS = 5
NO_ACCESS = "Check that the app has the files:read scope, and reinstall it if you add that."


async def download(api: Api, file: SharedFile) -> AsyncIterator[bytes]:
    if not (file.url_private_download or file.url_private):
        info = await once("the download", partial(api.client.files_info, file=file.id))
        file = SharedFile.model_validate(info["file"])
    url = URL(file.url_private_download or file.url_private or "")
    if not api.owns(url, FILE_HOSTS):
        raise GiveUp("This file is not stored in Slack, so I cannot fetch it. Upload the file itself.")
    with attempting("the download"):
        async with await _follow(api, url) as response:
            # Without access, Slack serves its sign-in page with status 200. Real HTML has the size that Slack gave.
            suspect, size = response.content_type == "text/html" and response.content_disposition is None, 0
            async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                size += len(chunk)
                yield chunk
    if suspect and size != file.size:
        raise GiveUp(f"Slack sent its login page in place of the file. {NO_ACCESS}")


async def _follow(api: Api, url: URL) -> aiohttp.ClientResponse:
    headers = {"Authorization": f"Bearer {api.client.token}"}
    for _ in range(MOST_REDIRECTS):
        response = await api.http.get(
            url, headers=headers, allow_redirects=False, proxy=api.client.proxy, timeout=TIMEOUT
        )
        if response.status == HTTPStatus.OK:
            return response
        response.close()
        if response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise GiveUp(f"Slack refused the download (HTTP {response.status}). {NO_ACCESS}")
        if "Location" not in response.headers:
            raise failure("the download", response.status, response.headers, {})
        url = url.join(URL(response.headers["Location"]))
        if not api.owns(url, FILE_HOSTS):
            raise GiveUp(f"Slack sent the download on to {url.host}, which is not one of its file hosts. {NO_ACCESS}")
    raise GiveUp("Slack redirected the download too many times.")
