"""python-telegram-bot's HTTP layer, on aiohttp, and the only code that sees the token.

Telegram wants the token in every URL. The SDK's own layer logs those URLs, repeats the token in errors, reads
downloads whole, and cannot tell a 503 from a 500. So the SDK gets a stand-in token and relative URLs.
"""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.request import getproxies

import aiohttp
from telegram import Bot
from telegram.error import BadRequest, EndPointNotFound, NetworkError
from telegram.request import BaseRequest, RequestData

from adapters.telegram.settings import Settings
from core.adapter import Misconfigured

CONNECT_SECONDS = 10
REPLY_SECONDS = 30
TRANSFER_SECONDS = 900  # 50 MB at 0.5 Mbit/s
CHUNK_BYTES = 2**16
JSON = "application/json"
OPTIONAL = ("/sendRichMessage", "/sendMessageDraft", "/setMessageReaction")


class NotSent(NetworkError):
    """The call surely had no effect, and may work later."""


class Transport(BaseRequest):
    def __init__(self, settings: Settings) -> None:
        self._root = str(settings.api_url).rstrip("/")
        self._token = settings.bot_token.get_secret_value()
        if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", self._token):
            raise Misconfigured(
                "TELEGRAM_BOT_TOKEN is not a bot token, which is digits, a colon and a secret. Copy it from @BotFather."
            )
        self._secret = self._token.partition(":")[2]
        self._session: aiohttp.ClientSession | None = None
        self.bot = Bot(
            "unused", base_url=lambda _: "", base_file_url=lambda _: "", request=self, get_updates_request=self
        )

    @property
    def read_timeout(self) -> float:
        return REPLY_SECONDS

    async def initialize(self) -> None:
        # No cap on connections: the gateway's pacing bounds them, and the poll must never queue behind uploads.
        connector = aiohttp.TCPConnector(limit=0)
        # Trusting the environment costs two trips to a thread for each call, even if it names no proxy.
        self._session = aiohttp.ClientSession(connector=connector, trust_env=bool(getproxies()))

    async def shutdown(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        data = request_data or RequestData()
        # Quoting would percent-encode file names, which Telegram wants as UTF-8.
        form = aiohttp.FormData(data.json_parameters, quote_fields=False)
        for field, (name, content, media_type) in data.multipart_data.items():
            form.add_field(field, content, filename=name, content_type=media_type)
        wait = read_timeout if isinstance(read_timeout, int | float) else REPLY_SECONDS
        timeout = aiohttp.ClientTimeout(
            connect=CONNECT_SECONDS,
            sock_read=wait,
            total=TRANSFER_SECONDS if data.contains_files else CONNECT_SECONDS + wait,
        )
        with self._connection() as session:
            async with session.request(
                method, f"{self._root}/bot{self._token}{url}", data=form, timeout=timeout, allow_redirects=False
            ) as response:
                status, body = response.status, await response.read()
        # These come from servers in front of the Bot API, as HTML that the SDK would log as a parsing fault.
        if status == HTTPStatus.SERVICE_UNAVAILABLE:
            raise NotSent("Telegram is unavailable (503)")
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise NetworkError(f"Telegram had a fault ({status})")
        if status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS) and response.content_type != JSON:
            raise NotSent(f"A server in front of Telegram refused the call ({status})")
        # The SDK takes this for a wrong token, which has a 401 once its shape is right. A proxy's page is taken at its
        # word only where the bot can do without the method.
        if status == HTTPStatus.NOT_FOUND and (response.content_type == JSON or url in OPTIONAL):
            raise EndPointNotFound(f"The Bot API server has no method {url.lstrip('/')}")
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise BadRequest("The file is too large")
        # An error page may quote the URL.
        return status, body.replace(self._secret.encode(), b"<secret>")

    async def stream(self, path: str, size: int | None) -> AsyncGenerator[bytes]:
        """Yield the file at a `file_path`. Whatever that holds, the request goes to the configured host."""
        timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=REPLY_SECONDS, total=TRANSFER_SECONDS)
        with self._connection() as session:
            async with session.get(
                f"{self._root}/file/bot{self._token}/{path.lstrip('/')}", timeout=timeout, allow_redirects=False
            ) as response:
                if response.status >= 500 or response.status == HTTPStatus.TOO_MANY_REQUESTS:
                    raise NotSent(f"Telegram is unavailable ({response.status})")
                if response.status != HTTPStatus.OK:
                    raise BadRequest(f"The file is not available ({response.status})")
                if response.content_type == "text/html" and (size is None or response.content_length != size):
                    raise BadRequest("A web page, such as a proxy's login page, came in place of the file")
                async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                    yield chunk

    @contextmanager
    def _connection(self) -> Iterator[aiohttp.ClientSession]:
        """Lend the session, and replace aiohttp's errors, which may hold the URL, with the SDK's."""
        if not self._session:
            raise NotSent("Telegram is not connected")
        try:
            yield self._session
        except (aiohttp.ClientError, TimeoutError) as error:
            unsent = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.ClientHttpProxyError
            reason = (str(error) or "Timed out").replace(self._secret, "<secret>")
            raise (NotSent if isinstance(error, unsent) else NetworkError)(reason) from None
