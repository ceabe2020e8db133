"""What the emulator knows of each Web API method. `check_spec` compares this table with Slack's reference."""

import json
from dataclasses import dataclass

PER_MINUTE = {"t1": 1, "t2": 20, "t3": 50, "t4": 100}
"""The least that each tier promises. The special tier, t5, is each method's own business."""

FAMILIES = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
"""Each type of conversation, and its name in scopes and events."""
EVENT_SCOPES = {"app_mention": "app_mentions:read"} | {f"message.{f}": f"{f}:history" for f in FAMILIES.values()}

COMMON_ERRORS = {"invalid_arguments", "missing_scope"}
MALFORMED = {
    "invalid_arguments",
    "invalid_cursor",
    "invalid_json",
    "invalid_limit",
    "invalid_metadata_format",
    "invalid_metadata_schema",
    "invalid_ts_latest",
    "invalid_ts_oldest",
    "invalid_types",
    "markdown_text_conflict",
    "missing_argument",
    "msg_too_long",
    "no_text",
    "unknown_method",
}
"""The errors that mean a bug in the client, whatever the state of the workspace."""


class Refusal(Exception):
    def __init__(self, error, status=200, headers=None, malformed=False, **fields):
        self.error, self.status, self.headers, self.fields = error, status, headers or {}, fields
        self.malformed = malformed or error in MALFORMED


def flag(args, name, default=False):
    return str(args.get(name, default)).lower() in ("1", "true")


def decoded(value, error):
    """A structured argument, which a form carries as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise Refusal(error) from None


def unfurls(args):
    return flag(args, "unfurl_links") or flag(args, "unfurl_media", default=True)


@dataclass
class Method:
    tier: str
    scopes: str = ""
    """Where there are several, the conversation's type decides."""
    required: str = ""
    optional: str = ""
    errors: str = ""
    takes_json: bool = True
    call: str | None = None
    """The name by which a Fault meets it."""


HISTORY_SCOPES = "channels:history groups:history im:history mpim:history"
READ_SCOPES = "channels:read groups:read im:read mpim:read"
STREAM_ERRORS = (
    "channel_not_found not_in_channel message_not_found message_not_owned_by_app message_not_in_streaming_state"
)
METHODS = {
    "auth.test": Method("t5"),
    "apps.connections.open": Method("t3", call="socket"),
    "chat.postMessage": Method(
        "t5",
        "chat:write",
        required="channel",
        optional="text blocks markdown_text thread_ts mrkdwn metadata unfurl_links unfurl_media",
        errors="channel_not_found not_in_channel is_archived no_text invalid_metadata_format invalid_metadata_schema "
        "restricted_action invalid_blocks invalid_blocks_format markdown_text_conflict",
        call="post",
    ),
    "chat.update": Method(
        "t3",
        "chat:write",
        required="channel ts",
        optional="text blocks markdown_text metadata parse",
        errors="channel_not_found message_not_found cant_update_message no_text msg_too_long "
        "posting_to_channel_denied invalid_blocks invalid_blocks_format markdown_text_conflict block_mismatch "
        "streaming_state_conflict invalid_metadata_format invalid_metadata_schema",
        call="edit",
    ),
    "chat.delete": Method(
        "t3", "chat:write", required="channel ts", errors="channel_not_found message_not_found cant_delete_message"
    ),
    "chat.postEphemeral": Method(
        "t4",
        "chat:write",
        required="channel user",
        optional="text blocks thread_ts",
        errors="channel_not_found not_in_channel user_not_in_channel no_text invalid_blocks invalid_blocks_format",
        call="whisper",
    ),
    "chat.startStream": Method(
        "t2",
        "chat:write",
        required="channel",
        optional="thread_ts markdown_text recipient_user_id recipient_team_id",
        errors="channel_not_found not_in_channel is_archived missing_recipient_user_id missing_recipient_team_id "
        "user_not_found invalid_blocks",
        call="stream",
    ),
    "chat.appendStream": Method(
        "t4",
        "chat:write",
        required="channel ts markdown_text",
        errors=f"{STREAM_ERRORS} msg_blocks_too_long invalid_blocks",
        call="stream",
    ),
    "chat.stopStream": Method("t2", "chat:write", required="channel ts", errors=STREAM_ERRORS),
    "assistant.threads.setStatus": Method(
        "t5",
        "chat:write",
        required="channel_id thread_ts status",
        errors="invalid_thread_ts channel_not_found",
        call="signal",
    ),
    "reactions.add": Method(
        "t3",
        "reactions:write",
        required="channel timestamp name",
        errors="channel_not_found message_not_found already_reacted",
        call="signal",
    ),
    "reactions.remove": Method(
        "t2",
        "reactions:write",
        required="name",
        optional="channel timestamp",
        errors="channel_not_found message_not_found no_item_specified no_reaction",
        call="signal",
    ),
    "conversations.info": Method("t3", READ_SCOPES, required="channel", errors="channel_not_found", takes_json=False),
    "conversations.members": Method(
        "t4",
        READ_SCOPES,
        required="channel",
        optional="cursor limit",
        errors="channel_not_found invalid_cursor",
        takes_json=False,
    ),
    "usergroups.list": Method("t2", "usergroups:read", optional="include_disabled", takes_json=False),
    "bots.info": Method("t3", "users:read", optional="bot", errors="bot_not_found", takes_json=False),
    "conversations.history": Method(
        "t3",
        HISTORY_SCOPES,
        required="channel",
        optional="oldest latest cursor limit include_all_metadata",
        errors="channel_not_found not_in_channel invalid_cursor invalid_ts_oldest invalid_ts_latest",
        call="history",
    ),
    "conversations.replies": Method(
        "t3",
        HISTORY_SCOPES,
        required="channel ts",
        optional="oldest latest cursor limit include_all_metadata",
        errors="channel_not_found thread_not_found invalid_cursor invalid_ts_oldest invalid_ts_latest",
        takes_json=False,
        call="history",
    ),
    "users.conversations": Method(
        "t3",
        READ_SCOPES,
        optional="types exclude_archived cursor limit",
        errors="invalid_types invalid_cursor invalid_limit",
        takes_json=False,
    ),
    "users.info": Method("t4", "users:read", required="user", errors="user_not_found", takes_json=False, call="name"),
    "users.list": Method("t2", "users:read", optional="cursor limit", errors="invalid_cursor", takes_json=False),
    "files.getUploadURLExternal": Method(
        "t4",
        "files:write",
        required="filename length",
        errors="missing_argument file_upload_size_restricted",
        takes_json=False,
    ),
    "files.completeUploadExternal": Method(
        "t4",
        "files:write",
        required="files",
        optional="channel_id channels thread_ts initial_comment",
        errors="file_not_found channel_not_found not_in_channel posting_to_channel_denied invalid_blocks",
        call="upload",
    ),
    "files.info": Method("t4", "files:read", required="file", errors="file_not_found file_deleted", takes_json=False),
}
