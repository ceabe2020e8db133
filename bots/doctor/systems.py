"""Whether the team's own systems can be reached. No runbook is run."""

import os
import shutil
from collections.abc import Iterator

from core.checkup import Finding
from core.systems.databases import NamedDatabase
from core.systems.runbooks import Runbook
from core.systems.settings import SystemSettings
from storage.outside_orders import Order, ask


def check_declared(settings: SystemSettings, platforms: list[str]) -> Iterator[Finding]:
    for name, runbook in settings.runbooks.items():
        if _has_program(runbook):
            yield Finding("runbooks", "ok", f"{name} has its program.")
        else:
            words = f"{name} cannot start: its folder, or the program {runbook.command[0]}, is not here."
            yield Finding("runbooks", "failure", words, f"Install it, or mend runbooks.{name} in config.yaml.")
    for name, webhook in settings.webhooks.items():
        if webhook.platform not in platforms:
            words = f"{name} posts on {webhook.platform.title()}, which is off."
            yield Finding("webhooks", "failure", words, f"Turn that on, or change webhooks.{name}.channel.")


def _has_program(runbook: Runbook) -> bool:
    program, folder = runbook.command[0], runbook.folder and runbook.folder.expanduser()
    path = runbook.environment["PATH"].get_secret_value() if "PATH" in runbook.environment else None
    found = shutil.which(folder / program if folder and os.sep in program else program, path=path)
    return bool(found) and (not folder or folder.is_dir())


async def check_database(name: str, database: NamedDatabase) -> list[Finding]:
    report, _ = await ask(Order(database.url.get_secret_value(), database.max_seconds, 1, "SELECT 1"))
    if report.error:
        remedy = f"Mend databases.{name} in config.yaml, or its account."
        return [Finding("databases", "failure", f"{name}: {report.cause or report.error}", remedy)]
    return [Finding("databases", "ok", f"{name} answers.")]
