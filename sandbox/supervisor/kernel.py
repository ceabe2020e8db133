"""What the kernel knows of the sandbox's processes, and ending them."""

import ctypes
import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_CHILD_SUBREAPER = 1, 4, 24, 36
_TICKS = os.sysconf("SC_CLK_TCK")
_MOST_ROUNDS = 20

_libc = ctypes.CDLL(None)


class Process(NamedTuple):
    pid: int
    threads: int
    cpu_seconds: float
    """With those of the children that it has waited for."""


def prctl(option: int, value: int) -> bool:
    return bool(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) == 0)


def become(user: int) -> None:
    """Give up root, and with it the means to gain capabilities in a new user namespace."""
    Path("/proc/sys/user/max_user_namespaces").write_text("0")
    capability = 0
    while prctl(PR_CAPBSET_DROP, capability):
        capability += 1
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def numbers(path: str) -> dict[str, int]:
    """The `name number` lines of a kernel file; none if it has gone."""
    try:
        lines = [line.split() for line in Path(path).read_bytes().split(b"\n")]
    except OSError:
        return {}
    return {row[0].decode().rstrip(":"): int(row[1]) for row in lines if len(row) > 1 and row[1].isdigit()}


def process_trees() -> dict[int, list[Process]]:
    """Every other process, grouped under the child of ours that it descends from."""
    children = defaultdict(list)
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with suppress(OSError, IndexError):
                fields = (entry / "stat").read_bytes().rpartition(b")")[2].split()
                process = Process(int(entry.name), int(fields[17]), sum(map(int, fields[11:15])) / _TICKS)
                children[int(fields[1])].append(process)
    trees = {root.pid: [root] for root in children[1]}
    for tree in trees.values():
        for process in tree:
            tree.extend(children.pop(process.pid, ()))
    return trees


def kill_trees(is_doomed: Callable[[int], bool]) -> set[int]:
    """All are stopped before any is killed, so that none slips out of its tree, or forks into the freed room."""
    stopped: set[int] = set()
    for _ in range(_MOST_ROUNDS):
        doomed = {process.pid for root, tree in process_trees().items() if is_doomed(root) for process in tree}
        if doomed <= stopped:
            _signal(doomed, signal.SIGKILL)
            return doomed
        _signal(doomed, signal.SIGSTOP)
        stopped |= doomed
    # They outrun us. This reaches every process of the sandbox in one step.
    _signal([-1], signal.SIGKILL)
    return stopped


def see_out(pids: Iterable[int], seconds: float) -> None:
    """Wait for killed processes to die. Until then one keeps its ports and its locks, though its parent has ended."""
    deadline = time.monotonic() + seconds
    for pid in pids:
        with suppress(OSError, IndexError):
            stat = Path(f"/proc/{pid}/stat")
            while stat.read_bytes().rpartition(b")")[2].split()[0] != b"Z" and time.monotonic() < deadline:
                time.sleep(0.002)


def _signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def resident_kb(pid: int) -> int:
    status = numbers(f"/proc/{pid}/status")
    return sum(status.get(name, 0) for name in ("RssAnon", "RssShmem", "VmSwap"))


def proportional_kb(pid: int) -> int:
    """Slower than `resident_kb`, but counts the pages that forked workers share only once."""
    rollup = numbers(f"/proc/{pid}/smaps_rollup")
    if "Pss_Anon" not in rollup:
        return resident_kb(pid)
    return sum(rollup.get(name, 0) for name in ("Pss_Anon", "Pss_Shmem", "SwapPss"))


def written_bytes(pid: int) -> int:
    return numbers(f"/proc/{pid}/io").get("write_bytes", 0)


def interventions() -> dict[str, int]:
    """How often the sandbox's cgroup, of either version, has killed for memory and has refused a process."""
    memory = numbers("/sys/fs/cgroup/memory.events") or numbers("/sys/fs/cgroup/memory/memory.oom_control")
    pids = numbers("/sys/fs/cgroup/pids.events") or numbers("/sys/fs/cgroup/pids/pids.events")
    return {"memory": memory.get("oom_kill", 0), "processes": pids.get("max", 0)}
