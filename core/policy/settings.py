"""The settings of roles, approvals, budgets and moderation."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, SecretStr, model_validator

PersonsRole = Literal["guest", "member", "admin"]
Role = Literal["guest", "webhook", "member", "admin"]
Approver = Literal["requester", "other", "admin", "other_admin"]
Risk = Literal["open_tools", "open_network", "open_budget"]
_FOR_ADMINS: dict[Approver, Approver] = {"requester": "admin", "other": "other_admin"}


def _listed(given: object) -> object:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _amount(given: object) -> object:
    """As people write them: $5, 2,500, 10M, 500k, or none for no limit."""
    if not isinstance(given, str):
        return given
    if given.lower() in ("none", "unlimited"):
        return None
    if not (match := re.fullmatch(r"\$?((?:[1-9]\d{0,2}(?:[,_]\d{3})+|\d+)(?:\.\d+)?) ?([kKmM]?)", given.strip())):
        raise ValueError("it should be a number such as 25, 0.5, 500k or 10M, or none for no limit")
    return round(float(re.sub("[,_]", "", match[1])) * {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()], 6)


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Roles = Annotated[tuple[Role, ...], BeforeValidator(_listed)]
Dollars = Annotated[Annotated[float, Field(gt=0, le=1e9)] | None, BeforeValidator(_amount)]
Tokens = Annotated[Annotated[int, Field(gt=0, le=10**15)] | None, BeforeValidator(_amount)]


class Rights(BaseModel):
    """What a role may use. `*` is a wildcard."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tools: Names = ("*",)
    models: Names = ("*",)
    skills: Names = ("*",)
    commands: Names = ("*",)


_EVERY_RIGHT = Rights()
_GUEST = Rights(
    tools=(
        *("bash", "browser_*", "ls", "glob", "grep", "read_file", "write_file", "str_replace", "view_image"),
        *("web_search", "web_fetch", "task"),
    ),
    models=("default",),
    commands=("help", "new", "stop", "status", "skills", "files", "retry", "usage", "access"),
)


_WEBHOOK = Rights(
    tools=(
        *("bash", "ls", "glob", "grep", "read_file", "write_file", "str_replace", "view_image"),
        *("search_knowledge", "runbook", "describe_database", "query_database"),
    ),
    models=("default",),
)
"""A payload may be hostile, so there is no tool by which it could send anything out, or make anything last."""


class Limited(BaseModel):
    """One of the team's own things, which is only for some channels and roles."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    description: str = Field("", max_length=300)
    channels: Names = Field(min_length=1)
    roles: Roles = Field(("member", "admin"), min_length=1)

    def raised(self, approver: Approver) -> Approver:
        """Members do not approve what they may not use."""
        return approver if "member" in self.roles else _FOR_ADMINS.get(approver, approver)


Entry = TypeVar("Entry", bound=Limited)


def within(entries: Mapping[str, Entry], place: str, role: Role) -> dict[str, Entry]:
    """Those that are for that role in that channel."""
    return {
        name: each
        for name, each in entries.items()
        if role in each.roles and any(fnmatchcase(place, channel) for channel in each.channels)
    }


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    tools: Names = Field(min_length=1)
    verdict: Literal["allow", "ask", "deny"]
    roles: Roles = Field(get_args(Role), min_length=1)
    channels: Names = Field(("*",), min_length=1)
    approver: Approver = "requester"

    @model_validator(mode="after")
    def _asks_whom_it_names(self) -> Self:
        if self.verdict != "ask" and self.approver != "requester":
            raise ValueError("an approver needs the verdict ask")
        return self


class RunBudget(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    dollars: Dollars = 5
    tokens: Tokens = 10_000_000


class Budget(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    dollars_a_day: Dollars = None
    dollars_a_month: Dollars = None
    tokens_a_day: Tokens = None
    tokens_a_month: Tokens = None


_BUDGETS = {
    "person": Budget(dollars_a_day=25),
    "webhook": Budget(dollars_a_day=5, tokens_a_day=5_000_000),
    "installation": Budget(dollars_a_month=500),
}


class PolicySettings(BaseModel):
    """Unlike other settings, these reach a run that is in flight."""

    roles: dict[Role, Rights] = {}
    approvals: dict[str, Rule] = Field({}, description="The first rule that fits a call decides it.")
    budgets: dict[str, RunBudget | Budget] = {}
    approval_hours: float = Field(24, gt=0, le=24 * 365, description="How long a request for approval stays open.")
    leak_guard: bool = Field(True, description="After private data, fetching an address that the model made up asks.")
    pairing_hours: float = Field(24, ge=0, le=24 * 365, description="How long a pairing code lasts. 0 gives none.")
    max_messages_a_minute: int = Field(60, ge=1, description="From one person. More are refused.")
    accept_risks: tuple[Risk, ...] = Field((), description="The dangerous mixes with which the server may start.")
    moderation_model: str | None = Field(None, description="A moderation model, such as omni-moderation-latest.")
    moderation_base_url: HttpUrl | None = None
    moderation_api_key: SecretStr | None = None
    moderation_judge: str | None = Field(None, description="A chat model that judges by `moderation_policy`.")
    moderation_policy: str = Field(
        "No harassment, hate, threats, sexual content, or help with self-harm, weapons or crime.", max_length=4000
    )
    moderate: tuple[Literal["input", "output"], ...] = Field(("input", "output"), min_length=1)
    moderation_unreachable: Literal["block", "allow"] = "block"

    def rights(self, role: Role) -> Rights:
        """What the operator leaves out stays as it is by default."""
        default = {"guest": _GUEST, "webhook": _WEBHOOK}.get(role, _EVERY_RIGHT)
        return default.model_copy(update=_given(self.roles[role])) if role in self.roles else default

    @property
    def run_budget(self) -> RunBudget:
        return RunBudget().model_copy(update=_given(self.budgets.get("run")))

    def budget(self, scope: str) -> Budget:
        """That of `person:slack:U012` is its own entry, over the one for every `person`, over the default."""
        kind = scope.partition(":")[0]
        given = _given(self.budgets.get(kind)) | _given(self.budgets.get(scope))
        return _BUDGETS.get(kind, Budget()).model_copy(update=given)

    def moderates(self, what: Literal["input", "output"]) -> bool:
        return bool(self.moderation_model or self.moderation_judge) and what in self.moderate


def _given(entry: BaseModel | None) -> dict[str, object]:
    return entry.model_dump(exclude_unset=True) if entry else {}
