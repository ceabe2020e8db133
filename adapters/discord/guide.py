"""Getting Discord's token, and checking the bot. The gateway is left alone, since each day allows few connections."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import aiohttp
import discord
from discord.http import Route

from adapters.discord.connection import Connection
from adapters.discord.settings import Settings
from core.checkup import Bot, Checkup, Finding, Recall, Token

if TYPE_CHECKING:
    from discord.types.guild import Guild

TOKENS = (
    Token(
        "bot_token",
        "Bot token",
        (
            "Choose New Application in the Developer Portal:\nhttps://discord.com/developers/applications",
            "On its Bot page, switch on Message Content Intent, and save.",
            "On the same page, choose Reset Token, and copy the token.",
        ),
    ),
)
PERMISSIONS = {
    "view_channel": "View Channel",
    "send_messages": "Send Messages",
    "create_public_threads": "Create Public Threads",
    "send_messages_in_threads": "Send Messages in Threads",
    "attach_files": "Attach Files",
    "add_reactions": "Add Reactions",
    "read_message_history": "Read Message History",
}
MOST_SERVERS = 200


def invitation(application: int) -> str:
    wanted = discord.Permissions(**dict.fromkeys(PERMISSIONS, True))
    return discord.utils.oauth_url(application, permissions=wanted, scopes=("bot", "applications.commands"))


async def examine(settings: Settings, server: Recall | None) -> Checkup:
    # The SDK has no setting for this.
    Route.BASE = settings.api_url
    try:
        async with Connection(settings, message_content=False) as client:
            await client.login(settings.bot_token.get_secret_value())
            name, application, servers = (
                str(client.user),
                client.application,
                await client.http.get_guilds(MOST_SERVERS),
            )
    except discord.LoginFailure:
        remedy = "On the Developer Portal's Bot page, choose Reset Token, and set DISCORD_BOT_TOKEN to the new one."
        return Checkup([Finding("discord.bot_token", "failure", "Discord does not accept the token.", remedy)])
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        # Its own words may hold the proxy's password.
        cause = f"Discord could not be reached ({type(error).__name__})."
        remedy = "Check this machine's network and proxy, and DISCORD_API_URL if you set it."
        return Checkup([Finding("discord.bot_token", "failure", cause, remedy)])
    assert application
    signed = Finding("discord.bot_token", "ok", f"Signed in as {name}.")
    teams = {str(each["id"]): f"every member of {each['name']} (in its channels, not in DMs)" for each in servers}
    bot = Bot(lambda _: f"In Discord, click {name} in your server's list of members, and message it this code:", teams)
    return Checkup([signed, *_switches(application), *_servers(servers, invitation(application.id))], bot)


def _switches(application: discord.AppInfo) -> Iterator[Finding]:
    if application.flags.gateway_message_content or application.flags.gateway_message_content_limited:
        yield Finding("discord.intents", "ok", "Message Content Intent is on.")
    else:
        yield Finding(
            "discord.intents",
            "failure",
            "Message Content Intent is off, so the bot cannot read follow-ups that do not mention it.",
            "Switch it on on the Developer Portal's Bot page, save, and restart Hartline if it is running.",
        )
    if application.interactions_endpoint_url:
        yield Finding(
            "discord.interactions",
            "failure",
            "The application has an Interactions Endpoint URL, so commands and clicks go there and not to Hartline.",
            "Empty that field on the Developer Portal's General Information page.",
        )


def _servers(servers: Sequence["Guild"], link: str) -> Iterator[Finding]:
    if not servers:
        yield Finding("discord.permissions", "failure", "The bot is in no server yet.", f"Invite it:\n{link}")
    for server in servers:
        granted = discord.Permissions(int(server.get("permissions", 0)))
        lacking = [
            words for name, words in PERMISSIONS.items() if not (granted.administrator or getattr(granted, name))
        ]
        if lacking:
            detail = f"In {server['name']}, the bot lacks {', '.join(lacking)}."
            yield Finding("discord.permissions", "failure", detail, f"Give its role that, or invite it again:\n{link}")
        else:
            yield Finding("discord.permissions", "ok", f"In {server['name']}, the bot's roles have all that it needs.")
