"""The sections of config.yaml that declare the team's own systems."""

from collections.abc import Iterator

from pydantic import BaseModel

from bots.documents import Key
from bots.policy_sections import strictly
from bots.problem import Problem
from bots.sources import Sources
from bots.variables import Filler, secrets_in
from bots.workstation_sections import check_name
from core.systems.repositories import Repository
from core.systems.runbooks import Runbook
from core.systems.settings import SystemSettings

EXAMPLES = {
    "runbooks": "runbooks:\n  restart-web:\n    description: Restarts it.\n    command: [systemctl, restart, web]",
    "repositories": "repositories:\n  api:\n    url: https://github.com/acme/api.git\n    channels: [slack:C012]",
}
_ENTRIES: dict[str, tuple[type[BaseModel], tuple[str, ...]]] = {
    "runbooks": (Runbook, ("environment", "folder")),
    "repositories": (Repository, ("url", "token", "username", "headers", "api_url", "ca_file")),
}
"""Each with its keys in which `$VAR` is filled in. The model or people read the others."""


def entry_of(sources: Sources, key: Key, written: dict[str, object]) -> BaseModel:
    check_name(sources.config, key)
    model, filled = _ENTRIES[str(key[0])]
    filler = Filler(sources.config, sources.variables)
    entry = written | {each: filler.fill((*key, each), written[each]) for each in filled if each in written}
    if filler.lacking:
        raise Problem(" ".join(filler.lacking))
    return strictly(model, sources.config, key, entry)


def credentials(settings: SystemSettings) -> Iterator[str]:
    yield from (secret for repository in settings.repositories.values() for secret in repository.secrets)
    for runbook in settings.runbooks.values():
        yield from secrets_in({name: value.get_secret_value() for name, value in runbook.environment.items()})
