"""What holds the agent in: its sandbox and its budgets."""

from pydantic import TypeAdapter, ValidationError

from bots.doctor.machine import check_sandbox
from bots.entries import complaint
from bots.problem import Problem
from bots.rewriting import Draft
from bots.setup import Flags
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files
from core.policy.settings import Dollars

SANDBOX = "HARTLINE_SANDBOX"
BUDGETS = {
    "run": ("dollars", "Dollars for one run"),
    "person": ("dollars_a_day", "Dollars a day for one person"),
    "installation": ("dollars_a_month", "Dollars a month for everything"),
}


def choose_sandbox(talk: Dialogue, files: Files, flags: Flags) -> None:
    talk.heading("Sandbox")
    talk.explain("The agent runs code only in a sandbox. `auto` takes the first that works, and `none` means no code.")
    kind = flags.sandbox or files.config.settings.sandbox
    while True:
        kind = talk.text("auto, bubblewrap, docker or none", kind).lower()
        try:
            config = files.with_values({SANDBOX: kind})
        except Problem as problem:
            talk.refuse(problem)
            kind = files.config.settings.sandbox
            continue
        if talk.passes(talk.wait("Trying a command", check_sandbox(config))):
            return files.save({SANDBOX: kind} if kind != "auto" or files.get(SANDBOX) else {})


def choose_budgets(talk: Dialogue, files: Files, flags: Flags) -> None:
    talk.heading("Budgets")
    talk.explain("Work stops at a cap until an admin raises it. `none` means no cap.")
    settings, changes, shown = files.config.settings, dict[tuple[str, str], object](), []
    for scope, (field, question) in BUDGETS.items():
        current = getattr(settings.run_budget if scope == "run" else settings.budget(scope), field)
        amount = _amount(talk, question, flags.budgets[scope] or str(_written(current)), current)
        if amount != current:
            changes[scope, field] = _written(amount)
        shown.append(f"{question}: {_written(amount)}.")
    if not talk.prompts:
        talk.say(" ".join(shown))

    def change(draft: Draft) -> None:
        for (scope, field), amount in changes.items():
            budgets = draft.config["budgets"] = draft.config.get("budgets") or {}
            budgets[scope] = (budgets.get(scope) or {}) | {field: amount}

    try:
        files.change(change)
    except Problem as problem:
        talk.refuse(problem)
        choose_budgets(talk, files, flags)


def _amount(talk: Dialogue, question: str, default: str, current: float | None) -> float | None:
    while True:
        try:
            return TypeAdapter[float | None](Dollars).validate_python(talk.text(question, default))
        except ValidationError as error:
            talk.refuse(f"“{question}” {complaint(error.errors()[0])}")
            default = str(_written(current))


def _written(amount: float | None) -> float | str:
    return "none" if amount is None else int(amount) if amount == int(amount) else amount
