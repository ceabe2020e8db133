"""The hard stops behind the supervisor's limits, and which of them a back end has.

The supervisor samples, so that it can end the right command and say why. The kernel holds whatever is quicker than
that, a little further out.
"""

import os
import random
import resource
from contextlib import suppress
from dataclasses import dataclass

from sandbox.backend import Backend
from sandbox.settings import SandboxSettings

CPU_PERIOD = 100_000
_SUPERVISOR_MB = 64
_SPARE_PROCESSES = 64
_UNTOUCHED_MB = 2048
"""A process maps more than it uses, most of all for its threads' stacks."""


@dataclass(frozen=True)
class HardStops:
    settings: SandboxSettings

    @property
    def memory_bytes(self) -> int:
        """A cgroup counts /tmp as well."""
        return (self.settings.sandbox_memory_mb + self.settings.sandbox_tmp_mb + _SUPERVISOR_MB) << 20

    @property
    def processes(self) -> int:
        return self.settings.sandbox_processes + _SPARE_PROCESSES

    @property
    def cpu_quota(self) -> int:
        return round(self.settings.sandbox_cpus * CPU_PERIOD)

    def rlimits(self, backend: Backend) -> dict[str, int]:
        """For what no cgroup holds."""
        limits = {}
        if "memory" not in backend.controllers:
            limits["RLIMIT_DATA"] = self.memory_bytes + (_UNTOUCHED_MB << 20)
        if "pids" not in backend.controllers and backend.has_own_users:
            limits["RLIMIT_NPROC"] = self.processes
        return limits

    def cpus(self, backend: Backend) -> list[int]:
        """Those to keep to, where there is no quota."""
        if "cpu" in backend.controllers or not backend.has_own_users:
            return []
        ours = list(os.sched_getaffinity(0))
        return random.sample(ours, min(len(ours), max(1, round(self.settings.sandbox_cpus))))


def allow_many_files() -> None:
    """Each connection of a sandbox takes descriptors of ours, and the usual soft limit is 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def in_force(settings: SandboxSettings, backend: Backend) -> dict[str, str]:
    """Each limit in words, with what holds a command to it."""
    stops, held = HardStops(settings), backend.controllers
    counted = "resource limit" if "RLIMIT_NPROC" in stops.rlimits(backend) else "sampling only"
    shared = "cgroup" if "cpu" in held else "affinity and priority" if stops.cpus(backend) else "priority only"
    return {
        "memory": f"{settings.sandbox_memory_mb} MB ({'cgroup' if 'memory' in held else 'sampling, resource limit'})",
        "CPU": f"{settings.sandbox_cpus:g} cores ({shared}), {settings.sandbox_cpu_seconds:g} s a command (sampling)",
        "processes": f"{settings.sandbox_processes} ({'cgroup' if 'pids' in held else counted})",
        "disk": f"{settings.sandbox_disk_mb} MB (sampling, resource limit)",
        "time": f"{settings.sandbox_command_seconds:g} s, or {settings.sandbox_job_seconds:g} s in the background",
        "sandboxes": f"{settings.max_sandboxes} at once",
    }
