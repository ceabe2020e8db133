"""A limit on what a model's server may answer. LiteLLM has none, and decompresses without one."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import wraps

import httpx
import httpx2
from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport

from core import bodies

REPLY_BYTES = 64 * 2**20
"""A stream takes some 300 bytes for each token, so this is room for 200,000."""


class _Bounded(httpx.AsyncByteStream):
    def __init__(self, raw: httpx.AsyncByteStream, encoding: str) -> None:
        self._raw, self._encoding = raw, encoding

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async with aclosing(bodies.within(REPLY_BYTES, self._raw, self._encoding)) as pieces:
                async for piece in pieces:
                    yield piece
        except bodies.TooLarge as error:
            raise httpx.ReadError("The reply is too large") from error
        except httpx2.DecodingError as error:
            raise httpx.DecodingError(str(error)) from None

    async def aclose(self) -> None:
        await self._raw.aclose()


def was_too_large(error: BaseException | None) -> bool:
    """The SDKs wrap it several times over, as a fault of the connection."""
    seen = set()
    while error and id(error) not in seen and not isinstance(error, bodies.TooLarge):
        seen.add(id(error))
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__
    return isinstance(error, bodies.TooLarge)


def bound_replies() -> None:
    """LiteLLM makes its own client for each provider. This transport is all that they share."""
    send = LiteLLMAiohttpTransport.handle_async_request

    @wraps(send)
    async def bounded(self: LiteLLMAiohttpTransport, request: httpx.Request) -> httpx.Response:
        response = await send(self, request)
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Bounded(response.stream, response.headers.pop("content-encoding", ""))
        return response

    LiteLLMAiohttpTransport.handle_async_request = bounded  # type: ignore[method-assign]
