"""What the operator has set up, as it is at this moment. `bots` keeps it up to date."""

from typing import Protocol

from core.policy.access import Access
from core.settings import AgentSettings
from skills.library import Catalogue


class Current(Protocol):
    def settings(self) -> AgentSettings: ...

    def access(self) -> Access: ...

    async def skills(self) -> Catalogue: ...
