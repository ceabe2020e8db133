"""What a back end does: start the supervisor in isolation, and hand back its one connection."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal, Protocol

from sandbox.settings import SandboxSettings
from sandbox.supervisor import MODULES

SKILLS = "/mnt/skills"
TOOLBOX = "/opt/toolbox"
PARTS = "/opt/parts"
HOME = "/tmp/home"
PYTHON = f"{TOOLBOX}/bin/python"
"""For programs of ours, which nothing that the agent installs should change."""
BACKLOG_BYTES = 128 << 20
"""No supervisor that reads its input lets this much wait."""

SUPERVISOR = json.dumps(
    {name: files("sandbox.supervisor").joinpath(f"{name}.py").read_text("utf-8") for name in MODULES}
).encode()
_LOADER = f"""
import json, sys
package = sys.modules["sandbox.supervisor"] = type(sys)("sandbox.supervisor")
for name, source in json.loads(sys.stdin.buffer.read({len(SUPERVISOR)})).items():
    module = sys.modules["sandbox.supervisor." + name] = vars(package)[name] = type(sys)(name)
    exec(compile(source, name, "exec"), vars(module))
package.main.main()
"""
PYTHON_ARGUMENTS = ("-I", "-S", "-c", _LOADER)

Controller = Literal["memory", "cpu", "pids"]


class BackendError(Exception):
    """A back end does not work. The message is for the operator, and may hold host paths."""


class Unbuilt(Exception):
    """A back end is there, but its toolbox or image is not, and was not to be built. The message is its name."""


@dataclass(frozen=True)
class Bind:
    inside: str
    folder: Path
    writable: bool = True


class Connection(Protocol):
    def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes:
        """The next bytes from the supervisor; none once it has gone."""

    async def close(self) -> str:
        """End the sandbox, and return the start of what it wrote to standard error."""


class Backend(Protocol):
    @property
    def become(self) -> int | None:
        """The user that the supervisor must change to, where the back end cannot start it as that user."""

    @property
    def controllers(self) -> frozenset[Controller]:
        """Those with which a cgroup holds each sandbox."""

    @property
    def has_own_users(self) -> bool:
        """Whether the kernel counts a sandbox's processes apart from all others of its user."""

    async def start(self, binds: Sequence[Bind], settings: SandboxSettings) -> Connection: ...

    async def close(self) -> None: ...
