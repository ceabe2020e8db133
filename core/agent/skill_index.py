"""What the model is told of skills: a bounded index in the prompt, and the body of one that a person names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.agent import excerpts
from core.agent.journal import note
from core.wording import one_line
from skills.library import MOUNT, Catalogue, Skill

MOST_CHARACTERS = 8000
"""In a small window, a quarter of a character for each token of it, which is about a sixteenth of the window."""
SHORT_DESCRIPTION = 120

_INTRODUCTION = (
    f"Skills are the operator's instructions. When one fits, first read {MOUNT}/NAME/SKILL.md and follow it."
)
_FORCING = re.compile(r"\s*[/!]([\w-]+)(?:\s|$)")


@dataclass(frozen=True)
class Index:
    text: str
    is_whole: bool


def skill_index(skills: Sequence[Skill], window: int) -> Index:
    if not skills:
        return Index("", is_whole=True)
    most = min(window // 4, MOST_CHARACTERS)
    whole = "\n".join(f"- {skill.name}: {skill.description}" for skill in skills)
    if len(whole) <= most:
        return Index(f"{_INTRODUCTION}\n{whole}", is_whole=True)
    short = "\n".join(f"- {skill.name}: {one_line(skill.description, SHORT_DESCRIPTION)}" for skill in skills)
    if len(short) > most:
        names = ", ".join(skill.name for skill in skills)
        short = names if len(names) <= most else f"{names[:most].rpartition(', ')[0]}, …"
    search = f"There are {len(skills)}. Before work that a skill may cover, look for one with tool_search."
    return Index(f"{_INTRODUCTION} {search}\n{short}", is_whole=False)


def forced(request: str, skills: Catalogue, room: int) -> str:
    if not (match := _FORCING.match(request)) or not (skill := skills.get(match[1])):
        return ""
    opening = f"That request is to be done with the skill {skill.name}, in {skill.path}."
    if excerpts.fits(skill.body, room // 3):
        return str(note(f"{opening} Follow it:\n\n{skill.body}")["content"])
    return str(note(f"{opening} Read that file first, and follow it.")["content"])
