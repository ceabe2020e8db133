"""Slack's failures, translated into what the caller should do."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from core.adapter import GiveUp, OutcomeUnknown, PlatformError, Reformat, Repost, RetryAfter

NOT_APPLIED = {"ratelimited", "rate_limited", "message_limit_exceeded", "service_unavailable", "accesslimited"}
NOT_APPLIED |= {"team_added_to_org", "org_login_required", "external_channel_migrating"}
"""The last three last as long as a move to Enterprise Grid."""
POSSIBLY_APPLIED = {"fatal_error", "internal_error", "request_timeout", "update_failed", "file_update_failed"}
BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
BAD_MARKUP = {"msg_too_long", "msg_blocks_too_long", "msg_blocks_too_many", "invalid_blocks", "invalid_blocks_format"}
BAD_MARKUP |= {"invalid_attachments", "attachment_payload_limit_exceeded"}
"""Slack can refuse a table as an attachment."""
NOT_EDITABLE = {"message_not_found", "edit_window_closed", "cant_update_message", "block_mismatch"}
EXPLANATIONS = {
    "not_in_channel": "the app is not in this channel. Invite it",
    "channel_not_found": "the channel is gone, or the app is no longer in it",
    "is_archived": "the channel is archived",
    "restricted_action": "a workspace setting forbids it",
    "messages_tab_disabled": "the app's Messages tab is off. Turn it on under App Home",
    "file_uploads_disabled": "this workspace has turned file uploads off",
    "file_upload_size_restricted": "the file is larger than this workspace allows",
    "file_type_not_allowed": "this workspace does not allow that type of file",
    "storage_limit_reached": "this workspace's file storage is full",
    "file_deleted": "the file was deleted",
    "file_not_found": "the file is gone, or hidden from the app",
}


class Refused(GiveUp):
    """Slack said no, with one of its error codes."""

    def __init__(self, reason: str, code: str) -> None:
        super().__init__(reason)
        self.code = code


class TokenRejected(RetryAfter):
    """Answers keep waiting, since they can still be delivered once the operator has replaced the token."""


class Intercepted(RetryAfter):
    """Something other than the Web API turned the call away, such as a proxy or a firewall."""


@contextmanager
def attempting(what: str, *, visible: bool = False) -> Iterator[None]:
    """Translate the failures of a call. Only one that is `visible` in the chat can have an unknown outcome."""
    doubt = OutcomeUnknown if visible else RetryAfter
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if not isinstance(response, AsyncSlackResponse):
            raise doubt(f"Slack's reply to {what} could not be read.") from None
        body = response.data if isinstance(response.data, dict) else {}
        translated = failure(what, response.status_code, response.headers, body, visible=visible)
        if isinstance(translated, Refused) and "error" not in body:
            raise Intercepted(f"Slack's address answered {what} with HTTP {response.status_code}.") from None
        raise translated from None
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
        raise RetryAfter(f"Slack could not be reached for {what} ({type(error).__name__}).") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise doubt(f"Slack did not answer {what} ({type(error).__name__}).") from None


def failure(
    what: str, status: int, headers: Mapping[str, str], body: Mapping[str, object], *, visible: bool = False
) -> PlatformError:
    code = str(body.get("error") or f"HTTP {status}")
    reason = f"Slack refused {what} ({code})."
    if status in (429, 503) or code in NOT_APPLIED:
        wait = headers.get("Retry-After", "")
        return RetryAfter(reason, float(wait) if wait.isdecimal() else None)
    if status >= 500 or status == 408 or code in POSSIBLY_APPLIED or (status == 200 and "error" not in body):
        return (OutcomeUnknown if visible else RetryAfter)(f"Slack failed during {what} ({code}).")
    if code in BAD_TOKEN:
        return TokenRejected(f"Slack does not accept the token ({code}).")
    if code in BAD_MARKUP:
        return Reformat(reason)
    if code in NOT_EDITABLE:
        return Repost(reason)
    if code == "missing_scope":
        reason = f"Slack refused {what}: the app lacks {body.get('needed', 'a scope')}. Add it and reinstall the app."
    elif code in EXPLANATIONS:
        reason = f"Slack refused {what}: {EXPLANATIONS[code]}."
    return Refused(reason, code)
