"""The `model` and `skills` commands: what the operator has set up, and a thread's choice among the models."""

import difflib
from collections.abc import Iterable

from core.markdown import literal
from core.policy import rules
from core.policy.settings import Role
from core.settings import AgentSettings
from core.tools.ranking import ranked
from core.wording import one_line
from skills.library import Catalogue

DEFAULT = "default"
LISTED_SKILLS = 15
LISTED_PROBLEMS = 5


def find_model(settings: AgentSettings, role: Role, word: str) -> str | None:
    """Only what the operator has listed for the role can be chosen."""
    names = {DEFAULT: settings.default_model} | {name.lower(): name for name in settings.choices}
    name = word if word in settings.choices else names.get(word.lower())
    return name if name and rules.may_choose(settings, role, name) else None


def about_models(settings: AgentSettings, role: Role, chosen: str | None, unknown: str = "") -> str:
    choices = [name for name in settings.choices if rules.may_choose(settings, role, name)]
    if not (current := rules.model_for(settings, role, settings.chosen(chosen))):
        return literal(rules.NO_MODEL.format(role))
    if len(choices) < 2:
        return literal(
            f"I answer with {_named(settings, current)}." + " No other model is set up for you." * bool(unknown)
        )
    opening = f"I answer with {current} here."
    if unknown:
        opening = f"There is no model named “{one_line(unknown, 60)}”.{_nearest(unknown, choices)} {opening}"
    lines = [f"- {literal(_named(settings, name))}" for name in choices]
    return "\n".join([literal(opening), "", *lines, "", "To change, write `!model NAME`."])


def _named(settings: AgentSettings, name: str) -> str:
    model = settings.named(name)
    which = name if model.model == name else f"{name} ({model.model})"
    return f"{which}: {one_line(model.description, 200).rstrip('.')}" if model.description else which


def _nearest(word: str, names: Iterable[str]) -> str:
    return "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(word[:100], list(names), 1))


def about_skills(catalogue: Catalogue, words: str) -> str:
    found = ranked(catalogue.skills, words) if words.strip() else list(catalogue.skills)
    lines = [f"- `{skill.name}`: {literal(one_line(skill.description, 140))}" for skill in found[:LISTED_SKILLS]]
    sections = ["\n".join(lines) or ("No skill matches that." if catalogue.skills else "No skill is enabled.")]
    if len(found) > LISTED_SKILLS:
        sections.append(f"There are {len(found) - LISTED_SKILLS} more. To search, write `!skills WORDS`.")
    if found:
        sections.append("I use a skill when it fits. To make sure, start your request with `!NAME`.")
    problems = [literal(f"⚠️ {one_line(problem, 300)}") for problem in catalogue.problems]
    more = [f"⚠️ And {len(problems) - LISTED_PROBLEMS} more."] * (len(problems) > LISTED_PROBLEMS)
    return "\n\n".join([*sections, *problems[:LISTED_PROBLEMS], *more])
