"""The sections of config.yaml that decide who may do what: roles, approvals and budgets.

A key that is not understood is an error here, since ignoring it could allow more than was meant.
"""

import re
from collections.abc import Iterable, Iterator
from typing import get_args

from pydantic import BaseModel

from bots.documents import Document, Key
from bots.entries import Model, checked, nearest
from bots.platforms import PLATFORMS, is_id
from bots.problem import Problem
from core.adapter import COMMANDS
from core.policy.rules import matches
from core.policy.settings import Budget, Rights, Role, Rule, RunBudget
from core.wording import one_line

EXAMPLES = {
    "roles": "roles:\n  guest:\n    tools: [web_search, web_fetch]",
    "approvals": "approvals:\n  merges:\n    tools: [github_merge*]\n    verdict: ask",
    "budgets": "budgets:\n  person:\n    dollars_a_day: 10",
}
_ENTRIES: dict[str, type[BaseModel]] = {"roles": Rights, "approvals": Rule, "budgets": Budget}
_BUDGETS = ("run", "person", "channel", "schedule", "webhook", "installation")


def entry_of(document: Document, key: Key, written: dict[str, object]) -> BaseModel:
    section, name = map(str, key)
    model = RunBudget if key == ("budgets", "run") else _ENTRIES[section]
    _check_name(document, section, name)
    way = {"budgets": " Write none for no limit.", "roles": " Write [] for none."}.get(section, "")
    return strictly(model, document, key, written, way)


def strictly(model: type[Model], document: Document, key: Key, written: dict[str, object], way: str = "") -> Model:
    """`way` is advice on an empty value."""
    for each in (each for each, value in written.items() if value in (None, "") and each in model.model_fields):
        raise Problem(f"{document.place((*key, each))} is empty. Give it a value, or take the line out.{way}")
    entry = checked(model, document, key, written, unknown := list[str]())
    if unknown:
        raise Problem(" ".join(each.replace(", so it is ignored", "") for each in unknown))
    for channel in getattr(entry, "channels", ()):
        if not (is_id(channel) or channel in ("*", "terminal:*", *(f"{each.name}:*" for each in PLATFORMS))):
            place = document.place((*key, "channels"))
            raise Problem(f"{place} holds `{one_line(channel, 60)}`, which is not like `slack:C012` or `slack:*`.")
    return entry


def _check_name(document: Document, section: str, name: str) -> None:
    place = document.place((section, name))
    kind, _, whose = name.partition(":")
    is_specific = is_id(whose) if kind in ("person", "channel") else kind == "schedule" and whose.isdecimal()
    is_specific = is_specific or (
        kind == "webhook" and whose in document.section(("webhooks",), document.data.get("webhooks"))
    )
    if section == "roles" and name not in get_args(Role):
        raise Problem(f"{place} is no role. There are guest, member, admin and webhook.{_hint(name, get_args(Role))}")
    if section == "budgets" and not (name in _BUDGETS or is_specific or name == "person:terminal:local"):
        raise Problem(
            f"{place} should be one of {', '.join(_BUDGETS)}, or like `person:slack:U012`, `channel:slack:C012`, "
            f"`schedule:7` or `webhook:NAME`.{_hint(name, _BUDGETS)}"
        )
    if section == "approvals" and not re.fullmatch(r"\w[\w.:-]{0,63}", name):
        raise Problem(f"{place} should be named by a single word of up to 64 letters, digits and hyphens.")


def unmatched(document: Document, role: str, rights: Rights, models: Iterable[str]) -> Iterator[str]:
    """A warning for each command or model of a role that does not exist."""
    for field, names in (("commands", list(COMMANDS)), ("models", ["default", *models])):
        for pattern in getattr(rights, field):
            if not any(matches(name, [pattern]) for name in names):
                place = document.place(("roles", role, field))
                yield f"{place} holds `{one_line(pattern, 60)}`, which matches none.{_hint(pattern, names)}"


def _hint(name: str, names: Iterable[str]) -> str:
    return f" Did you mean `{near}`?" if (near := nearest(name, names)) else ""
