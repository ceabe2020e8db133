"""What the settings say of one use of a tool, a model, a skill or a command. Nothing here has a state."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from core.policy.settings import Approver, PolicySettings, Role
from core.settings import AgentSettings

DEFAULT_MODEL = "default"
NO_MODEL = "No model is set up for the role {0}. Whoever runs Hartline should check roles.{0}.models."
NO_RETRY = " Say so, and do not retry."
TALK = frozenset(
    ["ask_clarification", "stay_silent", "write_todos", "set_goal", "present_files", "note_findings", "tool_search"]
)
"""These only shape the conversation. Every role has them, and no wildcard in a rule reaches them."""


@dataclass(frozen=True)
class Ruling:
    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""
    """A clause, for people and for the model."""
    approver: Approver = "requester"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def ruling(settings: PolicySettings, role: Role, place: str, tool: str, *, is_safe: bool = True) -> Ruling:
    tools = settings.rights(role).tools
    # Whoever may start a process may look after it.
    if tool not in TALK and not matches(tool, tools) and not (tool == "process" and matches("bash", tools)):
        return Ruling("deny", f"the role {role} may not use it")
    for name, rule in settings.approvals.items():
        is_named = tool in rule.tools if tool in TALK else matches(tool, rule.tools)
        if is_named and role in rule.roles and matches(place, rule.channels):
            return Ruling(rule.verdict, f"the rule “{name}” says so", rule.approver)
    return Ruling("allow") if is_safe else Ruling("ask", "it acts outside the sandbox, and is not marked as safe")


def may_choose(settings: AgentSettings, role: Role, model: str) -> bool:
    allowed = settings.rights(role).models
    return matches(model, allowed) or (DEFAULT_MODEL in allowed and model == settings.default_model)


def may_fall_back_on(settings: AgentSettings, role: Role, model: str) -> bool:
    """Whoever has the default model also has those that stand in for it."""
    return DEFAULT_MODEL in settings.rights(role).models or may_choose(settings, role, model)


def model_for(settings: AgentSettings, role: Role, wanted: str) -> str | None:
    """That one, or else the first that the role may use."""
    return next((name for name in (wanted, *settings.choices) if may_choose(settings, role, name)), None)
