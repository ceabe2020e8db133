"""Adding facts and forgetting them, whoever asks. Each change is audited without its words."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from core.memory import words
from core.policy import secrets
from core.schedules.draft import Refusal
from core.wording import cleaned
from storage.database import Work
from storage.memory import Fact, Kind, NewFact, Source

FACT_CHARACTERS = 500
MOST_FACTS = 1000
"""In one scope."""


class NotKept(Refusal):
    """The message is a sentence that says why."""


@dataclass(frozen=True)
class Kept:
    fact: Fact
    is_new: bool
    replaced: Sequence[Fact] = ()


def drafted(scope: str, text: str, kind: Kind, source: Source) -> NewFact:
    """Raises NotKept."""
    line = " ".join(unicodedata.normalize("NFC", cleaned(text[: 8 * FACT_CHARACTERS])).split())
    if len(line) > FACT_CHARACTERS or len(text) > 8 * FACT_CHARACTERS:
        raise NotKept(f"A fact has at most {FACT_CHARACTERS} characters. Longer texts belong in the knowledge bank.")
    if not line:
        raise NotKept("A fact cannot be empty.")
    line = secrets.scrubbed(line)
    return NewFact(scope, line, words.key_of(line), kind, source)


def said_by(fact: NewFact, author: str, name: str, place: str, message_id: int) -> NewFact:
    return replace(fact, author=author, author_name=name, place=place, message_id=message_id)


async def keep(
    work: Work,
    fact: NewFact,
    actor: str,
    *,
    replaces: Collection[int] = (),
    wider: Collection[str] = (),
    said_at: float | None = None,
    may_evict: bool = True,
) -> Kept:
    """Unless its scope or a `wider` one has it. It replaces only facts of its own scope. Raises NotKept.

    What is said in private must not change what others are told, so there it merely outranks a wider fact.
    """
    await work.facts.lock()
    same = await work.facts.same([fact.scope, *wider], fact.key)
    older = [each for each in await work.facts.numbered(replaces) if each.scope == fact.scope and each != same]
    if not (same or older):
        await make_room(work, fact.scope, may_evict=may_evict)
    await _remove(work, older, actor)
    if same:
        return Kept(same, False, older)
    kept = await work.facts.add(fact, said_at)
    await work.audit.add(actor, "remembered", f"fact {kept.id}", fact.place, scope=fact.scope, source=fact.source)
    return Kept(kept, True, older)


async def make_room(work: Work, scope: str, *, may_evict: bool = False) -> None:
    """Only a fact that nobody asked to have remembered gives way. Raises NotKept."""
    if await work.facts.count(scope) >= MOST_FACTS:
        if not (may_evict and (spare := await work.facts.oldest_learned(scope))):
            raise NotKept(f"The scope {scope} has its limit of {MOST_FACTS:,} facts. Forget some first.")
        await _remove(work, [spare], "")


def matching(facts: Sequence[Fact], text: str) -> list[Fact]:
    """Those that have all its words. A fact that is given whole is meant, though longer ones have them too."""
    wanted, key = set(words.tokens(text)), words.key_of(text)
    if telling := {token for token in wanted if words.telling(token)}:
        wanted = telling
    whole = [fact for fact in facts if fact.key == key]
    return whole or [fact for fact in facts if wanted and wanted <= _words_of(fact)]


def _words_of(fact: Fact) -> set[str]:
    """With the parts of each, and without a plural's ending."""
    found = {part for token in words.tokens(fact.text) for part in (token, *re.split(r"\W", token))}
    return found | {word.removesuffix("s") for word in found}


async def forget(work: Work, facts: Sequence[Fact], actor: str, place: str = "") -> None:
    """What was written before now, where they were said or in that channel, is not learned again."""
    await work.lessons.pass_over([place, *(fact.place for fact in facts)])
    await work.facts.lock()
    await _remove(work, facts, actor)


async def _remove(work: Work, facts: Sequence[Fact], actor: str) -> None:
    if facts:
        await work.facts.remove([fact.id for fact in facts])
    for fact in facts:
        await work.audit.add(actor, "forgot", f"fact {fact.id}", fact.place, scope=fact.scope)


def day_of(fact: Fact) -> str:
    return f"{datetime.fromtimestamp(fact.said_at, UTC):%Y-%m-%d}"
