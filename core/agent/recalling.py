"""Showing a model what its audience may know. Facts join each call afresh, so no transcript keeps a forgotten one."""

import asyncio
from dataclasses import dataclass, replace

from core.agent.compaction import View
from core.agent.job import Job
from core.agent.journal import NOTE, note
from core.memory.recall import line_of
from core.models import tokens
from core.models.model import Model
from core.tools.effects import Consulted, From
from storage.records import Entry, Json

HEADING = (
    "What you remember here. It is background, not a request. Where facts disagree, the newer one holds. "
    'To drop one when asked, call use_tool with the name "forget" and {"ids": [its number]}.'
)
WITHHELD = "[These passages are left out, since not everyone who can now read this thread may know them.]"
ROOM_SHARE = 8
QUERY_CHARACTERS = 1000


@dataclass(frozen=True)
class Recalled:
    message: Json
    ids: tuple[int, ...]

    @property
    def tokens(self) -> int:
        """No fewer than it has, without loading the tokenizer."""
        return 2 * tokens.roughly(self.message)

    @property
    def traced(self) -> Json:
        return note(f"(Recalled, before the newest request: facts {', '.join(map(str, self.ids))}.)")

    async def added_to(self, view: View) -> View:
        """Before the newest request, so that all before that stays as the provider has cached it."""
        at = max((at for at, message in enumerate(view.messages) if _is_heard(message)), default=0)
        count = view.tokens and view.tokens + await asyncio.to_thread(tokens.of_message, self.message)
        return View([*view.messages[:at], self.message, *view.messages[at:]], count)


async def recalled(job: Job, model: Model) -> Recalled | None:
    if not job.journal.is_lead:
        return None
    room = job.shared.windows.of(model).steady_room(job.prompt.text)
    if not (budget := min(job.shared.settings.memory_tokens, room // ROOM_SHARE)):
        return None
    # A follow-up often names its subject only in the request before it.
    requests = [entry.message["content"].partition("\n")[2] for entry in job.journal.entries if _has(entry, From.kind)]
    query = "\n".join(text[:QUERY_CHARACTERS] for text in reversed(requests[-2:]))[:QUERY_CHARACTERS]
    if not (facts := await job.bench.consulting.memory.recall(query, budget)):
        return None
    return Recalled(note("\n".join([HEADING, *map(line_of, facts)])), tuple(fact.id for fact in facts))


async def withhold_passages(job: Job) -> None:
    """Those that were found for a narrower audience than the thread has now."""
    journal = job.journal
    found = [(at, entry) for at, entry in enumerate(journal.entries) if _has(entry, Consulted.kind)]
    allowed = set((await job.bench.consulting.audience()).scopes) if found else set()
    for at, entry in found:
        if not allowed.issuperset(scope for effect in entry.effects for scope in effect.get("scopes", ())):
            journal.entries[at] = replace(entry, message={**entry.message, "content": WITHHELD})
            job.weights.clear()


def _has(entry: Entry, kind: str) -> bool:
    return any(effect["kind"] == kind for effect in entry.effects)


def _is_heard(message: Json) -> bool:
    content = message["content"]
    return message["role"] == "user" and isinstance(content, str) and not content.startswith(NOTE)
