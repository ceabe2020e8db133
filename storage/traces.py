"""The record of model calls, and reading back everything that a run did."""

from collections.abc import Sequence

from sqlalchemy import insert, update

from storage.queries import Queries
from storage.records import Json, ModelInput, Usage
from storage.schema import model_calls, prompts


class Traces(Queries):
    async def keep_prompt(self, digest: str, system: str, tools: Sequence[Json]) -> None:
        query = self._insert(prompts).values(digest=digest, system=system, tools=tools)
        await self._db.execute(query.on_conflict_do_nothing())

    async def start(self, run_id: int, step: int, given: ModelInput) -> int:
        values = {**vars(given), **vars(Usage(0, 0)), "run_id": run_id, "step": step, "started_at": self._now}
        call_id: int = (await self._db.execute(insert(model_calls).returning(model_calls.c.id), values)).scalar_one()
        return call_id

    async def finish(
        self,
        call_id: int,
        usage: Usage | None,
        *,
        reply_id: int | None = None,
        output: Json | None = None,
        error: str | None = None,
    ) -> None:
        """`output` is for a reply that is in no transcript."""
        values = {"finished_at": self._now, "reply_id": reply_id, "output": output, "error": error}
        query = update(model_calls).where(model_calls.c.id == call_id)
        await self._db.execute(query.values(values | (vars(usage) if usage else {})))
