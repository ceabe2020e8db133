"""The Bolt app that events, commands and clicks go to, whether they came by a socket or by HTTP."""

import logging
import re
from collections.abc import Mapping
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from adapters.slack.api import Api
from adapters.slack.intake import Intake
from adapters.slack.interactions import Interactions
from adapters.slack.payloads import BlockActions, Channel, Command, read_post

log = structlog.get_logger()


def _hide_ticket(record: logging.LogRecord) -> bool:
    """The SDK logs a failed handshake with the socket's address, whose ticket would let anyone connect."""
    message, tickets = re.subn(r"ticket=[^&'\s]+", "ticket=hidden", record.getMessage())
    if tickets:
        record.msg, record.args, record.exc_info = message, None, None
    return True


# The SDKs warn of what is intended here, such as a token that is both in the environment and in the client.
sdk_log = logging.getLogger(__name__)
sdk_log.setLevel(logging.ERROR)
sdk_log.addFilter(_hide_ticket)


def bolt_app(api: Api, intake: Intake, interactions: Interactions) -> AsyncApp:
    # Bolt's own authorization calls Slack at the first event, and acknowledges that event if the call fails.
    async def authorize() -> AuthorizeResult:
        bot = api.bot
        return AuthorizeResult(
            enterprise_id=None,
            team_id=bot.team_id,
            bot_id=bot.bot_id,
            bot_user_id=bot.user_id,
            bot_token=api.client.token,
        )

    app = AsyncApp(
        name="hartline",
        logger=sdk_log,
        client=api.client,
        authorize=authorize,
        process_before_response=True,
        request_verification_enabled=False,
        ignoring_self_events_enabled=False,
    )

    @app.event("message")
    @app.event("app_mention")
    async def commit(event: Mapping[str, Any], body: Mapping[str, Any]) -> None:
        channel = Channel(id=event["channel"], is_ext_shared=body.get("is_ext_shared_channel") is not False)
        before = read_post(event["previous_message"]) if event.get("previous_message") else None
        match event:
            case {"subtype": "message_changed", "message": message}:
                if post := read_post(message):
                    await intake.changed(channel, post, before)
            case {"subtype": "message_deleted", "deleted_ts": str(ts)}:
                await intake.deleted(channel, ts, before)
            case _ if post := read_post(event):
                await intake.offer_live(channel, post)

    # Any name, since a second installation in one workspace has to choose another.
    @app.command(re.compile(""))
    async def command(ack: AsyncAck, body: Mapping[str, Any]) -> None:
        await interactions.command(Command.model_validate(body))
        await ack()

    @app.block_action(re.compile(""))
    async def click(ack: AsyncAck, body: Mapping[str, Any]) -> None:
        await interactions.click(BlockActions.model_validate(body))
        await ack()

    @app.event(re.compile(""))
    async def acknowledge() -> None:
        """Slack redelivers an event that has no listener, and in the end turns the app's events off."""

    @app.error
    async def leave_unacknowledged(error: Exception) -> None:
        log.error("Something from Slack was not stored. A message will be read again", exc_info=error)
        intake.open_gap()

    return app
