"""The settings of a sandbox's network and mounts."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator
from yarl import URL

from core.policy.settings import Limited, Names
from sandbox.addresses import Policy
from sandbox.egress.hosts import Hosts
from sandbox.egress.services import Service


def _hosts(listed: tuple[str, ...]) -> tuple[str, ...]:
    Hosts(listed)
    return listed


HostList = Annotated[Names, AfterValidator(_hosts)]


class NamedService(Service, Limited):
    pass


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
    sandbox_url: str | None = Field(None, description="Sandboxes' hosts go under this: https://sandboxes.example.")
    link_minutes: float = Field(15, ge=1, le=7 * 24 * 60, description="How long a link from `code` can be opened.")
    link_session_hours: float = Field(8, ge=0.01, le=24 * 30, description="How long it then works in that browser.")

    @field_validator("sandbox_url")
    @classmethod
    def _is_a_domain(cls, given: str | None) -> str | None:
        if given is None:
            return None
        url = URL(given.replace("://*.", "://", 1))
        is_named = re.fullmatch(r"([a-z0-9-]{1,63}\.)*[a-z][a-z0-9-]{0,62}", url.raw_host or "")
        if not is_named or url.scheme not in ("http", "https") or url.raw_path_qs != "/" or url.user or url.fragment:
            raise ValueError("it should be a scheme, a domain and any port, such as https://sandboxes.example")
        if url.scheme == "http" and url.host != "localhost":
            raise ValueError("only localhost can do without https, since a link gives a shell")
        return str(url.origin())

    @field_validator("network_private")
    @classmethod
    def _private_hosts_or_ranges(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        Policy(listed)
        return listed
