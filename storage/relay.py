"""Redis, which carries quick words between replicas and counts their calls. Nothing in it has to be kept."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import structlog

if TYPE_CHECKING:
    from redis.asyncio import Redis
    from redis.asyncio.client import PubSub

log = structlog.get_logger()

ANSWER_SECONDS = 2.0
TAKE_SECONDS = 0.5
"""A delivery waits for this one."""
RETRY_SECONDS = 1.0
PING_SECONDS = 1.0
GATHER_SECONDS = 0.01

Allowance = tuple[str, int, float]
"""A bucket, and the calls that it allows in so many seconds."""

# KEYS are the channel's pause and the buckets. A call's score is the latest that it can have arrived.
_TAKE = """
local now, latest = tonumber(ARGV[2]), tonumber(ARGV[3])
local free = tonumber(redis.call('ZSCORE', KEYS[1], 'until') or 0)
for i = 2, #KEYS do
  local calls, seconds = tonumber(ARGV[2 * i]), tonumber(ARGV[2 * i + 1])
  redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now - seconds)
  local blocking = redis.call('ZRANGE', KEYS[i], -calls, -calls, 'WITHSCORES')[2]
  if blocking then free = math.max(free, math.min(tonumber(blocking), now) + seconds) end
end
if free > now then return tostring(free - now) end
for i = 2, #KEYS do
  redis.call('ZADD', KEYS[i], ARGV[3], ARGV[1])
  redis.call('EXPIRE', KEYS[i], math.ceil(latest - now + ARGV[2 * i + 1]))
end
return '0'
"""


class RelayUnavailable(Exception):
    pass


class Relay:
    """While it is not up, whatever it is given is dropped and every call is allowed."""

    def __init__(self, url: str, installation: str) -> None:
        self.is_up = False
        self._redis = _client(url)
        self._prefix = f"hartline:{installation}"
        self._owner = secrets.token_hex(8)
        self._words: set[str] = set()
        self._commands: list[tuple[str | float, ...]] = []
        self._has_news = asyncio.Event()
        self._is_reported = False

    def tell(self, word: str) -> None:
        """To every other process."""
        if self.is_up:
            self._words.add(word)
            self._has_news.set()

    async def take(self, call: str, channel: str, allowances: Sequence[Allowance], now: float, latest: float) -> float:
        """Count the call if there is room in every bucket, or else return the seconds until there may be."""
        if not self.is_up:
            return 0
        keys = [self._key("pause", channel), *(self._key("rate", bucket) for bucket, *_ in allowances)]
        limits = [number for _, *numbers in allowances for number in numbers]
        try:
            async with _answering(TAKE_SECONDS):
                return float(await self._redis.eval(_TAKE, len(keys), *keys, call, now, latest, *limits))
        except RelayUnavailable as error:
            self._lose(error)
            return 0

    def arrived(self, call: str, buckets: Iterable[str], moment: float) -> None:
        self._queue(("ZADD", self._key("rate", bucket), "XX", moment, call) for bucket in buckets)

    def pause(self, channel: str, now: float, seconds: float) -> None:
        key, lasts = self._key("pause", channel), int(seconds) + 1
        self._queue(
            [("ZADD", key, "GT", now + seconds, "until"), *(("EXPIRE", key, lasts, how) for how in ("NX", "GT"))]
        )

    async def keep(self, hear: Callable[[str], None]) -> None:
        """Pass on the others' words and send ours, until it is cancelled."""
        while True:
            try:
                await self._converse(hear)
            except RelayUnavailable as error:
                self._lose(error)
            await asyncio.sleep(RETRY_SECONDS)

    async def close(self) -> None:
        """The last words are those that hand work over."""
        with suppress(RelayUnavailable):
            if self.is_up:
                await self._send(TAKE_SECONDS)
        await self._redis.aclose()

    async def _converse(self, hear: Callable[[str], None]) -> None:
        async with self._redis.pubsub() as subscription:
            async with _answering():
                await subscription.subscribe(self._prefix)
            # A TaskGroup would drop a cancellation that comes together with a failure, and the server would not stop.
            tasks = [asyncio.create_task(job) for job in (self._listen(subscription, hear), self._speak())]
            try:
                failed, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
            failed.pop().result()

    async def _listen(self, subscription: "PubSub", hear: Callable[[str], None]) -> None:
        while True:
            async with _answering(PING_SECONDS + ANSWER_SECONDS):
                if not (message := await subscription.get_message(timeout=PING_SECONDS)):
                    await subscription.ping()
                    message = await subscription.get_message(timeout=None)
            if not self.is_up:
                log.info("Redis is connected")
                self.is_up, self._is_reported = True, False
            if message and message["type"] == "message":
                owner, *words = message["data"].split()
                for word in words if owner != self._owner else ():
                    hear(word)

    async def _speak(self) -> None:
        while True:
            await self._has_news.wait()
            await self._send(ANSWER_SECONDS)
            await asyncio.sleep(GATHER_SECONDS)

    async def _send(self, seconds: float) -> None:
        self._has_news.clear()
        words, commands, self._words, self._commands = self._words, self._commands, set(), []
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        if words:
            pipeline.publish(self._prefix, " ".join([self._owner, *words]))
        async with _answering(seconds):
            await pipeline.execute()

    def _queue(self, commands: Iterable[tuple[str | float, ...]]) -> None:
        if self.is_up:
            self._commands += commands
            self._has_news.set()

    def _key(self, kind: str, name: str) -> str:
        return f"{self._prefix}:{kind}:{name}"

    def _lose(self, error: Exception) -> None:
        if not self._is_reported:
            log.warning("Redis is unavailable; work goes on more slowly until it is back", error=str(error))
        self.is_up, self._is_reported = False, True


def check_url(url: str) -> None:
    """Raises ValueError, whose message has nothing of the URL."""
    try:
        pool = _client(url).connection_pool
        pool.connection_class(**pool.connection_kwargs)
    except (ValueError, TypeError):
        raise ValueError(
            "it must look like redis://:PASSWORD@HOST:6379/0, or begin with rediss:// or unix://"
        ) from None


async def version_at(url: str) -> str:
    """Raises RelayUnavailable if Hartline could not work with it."""
    async with _client(url) as redis, _answering():
        await redis.publish("hartline:check", "")
        await redis.eval("return redis.call('EXPIRE', KEYS[1], 1, 'GT')", 1, "hartline:check")
        return str((await redis.info("server"))["redis_version"])


def _client(url: str) -> "Redis":
    from redis.asyncio import Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

    # One more try is for a connection that has outlived its server.
    return Redis.from_url(url, decode_responses=True, socket_timeout=None, retry=Retry(NoBackoff(), 1))


@asynccontextmanager
async def _answering(seconds: float = ANSWER_SECONDS) -> AsyncIterator[None]:
    from redis import RedisError

    try:
        async with asyncio.timeout(seconds):
            yield
    except (RedisError, OSError) as error:
        raise RelayUnavailable(str(error) or "it does not answer") from error
