"""The DISCORD_* settings. Importing this does not import the SDK."""

import re
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic import BaseModel, Field, SecretStr, field_validator

ID = re.compile(r"[0-9]{17,20}")
"""A user, channel, thread or server id."""

DISCORD_API = "https://discord.com/api/v10"
DISCORD_GATEWAY = "wss://gateway.discord.gg"


class Settings(BaseModel, frozen=True, hide_input_in_errors=True):
    bot_token: SecretStr = Field(description="The token from the Bot page of the Discord Developer Portal.")
    api_url: str = Field(DISCORD_API, description="The address of Discord's API. It ends in /api/v10.")
    gateway_url: str | None = Field(None, description="The gateway's address. By default, the one that the API names.")

    @field_validator("bot_token")
    @classmethod
    def _fits_in_a_header(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]+", bare := token.get_secret_value().strip()):
            raise ValueError("must be the token alone, with no spaces and no 'Bot' before it")
        return SecretStr(bare)

    @field_validator("api_url")
    @classmethod
    def _is_an_api(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^/\s]+\S*/api/v10/?", url):
            raise ValueError("must start with https:// or http:// and end in /api/v10")
        return url.removesuffix("/")

    @field_validator("gateway_url")
    @classmethod
    def _is_a_socket(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"wss?://[^/\s]+\S*", url):
            raise ValueError("must start with wss:// or ws://")
        return url or None

    def proxy(self) -> str | None:
        """The proxy that the environment names for the API. The gateway and the file hosts go the same way."""
        api = urlsplit(self.api_url)
        proxy = None if proxy_bypass(api.netloc) else getproxies().get(api.scheme)
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy

    def gateway(self, named_by_api: str) -> str | None:
        """The gateway to use, or None if a token meant for another API would go to Discord's own."""
        if self.gateway_url:
            return self.gateway_url
        is_discords = f".{urlsplit(named_by_api).hostname}".endswith(".discord.gg")
        return None if is_discords and self.api_url != DISCORD_API else named_by_api
