"""The TELEGRAM_* variables."""

import re

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationInfo, field_validator

from core.adapter import WEBHOOKS

ID = re.compile(r"-?[1-9][0-9]*")
"""A person's id is positive. A group's or a channel's is negative."""


class Settings(BaseModel):
    bot_token: SecretStr = Field(description="The bot's token, from @BotFather. Setting it turns Telegram on.")
    api_url: HttpUrl = Field(
        default=HttpUrl("https://api.telegram.org"), description="The root address of the Bot API server."
    )
    public_url: str | None = Field(None, description="HARTLINE_PUBLIC_URL. It has no variable of its own.")
    webhook: bool = Field(False, description="Whether updates come by HTTP to HARTLINE_PUBLIC_URL, and not by polling.")

    @field_validator("webhook")
    @classmethod
    def _has_an_address(cls, webhook: bool, info: ValidationInfo) -> bool:
        if webhook and not info.data.get("public_url"):
            raise ValueError("it needs HARTLINE_PUBLIC_URL, the https address at which Telegram can reach Hartline")
        return webhook

    @property
    def webhook_url(self) -> str:
        return f"{self.public_url}{WEBHOOKS}telegram"
