"""What every platform emulator shares: a loopback server, faults, rates, and one way to act as a person."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web


async def until(condition, timeout=30, what=None):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Timed out waiting for {what() if what else condition}")
        await asyncio.sleep(0.02)
    return value


class Server(ABC):
    """An aiohttp application on a free loopback port."""

    middlewares = ()

    @abstractmethod
    def routes(self):
        """The list of aiohttp routes."""

    async def __aenter__(self):
        app = web.Application(client_max_size=128 * 2**20, middlewares=self.middlewares)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exc):
        await self._runner.cleanup()


@dataclass(frozen=True)
class Chat:
    """A place where a person expects the answer: a thread, a topic, a reply chain or a direct conversation."""

    channel: str
    thread: str = ""


@dataclass
class Post:
    """One message of the bot's, as a person sees it now."""

    id: str
    chat: Chat
    text: str = ""
    """Visible text: markup interpreted, escapes undone. For a file, its caption."""
    files: dict[str, bytes] = field(default_factory=dict)
    earlier: list[str] = field(default_factory=list)
    """The visible text before each edit."""
    pings: list[str] = field(default_factory=list)
    """Whom the platform would have notified because of the text."""
    previews: list[str] = field(default_factory=list)
    """The addresses that the platform might have fetched, in any state of the message, for a preview or an image."""
    buttons: list[str] = field(default_factory=list)
    """Their labels."""
    tables: list[list[list[str]]] = field(default_factory=list)
    """The rows of each native table. Their cells are in `text` as well."""
    private: bool = False
    """Only the person who gave the command sees it."""
    streaming: bool = False


@dataclass
class Sign:
    """A sign of life: a reaction, typing or a status."""

    chat: Chat
    kind: str
    lasting: bool = False
    """It shows now, and would not fade within seconds."""


@dataclass
class Fault:
    """Something that goes wrong with the next `times` calls of one kind.

    `call` is "post" (a text message), "upload" (the call that makes a file appear), "edit", "download",
    "history", "stream" or "signal".
    `kind` is one of:
      "rate_limit"   the platform's 429, asking for `seconds`
      "unavailable"  the platform's 503; nothing is stored
      "forbidden"    the platform's permanent refusal for that channel or file
      "bad_markup"   the platform's refusal of the formatting
      "drop"         the call takes effect, then the connection closes without a reply
      "hang_before"  the call never takes effect, and is never answered
      "hang_after"   the call takes effect, and is never answered
      "login_page"   for a download, a web page with status 200
      "slow"         for a download, the file after `seconds`
    """

    call: str
    kind: str
    times: int = 1
    seconds: float = 1
    channel: str | None = None
    hits: int = 0


class Emulator(Server):
    platform: str
    user: str
    """The person whom `env` allows, and who acts by default."""
    colleague: str
    """A second person whom `env` allows."""
    stranger: str
    other_bot: str

    def __init__(self):
        self.posts = []
        """What can be seen now. A post that the bot deletes leaves this list."""
        self.unshown = 0
        """How many uploads have been accepted, and are not yet among the posts."""
        self.signs = []
        self.streamed = []
        """A Post for each state that a stream or a draft has shown."""
        self.violations = []
        """Calls that the real platform would refuse as malformed. Injected faults and 429s are not among them."""
        self.rate_limited = []
        """The bucket of each call that was refused for passing a documented rate."""
        self.calls = []
        """(time.monotonic(), call, channel) for each call that a Fault could name."""
        self.public_url = None
        """Where Hartline takes webhooks, once `deliver_by_http` has named it."""
        self.answers = []
        """The status that each request to a webhook got, or None if it got no answer in time."""
        self.client = None
        self._tasks = set()
        self._faults = []
        self._windows = defaultdict(deque)

    async def __aenter__(self):
        self.client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True, limit=0))
        return await super().__aenter__()

    async def __aexit__(self, *exc):
        await super().__aexit__(*exc)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.client.close()

    def spawn(self, coroutine):
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)

    def deliver_by_http(self, public_url):
        """Use the webhook of the Hartline at that address, or with None, stop. `env` follows. Discord has none."""
        self.public_url = public_url

    async def call_webhook(self, url, body, headers, seconds):
        """Whether it was answered with success, and in time."""
        try:
            async with asyncio.timeout(seconds), self.client.post(url, data=body, headers=headers) as response:
                status = response.status
        except (aiohttp.ClientError, TimeoutError):
            status = None
        self.answers.append(status)
        return status is not None and 200 <= status < 300

    @property
    @abstractmethod
    def env(self):
        """The variables that point Hartline here, with its tokens and an allow-list of `user` and `colleague`."""

    @property
    @abstractmethod
    def connections(self):
        """How many sockets or long polls are listening now."""

    @abstractmethod
    async def mention(self, text, *, files=None, user=None, channel=None):
        """Mention the bot at the top level of a group channel, and return the Chat where its answer belongs.

        `files` maps names to bytes. `channel` is an earlier Chat's `channel`; by default, each call uses another
        of at least 30 channels that the bot has been a member of from the start. It works while nobody is connected.
        """

    @abstractmethod
    async def direct(self, text, *, files=None, user=None):
        """Write to the bot privately, and return the Chat."""

    @abstractmethod
    async def follow_up(self, chat, text, *, files=None, user=None, mention=False):
        """Go on in that Chat as people do on this platform: without a mention, unless one is asked for."""

    @abstractmethod
    async def discussion(self, text, *, files=None, user=None):
        """Start a thread or a topic without the bot, in a channel that it can read, and return its Chat."""

    @abstractmethod
    async def alert(self, title, detail):
        """As `discussion`, by `other_bot`, with the words where this platform's alert bots put them."""

    @abstractmethod
    async def quote(self, quoted, text):
        """The colleague says `quoted` in a channel. The user quotes or replies to it, and mentions the bot."""

    @abstractmethod
    async def forward(self, text, *, files=None):
        """The user forwards a message of the colleague's to the bot, privately. Returns the Chat."""

    @abstractmethod
    async def photo(self, content, caption=""):
        """Send a JPEG privately, as a photo. Returns the Chat."""

    @abstractmethod
    async def voice(self, content):
        """Record a voice note privately. Returns the Chat."""

    @abstractmethod
    async def edit_last(self, text):
        """Edit the newest person's message, keeping its mention of the bot if it had one."""

    async def delete_last(self):
        """Delete the newest person's message, where the platform reports that."""
        raise NotImplementedError

    @abstractmethod
    async def command(self, chat, name, argument="", *, user=None):
        """Give a native command, as near to that Chat as the platform allows. Returns the Chat of the reply."""

    @abstractmethod
    async def click(self, post, label, *, user=None):
        """Click a button that the post has or once had. Returns what that person alone is then shown."""

    @abstractmethod
    def tag(self, user):
        """What mentions that person, inside the text given to any method here."""

    @abstractmethod
    def name_of(self, user):
        """The name that the agent should see."""

    @abstractmethod
    async def go_silent(self):
        """Leave every live connection open, but let nothing more through it. New ones work."""

    @abstractmethod
    async def chatter(self, text, *, user=None):
        """Say something that addresses nobody, in a channel that the bot can read."""

    @abstractmethod
    async def redeliver(self):
        """Deliver the newest person's message again, in a way that the platform documents."""

    @abstractmethod
    async def disconnect(self):
        """Break every live connection, so that what is sent next must be caught up on."""

    @abstractmethod
    def delete(self, post):
        """Delete one of the bot's messages, as a moderator would."""

    @abstractmethod
    async def answer_post(self, post, text, *, user=None):
        """Answer a post that the bot made unasked, as people do on this platform, without a mention."""

    @abstractmethod
    def direct_chat(self, user=None):
        """The Chat of that person and the bot alone."""

    @abstractmethod
    def spare_channel(self):
        """The id of a group channel that everyone is in, and the words by which a person would name it."""

    @abstractmethod
    def remove_person(self, channel, user):
        """Take someone out of a group channel."""

    @abstractmethod
    def remove_bot(self, channel):
        """Take the bot out of a group channel."""

    def posts_under(self, post):
        """The bot's posts in the thread or reply chain that this post of its own begins."""
        return self.posts_in(Chat(post.chat.channel, post.id))

    def posts_in(self, chat):
        return [post for post in self.posts if post.chat == chat]

    def inject(self, call, kind, **options):
        self._faults.append(fault := Fault(call, kind, **options))
        return fault

    def take_fault(self, call, channel=None):
        """Record a call, and return the fault that it meets, if any."""
        self.calls.append((time.monotonic(), call, channel))
        for fault in self._faults:
            if fault.call == call and fault.hits < fault.times and fault.channel in (None, channel):
                fault.hits += 1
                return fault
        return None

    def over_rate(self, bucket, calls, seconds):
        """Count a call against a rate. Returns the seconds to wait if it is one too many, else 0."""
        now, window = time.monotonic(), self._windows[bucket, seconds]
        while window and window[0] <= now - seconds:
            window.popleft()
        if len(window) >= calls:
            self.rate_limited.append(bucket)
            return window[0] + seconds - now
        window.append(now)
        return 0
