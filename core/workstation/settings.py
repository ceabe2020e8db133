"""The settings of a sandbox's network and mounts."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from core.policy.settings import Names, Roles
from sandbox.addresses import Policy
from sandbox.egress.hosts import Hosts
from sandbox.egress.services import Service


def _hosts(listed: tuple[str, ...]) -> tuple[str, ...]:
    Hosts(listed)
    return listed


HostList = Annotated[Names, AfterValidator(_hosts)]


class NamedService(Service):
    channels: Names = Field(min_length=1)
    roles: Roles = Field(("member", "admin"), min_length=1)


class Mount(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: Path
    channels: Names = Field(min_length=1)
    writable: bool = False
    description: str = Field("", max_length=300)

    @field_validator("path")
    @classmethod
    def _is_absolute(cls, given: Path) -> Path:
        if not given.expanduser().is_absolute():
            raise ValueError("it should be a whole path, such as /srv/reports")
        return given.expanduser()


class WorkstationSettings(BaseModel):
    network_allow: HostList = Field((), description="Hosts and presets that every sandbox may connect to.")
    network_private: tuple[str, ...] = Field(
        (), description="Hosts and CIDR ranges that may be allowed though private."
    )
    services: dict[str, NamedService] = {}
    mounts: dict[str, Mount] = {}

    @field_validator("network_private")
    @classmethod
    def _private_hosts_or_ranges(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        Policy(listed)
        return listed
