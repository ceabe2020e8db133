"""One of the team's databases, as the operator declares it."""

import re
from typing import Self

from pydantic import Field, SecretStr, model_validator

from core.policy.settings import Limited

HELD_TO_READING = ("postgresql", "postgres", "sqlite")
"""These can be told, for one connection, to refuse every write."""


class NamedDatabase(Limited):
    url: SecretStr
    read_only_account: bool = Field(False, description="The operator's word that the database lets it write nothing.")
    max_rows: int = Field(10_000, ge=1, le=1_000_000)
    max_seconds: float = Field(30, gt=0, le=3600)
    notes: str = Field("", max_length=20_000)
    tables: dict[str, str] = Field({}, description="What each holds.")
    metrics: dict[str, str] = Field({}, description="How each is worked out.")

    @model_validator(mode="after")
    def _cannot_write(self) -> Self:
        if not (kind := re.match(r"(\w+)(\+\w+)?://", self.url.get_secret_value())):
            raise ValueError("its url should be like postgresql://USER:PASSWORD@HOST/NAME")
        if kind[1] not in HELD_TO_READING and not self.read_only_account:
            raise ValueError(
                f"with {kind[1]}, only the account's own rights can keep a query from writing. "
                "Use an account that can only read, and add `read_only_account: true`"
            )
        return self

    @property
    def definitions(self) -> str:
        """The operator's words on what the data means."""
        named = {"Tables": self.tables, "Metrics": self.metrics}
        lists = [
            "\n".join([f"{title}:", *(f"- {name}: {words}" for name, words in each.items())])
            for title, each in named.items()
            if each
        ]
        return "\n\n".join(filter(None, [self.notes.strip(), *lists]))
