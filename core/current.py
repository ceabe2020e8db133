"""What the operator has set up, as it is at this moment. `bots` keeps it up to date."""

from typing import Protocol

from core.policy.access import Access
from core.schedules.orders import Destination
from core.settings import AgentSettings
from skills.library import Catalogue


class Current(Protocol):
    def settings(self) -> AgentSettings: ...

    def access(self) -> Access: ...

    def destination(self, written: str, owner: str) -> Destination:
        """Where the operator wants that owner's schedule to post, written as PLATFORM:ID. Raises Refusal."""

    async def skills(self) -> Catalogue: ...
