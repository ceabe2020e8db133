"""The chat commands `memory` and `forget`."""

import re
from collections.abc import Sequence

from core.current import Current
from core.gateway import parts, said
from core.markdown import literal
from core.memory import keeping, words
from core.messages import Incoming
from core.policy.access import Standing
from core.policy.audience import TEAM, Audience, audience_of
from core.wording import counted, one_line
from storage.database import Work
from storage.memory import Fact

SHOWN_CHARACTERS = 3000
HOW_TO_FORGET = (
    "To remove one, write `!forget NUMBER`, or some of its words. `!forget all` is for all that was said here."
)
STILL_IN_THREADS = "A thread in which it was said still has those messages, until you write `!new` there."
_NUMBERS = re.compile(r"(?:[#\[]?[0-9]{1,18}\]?(?:[ ,]+|$))+")


async def reply(work: Work, current: Current, message: Incoming, role: Standing, name: str, argument: str) -> str:
    place, principal = parts.address(message.conversation).place, said.author(message)[0]
    audience = await audience_of(work, current, place, said.readership(message), principal, role)
    facts, argument = await work.facts.known(audience.scopes, audience.person), argument.strip()
    if name == "memory":
        return _known(audience, facts, argument)
    if not argument:
        return HOW_TO_FORGET
    if argument.lower().split() in (["all"], ["all", "yes"]):
        chosen = [fact for fact in facts if fact.scope == audience.own]
        if chosen and argument.lower() == "all":
            return f"That would remove {counted(len(chosen), 'fact')} for good. To go on, write `!forget all yes`."
    elif _NUMBERS.fullmatch(argument):
        numbers = set(map(int, re.findall("[0-9]+", argument)))
        if missing := numbers - {fact.id for fact in facts}:
            return f"No fact that is known here has the number {min(missing)}, so nothing was forgotten."
        chosen = [fact for fact in facts if fact.id in numbers]
    elif (chosen := keeping.matching(facts, argument)) and not _is_plain(audience, chosen, argument):
        return "\n\n".join(["Nothing is forgotten yet. Give the numbers that you mean:", *_sections(audience, chosen)])
    if not chosen:
        return "I know no such fact here, so nothing was forgotten. `!memory` shows what I know."
    await keeping.forget(work, chosen, principal, place)
    which = f"fact {chosen[0].id}" if len(chosen) == 1 else counted(len(chosen), "fact")
    return f"I have forgotten {which}. {STILL_IN_THREADS}"


def _is_plain(audience: Audience, found: Sequence[Fact], argument: str) -> bool:
    """Whether those words can only mean that one fact. It takes more of them where others know it too."""
    fewest = 1 if found[0].scope == audience.own else 2
    return len(found) == 1 and words.weight(words.telling(argument)) >= fewest


def _known(audience: Audience, facts: Sequence[Fact], argument: str) -> str:
    shown = keeping.matching(facts, argument) if argument else facts
    nothing = "I know nothing with those words here." if facts else "I remember nothing here yet. Tell me what to keep."
    lines = [*_sections(audience, shown), HOW_TO_FORGET] if shown else [nothing]
    not_team = [literal(f"What the team knows is not used here. {audience.not_team}")] * bool(audience.not_team)
    return "\n\n".join([*lines, *not_team])


def _sections(audience: Audience, facts: Sequence[Fact]) -> list[str]:
    """The newest that fit."""
    titles: dict[str, list[str]] = {}
    room, left = SHOWN_CHARACTERS, len(facts)
    for fact in reversed(facts):
        source = one_line(fact.author_name, 40) or ("imported" if fact.source == "imported" else "the operator")
        line = f"- `{fact.id}` {literal(f'{fact.text} ({source}, {keeping.day_of(fact)})')}"
        if (room := room - len(line)) < 0:
            break
        titles.setdefault(_title(audience, fact), []).append(line)
        left -= 1
    more = [f"There are {left:,} older ones. To find one, write `!memory` and some of its words."] * bool(left)
    return [*("\n".join([f"**{title}**", "", *lines]) for title, lines in sorted(titles.items())), *more]


def _title(audience: Audience, fact: Fact) -> str:
    if fact.scope == TEAM:
        return "The whole team"
    if audience.person:
        return "Between us" if fact.scope == audience.own else "From what you said in channels"
    return (
        "In this thread" if fact.scope == audience.own and len({*audience.scopes} - {TEAM}) > 1 else "In this channel"
    )
