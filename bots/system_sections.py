"""The sections of config.yaml that declare the team's own systems."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from bots.documents import Key
from bots.platforms import is_id
from bots.policy_sections import strictly
from bots.problem import Problem
from bots.sources import Sources
from bots.variables import Filler, secrets_in
from bots.workstation_sections import check_name
from core.systems.databases import NamedDatabase
from core.systems.repositories import Repository
from core.systems.runbooks import Runbook
from core.systems.settings import SystemSettings
from core.webhooks.settings import Webhook

EXAMPLES = {
    "runbooks": "runbooks:\n  restart-web:\n    description: Restarts it.\n    command: [systemctl, restart, web]",
    "databases": "databases:\n  sales:\n    url: $SALES_URL\n    channels: [slack:C012]",
    "webhooks": "webhooks:\n  alerts:\n    channel: slack:C012\n    secret: $ALERTS_SECRET",
    "repositories": "repositories:\n  api:\n    url: https://github.com/acme/api.git\n    channels: [slack:C012]",
}
_ENTRIES: dict[str, tuple[type[BaseModel], tuple[str, ...]]] = {
    "runbooks": (Runbook, ("environment", "folder")),
    "databases": (NamedDatabase, ("url",)),
    "webhooks": (Webhook, ("secret",)),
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
    valid = strictly(model, sources.config, key, entry)
    if isinstance(valid, Webhook) and not is_id(valid.channel):
        raise Problem(f"{sources.config.place((*key, 'channel'))} should be a platform and an id, like `slack:C012`.")
    if isinstance(valid, NamedDatabase) and _is_our_own(sources, valid.url.get_secret_value()):
        place = sources.config.place((*key, "url"))
        raise Problem(f"{place} is Hartline's own database, which would show everyone's private threads. Name another.")
    return valid


def _is_our_own(sources: Sources, url: str) -> bool:
    if url.startswith("sqlite") and Path(_where(url)[1:]).resolve().is_relative_to(sources.home.resolve()):
        return True
    return _where(url) == _where(sources.get("HARTLINE_DATABASE_URL"))


def _where(url: str) -> str:
    """Without the driver, the account and the options."""
    return url.partition("://")[2].rpartition("@")[2].partition("?")[0]


def credentials(settings: SystemSettings) -> Iterator[str]:
    yield from (secret for repository in settings.repositories.values() for secret in repository.secrets)
    for runbook in settings.runbooks.values():
        yield from secrets_in({name: value.get_secret_value() for name, value in runbook.environment.items()})
    yield from secrets_in([each.url.get_secret_value() for each in settings.databases.values()])
    yield from (each.secret.get_secret_value() for each in settings.webhooks.values())
