"""Slash commands and clicks. Their responses only report the commit: answers go out like any other."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress

import aiohttp
import discord
import structlog
from discord import app_commands

from adapters.background import Background
from adapters.discord.attachments import describe
from adapters.discord.incoming import Channel, Reception, places_of, sender_of
from adapters.discord.intake import Intake
from adapters.discord.render import escape, messages
from adapters.discord.replies import NOTED, Replies, Response
from core.adapter import COMMANDS, Inbox, Receipt
from core.markdown import literal
from core.messages import Click, Text
from core.policy.secrets import scrubbed

log = structlog.get_logger()

QUOTED = 700
"""Characters of a goal to show. Escaped, they still fit in one message."""
ON_IT = Response("On it. The answer will appear in this channel, in a thread if I can open one.")
NOT_ALLOWED = Response("You are not on this bot's allow-list, or are writing too fast.", final=False)
NOT_SAVED = Response("I could not save your request. Please try again.")
CANNOT_POST = Response("I cannot post here. Ask an admin to let me view this channel and send messages in it.")


class Commands:
    def __init__(
        self, client: discord.Client, inbox: Inbox, intake: Intake, reception: Reception, replies: Replies
    ) -> None:
        self._inbox, self._intake, self._reception, self._replies = inbox, intake, reception, replies
        self._in_order = asyncio.Lock()
        self._responding = Background()
        self._tree = app_commands.CommandTree(
            client,
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )

        @self._tree.command(description="Give the agent a goal")
        @app_commands.describe(goal="What you want done", file="A file to work on")
        async def ask(command: discord.Interaction, goal: str, file: discord.Attachment | None = None) -> None:
            self._command(command, self._ask(command, goal, file))

        @app_commands.describe(name="Leave it out for a list")
        async def named(command: discord.Interaction, name: str = "") -> None:
            self._command(command, self._control(command, name))

        @app_commands.describe(words="What the skill should be about")
        async def search(command: discord.Interaction, words: str = "") -> None:
            self._command(command, self._control(command, words))

        @app_commands.describe(words="What to do and when. Leave it out for help", file="A file that it needs")
        async def schedule(
            command: discord.Interaction, words: str = "", file: discord.Attachment | None = None
        ) -> None:
            # Plain words are a request, which needs a thread.
            self._command(command, self._ask(command, f"/schedule {words}".strip(), file))

        @app_commands.describe(words="For usage: today or all. For access: accept CODE, and more")
        async def worded(command: discord.Interaction, words: str = "") -> None:
            self._command(command, self._control(command, words))

        @app_commands.describe(words="A fact's number, or some of its words")
        async def remembered(command: discord.Interaction, words: str = "") -> None:
            self._command(command, self._control(command, words))

        @app_commands.describe(port="The port of a server in the sandbox. Leave it out for the editor")
        async def ported(command: discord.Interaction, port: str = "") -> None:
            self._command(command, self._control(command, port))

        @app_commands.describe(runbook="Its name, then parameter=value for each. Leave it out for a list")
        async def run(command: discord.Interaction, runbook: str = "") -> None:
            self._command(command, self._control(command, runbook))

        async def bare(command: discord.Interaction) -> None:
            self._command(command, self._control(command, ""))

        with_arguments: dict[str, Callable[..., Coroutine[None, None, None]]]
        with_arguments = {
            "files": named,
            "model": named,
            "memory": remembered,
            "forget": remembered,
            "code": ported,
            "skills": search,
            "schedule": schedule,
            "run": run,
            "usage": worded,
            "access": worded,
        }
        for name, description in COMMANDS.items():
            self._tree.command(name=name, description=description)(with_arguments.get(name, bare))

    async def register(self) -> None:
        try:
            await self._tree.sync()
        except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
            why = str(error) if isinstance(error, discord.DiscordException) else type(error).__name__
            log.warning("Could not register the slash commands. Messages still work; restart to retry", why=why)

    def click(self, click: discord.Interaction) -> None:
        self._responding.start(self._replies.respond(click, _or_apology(self._click(click))))

    async def close(self) -> None:
        await self._responding.aclose()

    def _command(self, command: discord.Interaction, commit: Awaitable[Response | None]) -> None:
        async def in_its_turn() -> Response | None:
            async with self._in_order:
                # Messages that came first go first, unless they are slow.
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await self._intake.events.join()
                return await commit

        deadline = asyncio.get_running_loop().time() + 0.5
        # At the top of a channel a reply concerns one person's thread, which may be a private one.
        private = isinstance(command.channel, discord.abc.GuildChannel)
        self._responding.start(self._replies.respond(command, _or_apology(in_its_turn()), private=private))

    async def _ask(self, command: discord.Interaction, goal: str, file: discord.Attachment | None) -> Response | None:
        if not _can_post(command):
            return CANNOT_POST
        channel = _channel(command)
        request = _request(command.user.display_name, await self._reception.readable(goal, command.guild), file)
        receipt = await self._reception.accept_ask(command, channel, goal, file, request)
        if _is_refusal(receipt):
            return NOT_ALLOWED
        if receipt is Receipt.OBEYED:
            return None
        # In a channel the request is shown when its thread opens, which does not depend on this process living on.
        return ON_IT if isinstance(channel, discord.abc.GuildChannel) else Response(request.body, private=False)

    async def _control(self, command: discord.Interaction, argument: str) -> Response | None:
        assert command.command
        text = f"/{command.command.name} {argument}".strip()
        receipt = await self._reception.accept_command(command, _channel(command), text)
        return NOT_ALLOWED if _is_refusal(receipt) else None

    async def _click(self, click: discord.Interaction) -> Response:
        action = str(dict(click.data or {})["custom_id"])
        line = await self._inbox.click(Click(action, sender_of(click.user), places_of(_channel(click)), str(click.id)))
        return Response(escape(line[:QUOTED]) or NOTED)


async def _or_apology(commit: Awaitable[Response | None]) -> Response | None:
    try:
        return await commit
    except Exception:
        log.exception("Could not commit a Discord command or click")
        return NOT_SAVED


def _channel(interaction: discord.Interaction) -> Channel:
    assert interaction.channel, "Discord names the channel of every command and click"
    return interaction.channel


def _is_refusal(receipt: Receipt) -> bool:
    return receipt in (Receipt.REFUSED, Receipt.IGNORED)


def _can_post(command: discord.Interaction) -> bool:
    """People can use a command even in a channel that the bot is shut out of."""
    may = command.app_permissions
    may_send = may.send_messages_in_threads if isinstance(command.channel, discord.Thread) else may.send_messages
    return command.guild_id is None or (may.view_channel and may_send)


def _request(name: str, goal: str, file: discord.Attachment | None) -> Text:
    quoted = " ".join(scrubbed(goal).split())
    quoted = quoted if len(quoted) <= QUOTED else quoted[:QUOTED] + "…"
    attached = f" (with {describe(file).name})" if file else ""
    return messages(literal(f"{name} asked: {quoted}{attached}"))[0]
