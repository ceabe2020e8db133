"""The sections of config.yaml that each declare one kind of the team's systems."""

from pydantic import BaseModel

from core.systems.databases import NamedDatabase
from core.systems.repositories import Repository
from core.systems.runbooks import Runbook
from core.webhooks.settings import Webhook


class SystemSettings(BaseModel):
    runbooks: dict[str, Runbook] = {}
    databases: dict[str, NamedDatabase] = {}
    webhooks: dict[str, Webhook] = {}
    repositories: dict[str, Repository] = {}
