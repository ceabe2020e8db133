"""`hartline knowledge graph extract`: the estimate, the question, and then the work."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from adapters.terminal.adapter import OPERATOR
from bots import asking, logs
from bots.current import Setup
from bots.policy.office import at_the_database
from bots.problem import Problem
from bots.scopes import scopes_given
from core.knowledge.graph import mining
from core.models.catalogue import Models
from core.models.model import Model
from core.policy import budgets
from core.policy.errands import NO_RUN, Errand
from core.wording import counted, dollars, one_line
from storage.database import Database
from storage.knowledge.records import Scopes
from storage.spending import Payer


@dataclass(frozen=True)
class Order:
    origins: list[str]
    scope: list[str] | None
    model: str | None
    only_estimate: bool
    yes: bool
    as_json: bool


@dataclass(frozen=True)
class _Plan:
    model: Model
    origins: set[str] | None
    estimate: mining.Estimate


def extract(order: Order) -> None:
    scopes = scopes_given(order.scope)
    plan = at_the_database(lambda database, setup: _plan(database, setup, order, scopes))
    print(_quoted(plan), file=sys.stderr if order.as_json else sys.stdout, flush=True)
    outcome = None
    if plan.estimate.passages and not order.only_estimate:
        if not order.yes:
            _confirm()
        outcome = at_the_database(lambda database, setup: _mine(database, setup, plan, scopes))
    if order.as_json:
        described = {
            "model": plan.model.name,
            "estimate": asdict(plan.estimate),
            "outcome": outcome and asdict(outcome),
        }
        print(json.dumps(described, indent=2))
    elif outcome:
        found = f"{counted(outcome.relations, 'relation')} in {counted(outcome.passages, 'passage')}"
        print(f"Found {found}, for {budgets.shown(outcome.spent)}.")
    if outcome and (outcome.stopped or outcome.failed):
        why = outcome.stopped or f"{counted(outcome.failed, 'passage')} could not be read. {outcome.cause}"
        raise Problem(f"{one_line(why, 1000)} What was found is kept. Run this again for the rest.")


async def _plan(database: Database, setup: Setup, order: Order, scopes: Scopes) -> _Plan:
    settings = setup.config.settings
    logs.configure("warning" if settings.log_level == "info" else settings.log_level, setup.config.secrets)
    try:
        name = mining.model_name(settings, order.model)
    except mining.NoModel as refusal:
        raise Problem(str(refusal)) from None
    if not settings.named(name).enabled:
        raise Problem(f"The model {name} is disabled.")
    origins = await _origins(database, scopes, order.origins) if order.origins else None
    model = await Models().get(name, settings.named(name))
    return _Plan(model, origins, await mining.estimate(database, model, scopes, origins))


async def _origins(database: Database, scopes: Scopes, written: list[str]) -> set[str]:
    async with database.read() as work:
        stored = {each.origin for each in await work.documents.ready(scopes)}
    found: set[str] = set()
    for each in written:
        forms = {each, os.path.normpath(Path(each).absolute()), os.path.realpath(each)}
        folders = tuple(f"{form.rstrip('/')}/" for form in forms)
        if not (each and (meant := {origin for origin in stored if origin in forms or origin.startswith(folders)})):
            raise Problem(f"No document was added from “{one_line(each, 300)}”. See `hartline knowledge list`.")
        found |= meant
    return found


def _quoted(plan: _Plan) -> str:
    estimate, name = plan.estimate, plan.model.name
    if not estimate.passages:
        return "There is no passage that a model has not read."
    work = f"{name} would read {counted(estimate.passages, 'passage')} in {counted(estimate.calls, 'call')}"
    size = f"about {estimate.input_tokens:,} tokens in and {estimate.output_tokens:,} out"
    if estimate.dollars is None:
        return f"{work}: {size}. No price is known for that model."
    return f"{work}: {size}, or about {dollars(estimate.dollars)}."


def _confirm() -> None:
    if not asking.can_ask():
        raise Problem("Nothing was spent, since there is no terminal to ask on. To go ahead, add --yes.")
    if not asking.agrees("Go ahead?"):
        raise Problem("Nothing was spent.")


async def _mine(database: Database, setup: Setup, plan: _Plan, scopes: Scopes) -> mining.Outcome:
    paying = Errand(database, setup, Payer(NO_RUN, OPERATOR, OPERATOR, None)).paying
    console = Console(stderr=True)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True)
    task, total, told = bar.add_task("Reading", total=plan.estimate.passages), plan.estimate.passages, 0

    def advance(outcome: mining.Outcome) -> None:
        nonlocal told
        bar.update(task, completed=(done := outcome.passages + outcome.failed))
        if not console.is_terminal and (tenths := 10 * done // total) > told:
            told = tenths
            print(f"Read {done:,} of {counted(total, 'passage')}.", file=sys.stderr, flush=True)

    try:
        with FileLock(setup.config.home / "extraction.lock", blocking=False), bar:
            return await mining.mine(database, plan.model, paying, scopes, plan.origins, advance)
    except Timeout:
        raise Problem("Another extraction is running, and both would pay for the same passages. Let it end.") from None
