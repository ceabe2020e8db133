"""What the operator has set up, as it is at this moment. `bots` keeps it up to date."""

from typing import Protocol

from yarl import URL

from core.policy.access import Access
from core.schedules.orders import Destination
from core.settings import AgentSettings
from skills.library import Catalogue
from storage.database import Work


class Current(Protocol):
    def settings(self) -> AgentSettings: ...

    def access(self) -> Access:
        """As the settings have it, without what admins have granted."""

    async def access_in(self, work: Work) -> Access:
        """With that."""

    def summary(self) -> dict[str, str]:
        """Each setting that is not at its default, with no secret. It is the same object until one changes."""

    def is_id(self, written: str) -> bool:
        """Whether that names a person, a channel or a server, as PLATFORM:ID."""

    def destination(self, written: str, owner: str) -> Destination:
        """Where the operator wants that owner's schedule to post, written as PLATFORM:ID. Raises Refusal."""

    def link_base(self, *, is_editor: bool) -> URL:
        """What sandboxes' host names are put in front of. Raises Unavailable."""

    def console_base(self) -> URL:
        """Raises Unavailable."""

    async def skills(self) -> Catalogue: ...
