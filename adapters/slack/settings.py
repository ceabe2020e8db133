"""The SLACK_* variables."""

import re

from pydantic import BaseModel, Field, SecretStr

ID = re.compile(r"[UWBCGDTE][A-Z0-9]{2,}|T[A-Z0-9]{2,}-members")
"""A user (U, W), a bot that has no user (B), a channel (C, G, D), a workspace (T) or an Enterprise organisation (E)."""


def full_members(workspace: str) -> str:
    """Our own id for a workspace without its guests, since Slack has none."""
    return f"{workspace}-members"


class Settings(BaseModel):
    bot_token: SecretStr | None = Field(None, description="The app's bot token (xoxb-...). Setting it turns Slack on.")
    app_token: SecretStr | None = Field(
        None, description="An app-level token (xapp-...) with the connections:write scope, for Socket Mode."
    )
    signing_secret: SecretStr | None = Field(None, description="With this and no app token, events arrive by HTTP.")
    api_url: str = Field(
        "https://slack.com/api/", pattern=r"^https?://[^/\s]+", description="Slack's Web API, ending in /api/."
    )
    public_url: str | None = Field(None, description="HARTLINE_PUBLIC_URL. It has no variable of its own.")

    @property
    def has_webhook(self) -> bool:
        return bool(text_of(self.signing_secret)) and not text_of(self.app_token)


def text_of(secret: SecretStr | None) -> str:
    return secret.get_secret_value().strip() if secret else ""
