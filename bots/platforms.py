"""The chat platforms. Each is a package in `adapters` with a `settings`, an `adapter` and a `guide` module."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import cast

from pydantic import BaseModel

from core.adapter import Adapter
from core.checkup import Guide


@dataclass(frozen=True)
class Platform:
    name: str
    is_public: bool = True
    """Anyone in the world can write to a bot there."""

    @property
    def token_variable(self) -> str:
        return f"{self.name.upper()}_BOT_TOKEN"

    @property
    def settings_class(self) -> type[BaseModel]:
        return cast(type[BaseModel], import_module(f"adapters.{self.name}.settings").Settings)

    @property
    def fields(self) -> list[str]:
        """Those of its settings that have a variable of their own."""
        return [name for name in self.settings_class.model_fields if name != "public_url"]

    @property
    def id_pattern(self) -> re.Pattern[str]:
        return cast(re.Pattern[str], import_module(f"adapters.{self.name}.settings").ID)

    @property
    def guide(self) -> Guide:
        """It imports the platform's SDK."""
        return cast(Guide, import_module(f"adapters.{self.name}.guide"))

    def adapter(self, settings: BaseModel) -> Adapter:
        """It imports the platform's SDK."""
        module = import_module(f"adapters.{self.name}.adapter")
        return cast(Adapter, getattr(module, f"{self.name.title()}Adapter")(settings))


PLATFORMS = (Platform("slack", is_public=False), Platform("discord"), Platform("telegram"))


def is_id(written: str) -> bool:
    """Whether that names a person, a channel or a server, as PLATFORM:ID."""
    name, _, rest = written.partition(":")
    return any(each.name == name and each.id_pattern.fullmatch(rest) for each in PLATFORMS)
