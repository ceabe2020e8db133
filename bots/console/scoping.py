"""The choice of a scope, on the pages of memory and knowledge."""

from collections.abc import Mapping
from dataclasses import dataclass

from bots.api.scoping import ALL, Scoped, scope_of
from bots.http.calls import Call
from core.policy.audience import TEAM


@dataclass(frozen=True)
class Scoping:
    """`counts` has how many facts or documents there are in each scope."""

    call: Call
    query: Scoped
    counts: Mapping[str, int]

    @property
    def chosen(self) -> str:
        scopes = self.query.scopes(self.call)
        return ALL if scopes is None else scopes[0] if self.query.scope else ""

    @property
    def elsewhere(self) -> int:
        """How many are out of sight."""
        scopes = self.query.scopes(self.call)
        return sum(count for scope, count in self.counts.items() if scopes is not None and scope not in scopes)

    @property
    def known(self) -> list[str]:
        others = {*self.counts, *(self.query.scopes(self.call) or ())}
        return list(dict.fromkeys([TEAM, scope_of(self.call, "me"), *sorted(others)]))

    @property
    def options(self) -> dict[str, str]:
        each = {scope: f"{self.name(scope)} ({self.counts.get(scope, 0):,})" for scope in self.known}
        return {"": "Team and you", ALL: f"Every scope ({sum(self.counts.values()):,})"} | each

    def name(self, scope: str) -> str:
        return {TEAM: "The team", scope_of(self.call, "me"): "Only you"}.get(scope, scope)
