"""Where our folders are for the engine, when we are in one of its containers and sandboxes are our siblings."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from docker import APIClient
from docker.errors import NotFound

from sandbox.backend import BackendError, Bind

# An engine mounts this file from a folder that has the container's id. The host name itself can be anything.
_OWN_ID = re.compile(r"containers/([0-9a-f]{64})/\S*hostname /etc/hostname ")


@dataclass(frozen=True)
class OwnContainer:
    id: str
    mounts: Mapping[Path, Mapping[str, Any]]
    """As the engine describes them, by their place in here."""

    @classmethod
    def find(cls, api: APIClient) -> Self | None:
        """None unless this engine runs us. Its paths are then taken to be ours."""
        with suppress(FileNotFoundError, NotFound):
            if found := _OWN_ID.search(Path("/proc/self/mountinfo").read_text(errors="replace")):
                return cls(
                    found[1], {Path(each["Destination"]): each for each in api.inspect_container(found[1])["Mounts"]}
                )
        return None

    def on_host(self, bind: Bind) -> Bind:
        """What we may only read, a sandbox may only read."""
        folder = bind.folder.resolve()
        place = next((each for each in (folder, *folder.parents) if each in self.mounts), None)
        if not place or not (mount := self.mounts[place]).get("Source"):
            raise BackendError(
                f"{folder} is only in Hartline's own container, so the engine cannot give it to a sandbox. "
                "Mount a volume or a folder of the host there, or above it."
            )
        return replace(bind, folder=mount["Source"] / folder.relative_to(place), writable=bind.writable and mount["RW"])
