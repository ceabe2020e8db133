"""One run's way to memory and to the knowledge bank."""

from dataclasses import dataclass

from core.knowledge.bank import Bank
from core.memory.recollection import Reach, Recollection
from core.policy.audience import Audience
from core.policy.purse import Paying


@dataclass(frozen=True)
class Consulting:
    bank: Bank
    memory: Recollection
    """Documents are scoped as facts are."""
    paying: Paying

    async def audience(self) -> Audience:
        async with self.bank.database.read() as work:
            return await self.memory.audience(work)

    async def destination(self, reach: Reach | None) -> tuple[str, str]:
        """The scope, and who adds to it. Raises NotKept."""
        async with self.bank.database.read() as work:
            return (await self.memory.scope(work, reach))[0], (await self.memory.newest(work)).principal

    def may(self, tool: str) -> bool:
        """Adding a page or a file, and then searching it, must be no way round a rule on reading it."""
        return self.memory.authority.ruling(tool).verdict == "allow"
