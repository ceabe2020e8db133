"""A webhook, as the operator declares it."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

SHORTEST_SECRET = 16


class Webhook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    channel: str = Field(description="As PLATFORM:ID.")
    secret: SecretStr
    goal: str = Field("", max_length=8000, description="What the agent does in each new thread. `none` is nothing.")
    key: str = Field("", description="In other JSON, the dotted path of what the events of one thread have in common.")
    max_threads: int = Field(5, ge=1, le=100, description="In ten minutes. What comes after that shares one thread.")

    @property
    def platform(self) -> str:
        return self.channel.partition(":")[0]

    @field_validator("secret")
    @classmethod
    def _cannot_be_guessed(cls, given: SecretStr) -> SecretStr:
        if len(given.get_secret_value()) < SHORTEST_SECRET:
            raise ValueError(f"it needs at least {SHORTEST_SECRET} characters. `openssl rand -hex 32` makes one")
        return given
