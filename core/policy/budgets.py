"""The caps that one model call is held against, and how they read to people."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from core.agent.failures import RunFailed
from core.policy.access import is_webhook
from core.settings import AgentSettings
from core.wording import dollars
from storage.database import Work
from storage.records import Amount
from storage.spending import Account, Payer, Tally

WARNING_SHARE = 0.8
RAISE_SHARE = 0.5


@dataclass(frozen=True)
class Cap:
    account: Account
    tokens: int | None
    cost: float | None

    @property
    def kind(self) -> str:
        return self.account.scope.partition(":")[0]

    @property
    def name(self) -> str:
        whose, period = self.account.scope.partition(":")[2], self.account.period
        if self.kind == "run":
            return "the budget for one request"
        owner = {"installation": "the installation", "person": whose}.get(self.kind, f"{self.kind} {whose}")
        return f"the {'daily' if _is_day(period) else 'monthly'} budget of {owner}"

    def raised(self, tally: Tally) -> "Cap":
        """With what an admin has added for this period."""
        tokens = self.tokens and max(self.tokens, tally.raised_tokens)
        return Cap(self.account, tokens, self.cost and max(self.cost, tally.raised_cost))

    def share(self, used: Amount) -> float:
        """Of its tokens or its money, whichever is further gone."""
        return max(self._shares(used))

    def against(self, used: Amount) -> str:
        of_tokens, of_cost = self._shares(used)
        if self.cost and of_cost >= of_tokens:
            return f"{dollars(used.cost or 0)} of {dollars(self.cost)}"
        return f"{used.tokens:,} of {self.tokens:,} tokens"

    def next_limit(self, used: Amount) -> Amount:
        """What an admin is offered: half as much again of whatever has run out."""
        of_tokens, of_cost = self._shares(used)
        tokens = used.tokens + int((self.tokens or 0) * RAISE_SHARE) + 1 if of_tokens >= 1 else 0
        return Amount(tokens, (used.cost or 0) + (self.cost or 0) * RAISE_SHARE if of_cost >= 1 else None)

    def ends_at(self, zone: str) -> float | None:
        if not (period := self.account.period):
            return None
        start = datetime.fromisoformat(period if _is_day(period) else f"{period}-01").replace(tzinfo=ZoneInfo(zone))
        return (start + timedelta(1) if _is_day(period) else (start + timedelta(31)).replace(day=1)).timestamp()

    def _shares(self, used: Amount) -> tuple[float, float]:
        # Rounded, since ten times a tenth is not quite one.
        of_cost = round((used.cost or 0) / self.cost, 9) if self.cost else 0
        return used.tokens / self.tokens if self.tokens else 0, of_cost


class OverBudget(RunFailed):
    def __init__(self, cap: Cap, used: Amount) -> None:
        super().__init__(f"I stopped, because {cap.name} is used up: {cap.against(used)}.")
        self.cap, self.used = cap, used


def today(settings: AgentSettings, now: float) -> date:
    return datetime.fromtimestamp(now, ZoneInfo(settings.timezone)).date()


def run_account(run_id: int) -> Account:
    return Account(f"run:{run_id}", "")


def caps_of(settings: AgentSettings, scope: str, day: date) -> list[Cap]:
    budget = settings.budget(scope)
    return [
        Cap(Account(scope, f"{day:%Y-%m}"), budget.tokens_a_month, budget.dollars_a_month),
        Cap(Account(scope, f"{day}"), budget.tokens_a_day, budget.dollars_a_day),
    ]


def scope_of(principal: str) -> str:
    return principal if is_webhook(principal) else f"person:{principal}"


def caps(settings: AgentSettings, payer: Payer, day: date) -> list[Cap]:
    """The widest first. Those without a limit are counted too, so that one set later starts from the truth."""
    scopes = ["installation", f"channel:{payer.place}", scope_of(payer.principal)]
    scopes += [f"schedule:{payer.schedule_id}"] if payer.schedule_id else []
    own = Cap(run_account(payer.run_id), settings.run_budget.tokens, settings.run_budget.dollars)
    return [*(cap for scope in scopes for cap in caps_of(settings, scope, day)), own]


def shown(amount: Amount) -> str:
    """Money, or where no price is known, tokens."""
    return dollars(amount.cost) if amount.cost else f"{amount.tokens:,} tokens"


async def cost_of(work: Work, run_id: int) -> str:
    """With its sub-agents. Empty if it has called no model."""
    (tally,) = (await work.spending.tallies([run_account(run_id)])).values()
    return shown(tally.amount) if tally.tokens or tally.cost else ""


def _is_day(period: str) -> bool:
    return period.count("-") == 2
