"""Reading an HTTP body within a limit, where an SDK would read all of it."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing

import httpx2


class TooLarge(Exception):
    pass


async def within(limit: int, raw: AsyncIterable[bytes], encoding: str) -> AsyncGenerator[bytes, None]:
    """The decompressed body. httpx2 decompresses in small steps, so a bomb is noticed before it fills the memory."""
    response = httpx2.Response(200, headers={"content-encoding": encoding}, content=aiter(raw))
    async with aclosing(response.aiter_bytes()) as pieces:
        async for piece in pieces:
            if (limit := limit - len(piece)) < 0:
                raise TooLarge
            yield piece
