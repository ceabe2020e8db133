"""The fields that Discord always gives a server and a role, and that Hartline does not read."""

_UNSET = """icon description home_header splash discovery_splash banner application_id afk_channel_id system_channel_id
widget_channel_id max_presences vanity_url_code rules_channel_id safety_alerts_channel_id public_updates_channel_id
incidents_data"""
_ZERO = """system_channel_flags verification_level default_message_notifications mfa_level explicit_content_filter
max_stage_video_channel_users max_video_channel_users premium_tier premium_subscription_count nsfw_level"""

BARE_GUILD = {
    **dict.fromkeys(_UNSET.split()),
    **dict.fromkeys(_ZERO.split(), 0),
    **dict.fromkeys(("widget_enabled", "premium_progress_bar_enabled", "nsfw"), False),
    **{name: [] for name in ("features", "emojis", "stickers")},
    "region": "deprecated",
    "afk_timeout": 300,
    "max_members": 500_000,
    "preferred_locale": "en-US",
}
BARE_ROLE = {
    **dict.fromkeys(("hoist", "managed", "mentionable"), False),
    **dict.fromkeys(("icon", "unicode_emoji")),
    "color": 0,
    "colors": {"primary_color": 0, "secondary_color": None, "tertiary_color": None},
    "flags": 0,
}
