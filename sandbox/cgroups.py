"""A cgroup for each bubblewrap sandbox, beneath Hartline's own, where the host lets it make them. It all blocks."""

import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from sandbox.backend import Controller
from sandbox.limits import CPU_PERIOD, HardStops

_CONTROLLERS: tuple[Controller, ...] = ("memory", "cpu", "pids")
_MOUNT = "/sys/fs/cgroup"
_PREFIX = "hartline-sandbox-"
_GATEWAY = "hartline-gateway"


@dataclass(frozen=True)
class Cgroups:
    parents: dict[Controller, Path]
    is_unified: bool = False

    @classmethod
    def find(cls, root: Path = Path("/")) -> Self:
        """Also removes those that a killed process has left."""
        mount, own = root / _MOUNT[1:], dict[str, str]()
        with suppress(OSError):
            for line in (root / "proc/self/cgroup").read_text().splitlines():
                _, names, path = line.split(":", 2)
                own |= dict.fromkeys(names.split(","), path.lstrip("/"))
        if "" in own and (mount / "cgroup.controllers").exists():
            found = cls(_delegated(mount / own[""]), is_unified=True)
        else:
            parents = {name: mount / name / own[name] for name in _CONTROLLERS if name in own}
            found = cls({name: parent for name, parent in parents.items() if os.access(parent, os.W_OK)})
        for leftover in {each for parent in found.parents.values() for each in parent.glob(f"{_PREFIX}*")}:
            if not psutil.pid_exists(int(leftover.name.removeprefix(_PREFIX).partition("-")[0])):
                with suppress(OSError):
                    leftover.rmdir()
        return found

    def make(self, stops: HardStops) -> "Cgroup":
        name = f"{_PREFIX}{os.getpid()}-{secrets.token_hex(4)}"
        cgroup = Cgroup({controller: parent / name for controller, parent in self.parents.items()}, self.is_unified)
        try:
            cgroup.limit(stops)
        except OSError:
            cgroup.remove()
            raise
        return cgroup


def _delegated(own: Path) -> dict[Controller, Path]:
    """In version 2, a cgroup holds either processes or limited children. So Hartline first moves into a child."""
    parent = own.parent if own.name == _GATEWAY else own
    try:
        offered = (parent / "cgroup.controllers").read_text().split()
        pids = set(map(int, (parent / "cgroup.procs").read_text().split()))
        ours = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
        if not (wanted := [name for name in _CONTROLLERS if name in offered]) or not pids <= ours:
            return {}
        (parent / _GATEWAY).mkdir(exist_ok=True)
        for pid in pids:
            with suppress(ProcessLookupError):
                (parent / _GATEWAY / "cgroup.procs").write_text(str(pid))
        (parent / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in wanted))
    except OSError:
        return {}
    return dict.fromkeys(wanted, parent)


@dataclass(frozen=True)
class Cgroup:
    folders: dict[Controller, Path]
    is_unified: bool

    @property
    def views(self) -> dict[str, Path]:
        """Where the sandbox sees it, as a container would. Node and Java size their heaps by that."""
        return {_MOUNT if self.is_unified else f"{_MOUNT}/{name}": folder for name, folder in self.folders.items()}

    def limit(self, stops: HardStops) -> None:
        values: dict[Controller, dict[str, object]] = {"pids": {"pids.max": stops.processes}}
        if self.is_unified:
            values["memory"] = {"memory.max": stops.memory_bytes, "memory.swap.max": 0}
            values["cpu"] = {"cpu.max": f"{stops.cpu_quota} {CPU_PERIOD}"}
        else:
            values["memory"] = dict.fromkeys(
                ["memory.limit_in_bytes", "memory.memsw.limit_in_bytes"], stops.memory_bytes
            )
            values["cpu"] = {"cpu.cfs_period_us": CPU_PERIOD, "cpu.cfs_quota_us": stops.cpu_quota}
        for controller, folder in self.folders.items():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
            for name, value in values[controller].items():
                # A kernel that does not count swap has no file for it.
                if "sw" not in name or (folder / name).exists():
                    (folder / name).write_text(str(value))

    def take(self, pid: int) -> None:
        for folder in set(self.folders.values()):
            (folder / "cgroup.procs").write_text(str(pid))

    def remove(self) -> None:
        """The kernel may still be ending its processes."""
        for _ in range(100):
            if not (left := {folder for folder in self.folders.values() if folder.exists()}):
                return
            try:
                for folder in left:
                    folder.rmdir()
            except OSError:
                time.sleep(0.02)
