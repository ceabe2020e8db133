"""What one run may do: as much as the least of the people who have had a say in it. Its sub-agents share it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from core.agent.failures import RunFailed
from core.current import Current
from core.policy import rules
from core.policy.access import Standing, is_admitted
from core.policy.settings import Entry, Role, within
from core.settings import AgentSettings
from storage.database import Work
from storage.records import Run

LOST_ACCESS = "I stopped, because someone who wrote in this request no longer has access."


class Revoked(RunFailed):
    is_lasting = True

    def __init__(self) -> None:
        super().__init__(LOST_ACCESS)


@dataclass
class Authority:
    current: Current
    run: Run
    role: Role = "guest"
    """As of the last check."""

    async def check(self, work: Work) -> Role:
        """Before every model call and tool call. Raises Revoked."""
        if not is_admitted(standing := await self.standing(work)):
            raise Revoked
        self.role = standing
        return standing

    async def standing(self, work: Work) -> Standing:
        """Its sandbox asks too, and can outlive the record of who has had a say."""
        people = await work.inbox.people_of(self.run.id)
        return (await self.current.access_in(work)).least(people or [(self.run.principal,)])

    def ruling(self, tool: str, *, is_safe: bool = True) -> rules.Ruling:
        return rules.ruling(self.current.settings(), self.role, self.run.address.place, tool, is_safe=is_safe)

    def may_use(self, section: Callable[[AgentSettings], Mapping[str, Entry]]) -> dict[str, Entry]:
        return within(section(self.current.settings()), self.run.address.place, self.role)

    def may_use_skill(self, name: str) -> bool:
        return rules.matches(name, self.current.settings().rights(self.role).skills)
