"""What the commands and the API both do with a fact."""

from dataclasses import replace
from datetime import UTC, datetime

from core.memory import keeping, words
from core.schedules.draft import Refusal
from storage.database import Work
from storage.memory import Fact, Kind
from storage.records import Json

VERSION = "1.0"


def described(fact: Fact) -> Json:
    """With DeerFlow's names for the fields that it has too."""
    return {
        "id": fact.id,
        "content": fact.text,
        "category": fact.kind,
        "createdAt": datetime.fromtimestamp(fact.said_at, UTC).isoformat(timespec="seconds"),
        "source": fact.source,
        "scope": fact.scope,
        "author": fact.author,
        "authorName": fact.author_name,
        "channel": fact.place,
    }


def kind_of(category: str) -> Kind:
    """DeerFlow has more categories, which are all plain facts here."""
    return "preference" if category.strip().lower() == "preference" else "fact"


async def change(work: Work, old: Fact, actor: str, *, text: str | None, scope: str | None, kind: Kind | None) -> None:
    """What is None stays. `old` must have been read under the lock on facts. Raises Refusal."""
    new = keeping.drafted(scope or old.scope, old.text if text is None else text, kind or old.kind, "operator")
    if (twin := await work.facts.same([new.scope], new.key)) and twin != old:
        raise Refusal(f"That is fact {twin.id} already.")
    if new.scope != old.scope:
        await keeping.make_room(work, new.scope)
    # Its author may see it wherever it is kept, so new words are not theirs.
    if words.key_of(old.text) == new.key:
        new = replace(new, source=old.source, author=old.author, author_name=old.author_name, place=old.place)
    await work.facts.rewrite(old.id, new)
    await work.audit.add(actor, "changed", f"fact {old.id}", scope=new.scope)
