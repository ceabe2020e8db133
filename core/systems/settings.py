"""The sections of config.yaml that each declare one kind of the team's systems."""

from pydantic import BaseModel

from core.systems.repositories import Repository
from core.systems.runbooks import Runbook


class SystemSettings(BaseModel):
    runbooks: dict[str, Runbook] = {}
    repositories: dict[str, Repository] = {}
