"""The settings of the HTTP server."""

from pydantic import BaseModel, Field, SecretStr

SHORTEST_TOKEN = 8


class HttpSettings(BaseModel):
    host: str = Field("127.0.0.1", description="The address that the HTTP server listens on.")
    port: int = Field(2026, ge=0, le=65535, description="Its port. 0 takes any that is free.")
    address: str | None = Field(None, description="The host by which other replicas reach this one.")
    api_token: SecretStr | None = Field(
        None, min_length=SHORTEST_TOKEN, description="The API's bearer token. By default, one is made."
    )
    max_upload_mb: float = Field(100, gt=0, le=1024, description="The files of one request to it, together.")
    console_session_hours: float = Field(12, ge=0.01, le=24 * 30, description="How long a sign-in lasts.")
