"""The lead's tools for lasting facts."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from core.memory.keeping import NotKept
from core.tools.talk import Words
from core.tools.tool import Concern, Intent, Tool, ToolError, ToolResult, Workbench


class Remember(Tool):
    """Keep a lasting fact that a person told you, as one sentence in their words, with their name for I."""

    name = "remember"
    repeatable = True

    fact: Words
    preference: bool | None = Field(None, description="It says how to work.")
    scope: Literal["person", "channel", "team"] | None = Field(None, description="Only if they ask.")
    replaces: list[int] | None = Field(None, max_length=10, description="Facts that it contradicts.")

    def describe(self) -> str:
        return "Remembering that"

    async def intent(self) -> Intent:
        # The audit log would keep what `forget` removes.
        return replace(await super().intent(), is_audited=False)

    async def concerns(self, bench: Workbench) -> list[Concern]:
        return await bench.consulting.memory.concerns(self.fact, self.scope, self.replaces or ())

    async def run(self, bench: Workbench) -> ToolResult:
        kind: Literal["fact", "preference"] = "preference" if self.preference else "fact"
        try:
            return ToolResult(await bench.consulting.memory.remember(self.fact, kind, self.scope, self.replaces or ()))
        except NotKept as refusal:
            raise ToolError(f"Nothing was remembered. {refusal}") from None


class Forget(Tool):
    """Remove facts from memory for good, when a person asks you to forget them."""

    name = "forget"
    repeatable = True

    ids: list[int] = Field(min_length=1, max_length=10)

    def describe(self) -> str:
        return "Forgetting that"

    async def concerns(self, bench: Workbench) -> list[Concern]:
        return await bench.consulting.memory.concerns_of_forgetting(self.ids)

    async def run(self, bench: Workbench) -> ToolResult:
        try:
            return ToolResult(await bench.consulting.memory.forget(self.ids))
        except NotKept as refusal:
            raise ToolError(f"Nothing was forgotten. {refusal}") from None
