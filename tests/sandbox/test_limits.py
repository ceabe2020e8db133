"""The contract for hogs, on every back end, and on a host that grants no cgroups. Each hog is bounded."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest
import pytest_asyncio

from sandbox.cgroups import Cgroups
from sandbox.grant import Grant
from sandbox.limits import HardStops
from sandbox.settings import SandboxSettings
from sandbox.workstation import Workstation
from tests.needs import missing
from tests.sandbox.backends import BACKENDS
from tests.sandbox.conftest import open_in
from tests.sandbox.observe import processes, unique_sleep, until
from tests.sandbox.test_commands import python

pytestmark = pytest.mark.asyncio(loop_scope="module")

CAPS = {"sandbox_memory_mb": 128, "sandbox_tmp_mb": 8, "sandbox_processes": 40, "sandbox_disk_mb": 30}
STAY = "import time; time.sleep(60)"
HOGS = {
    "memory": (python(f"held = b'x' * (180 << 20); {STAY}"), "memory limit of 128 MB"),
    "processes": ("for n in {1..200}; do sleep 60 & done; wait", "process limit of 40"),
    "threads": (
        python("import threading, time\nfor _ in range(60): threading.Timer(60, int).start()"),
        "process limit of 40",
    ),
    "one file": ("head -c 200M /dev/zero >big; status=$?; sleep 0.1; exit $status", "disk limit of 30 MB"),
    "many files": ("for n in {1..50}; do head -c 4M /dev/zero >$n; done; sleep 60", "disk limit of 30 MB"),
    "empty files": ("seq 9000 | xargs touch; sleep 60", "disk limit of 30 MB"),
    "a hidden folder": (
        "mkdir -m 300 in; for n in {1..10}; do head -c 4M /dev/zero >in/$n; done; sleep 60",
        "disk limit of 30 MB",
    ),
    "deleted files": (
        "for n in {1..10}; do exec {fd}>$n; rm $n; head -c 4M /dev/zero >&$fd; done; sleep 60",
        "disk limit of 30 MB",
    ),
    "output": ("head -c 1G /dev/zero", "output limit"),
}


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=[*BACKENDS, "no cgroups"])
async def small(request, tmp_path_factory):
    has_cgroups = request.param in BACKENDS
    backend = request.param if has_cgroups else "bubblewrap"
    sandboxes = await open_in(tmp_path_factory.mktemp("small"), backend, sandbox_cgroups=has_cgroups, **CAPS)
    yield sandboxes
    await sandboxes.close()


@pytest.mark.parametrize("hog", HOGS)
async def test_a_hog_is_stopped_and_named_while_another_thread_goes_on(small, hog):
    command, limit = HOGS[hog]
    hogging = asyncio.create_task(small.run("hog", command, 50))
    answers = [(await small.run("other", "echo here")).output]
    while not hogging.done():
        answers.append((await small.run("other", "echo here; sleep 0.05")).output)

    assert f"Stopped: the command passed the {limit}" in hogging.result().describe()
    assert set(answers) == {"here\n"}
    assert (await small.run("hog", "rm -rf ./*; echo tidied")).describe() == "tidied"


async def test_over_the_disk_limit_a_thread_can_read_and_delete_but_write_only_then(small):
    await small.run("full", "for n in {1..10}; do head -c 4M /dev/zero >$n; done")

    assert (await small.run("full", "cat 1 | wc -c")).describe() == str(4 << 20)
    assert "over the disk limit of 30 MB" in small.live("full").take_news()[0].text
    assert (await small.run("full", "head -c 20M /dev/zero >more")).ended_by == "disk"
    assert (small.folders("full").root / "workspace/more").stat().st_size <= 1 << 20
    assert (await small.run("full", "rm ./*")).describe() == "(no output)"
    assert (await small.run("full", "head -c 20M /dev/zero >more")).describe() == "(no output)"


async def test_processes_that_outlive_their_command_are_held_too_and_the_next_result_says_so(small):
    sleep = unique_sleep()
    await small.run(
        "stray", f"mkfifo /tmp/go; {{ cat /tmp/go; for n in {{1..60}}; do ({sleep} &); done; }} & {sleep} &"
    )
    await until(lambda: processes(sleep))
    await small.run("stray", "echo >/tmp/go")

    await until(lambda: not processes(sleep))
    assert (await small.run("stray", "echo next")).output == "next\n"
    assert "background was stopped: it passed the process limit" in small.live("stray").take_news()[0].text


async def test_the_disk_limit_ends_a_noisy_job_and_spares_those_that_wrote_nothing(small):
    sandbox = Workstation(small, "jobs", Grant())
    noisy = await sandbox.start_job("mkfifo /tmp/go; cat /tmp/go; head -c 40M /dev/zero; sleep 60")
    quiet = await sandbox.start_job("for n in {1..1000}; do sleep 0.05; done")

    await sandbox.run("until [ -p /tmp/go ]; do sleep 0.02; done; echo >/tmp/go")
    assert (await sandbox.wait_for(noisy, 50)).ended_by == "disk"
    await sandbox.run("rm -r .hartline")
    sandbox.take_news()
    small.folders("jobs").write("../uploads/large", bytes(40 << 20))

    async with asyncio.timeout(30):
        while not any("over the disk limit" in news.text for news in sandbox.take_news()):
            assert (await sandbox.run("echo hi")).describe() == "hi"
    assert sandbox.jobs[quiet].process.is_running
    await sandbox.stop_job(quiet)


async def test_a_job_that_fails_is_not_blamed_for_another_command_s_limit(small):
    sandbox = Workstation(small, "blame", Grant())
    job = await sandbox.start_job("mkfifo /tmp/go; read </tmp/go; exit 1")

    hog = python("import threading\nfor _ in range(200): threading.Timer(60, int).start()")
    assert (await sandbox.run(hog, 50)).ended_by == "processes"
    await sandbox.run("echo >/tmp/go")

    result = await sandbox.wait_for(job, 50)
    assert (result.exit_code, result.ended_by) == (1, None)


async def test_a_command_that_computes_for_too_long_is_stopped(small):
    settings = small.settings
    small.settings = settings.model_copy(update={"sandbox_cpu_seconds": 0.2})
    try:
        idle, busy = await small.run("cpu", "sleep 0.5"), await small.run("cpu", "while :; do :; done", 50)
    finally:
        small.settings = settings

    assert (idle.ended_by, busy.ended_by) == (None, "cpu")
    assert "CPU time limit of 0.2 s" in busy.describe()


async def test_what_is_reported_to_be_in_force_is_what_the_kernel_holds(small):
    stops, cgroup = HardStops(small.settings), "/sys/fs/cgroup"
    files = {
        "memory": (f"{cgroup}/memory.max {cgroup}/memory/memory.limit_in_bytes", stops.memory_bytes),
        "processes": (f"{cgroup}/pids.max {cgroup}/pids/pids.max", stops.processes),
        "CPU": (f"{cgroup}/cpu.max {cgroup}/cpu/cpu.cfs_quota_us", stops.cpu_quota),
    }
    for limit, (paths, value) in files.items():
        found = (await small.run("main", f"cat {paths} 2>/dev/null; true")).output.split()[:1]
        assert found == ([str(value)] if "cgroup" in small.limits[limit] else [])
        assert (await small.run("main", f"for f in {paths}; do [ ! -w $f ] || exit; done")).exit_code == 0
    if not small.settings.sandbox_cgroups:
        assert "resource limit" in small.limits["memory"]
        assert "MemoryError" in (await small.run("main", python("bytearray(4 << 30)"))).output
        assert (await small.run("main", "ulimit -Hu")).output == f"{stops.processes}\n"


async def test_a_cgroup_catches_memory_that_sampling_cannot_see(small):
    if not small.settings.sandbox_cgroups:
        assert "cgroup" not in small.limits["memory"]
        return
    if "cgroup" not in small.limits["memory"]:
        missing("a host that grants cgroups")
    hog = "import os\nfor _ in range(20): os.write(os.memfd_create('held'), bytes(20 << 20))"

    assert (await small.run("memfd", python(hog))).ended_by == "memory"


def unified_host(root, *pids):
    """The files of a version 2 hierarchy, in which we are in the cgroup `unit`."""
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/cgroup").write_text("0::/unit\n")
    (unit := root / "sys/fs/cgroup/unit").mkdir(parents=True)
    for folder in (unit, unit.parent):
        (folder / "cgroup.controllers").write_text("cpuset io memory pids\n")
    (unit / "cgroup.procs").write_text("".join(f"{pid}\n" for pid in pids))
    return unit


async def test_in_a_version_2_cgroup_of_its_own_hartline_steps_aside_and_limits_children(tmp_path):
    unit = unified_host(tmp_path, os.getpid())

    cgroup = Cgroups.find(tmp_path).make(HardStops(SandboxSettings(**CAPS)))

    assert (unit / "hartline-gateway/cgroup.procs").read_text() == str(os.getpid())
    assert (unit / "cgroup.subtree_control").read_text() == "+memory +pids"
    written = {path.name: path.read_text() for path in cgroup.views["/sys/fs/cgroup"].iterdir()}
    assert written == {"memory.max": str(200 << 20), "pids.max": "104"}


async def test_a_version_2_cgroup_that_others_share_is_left_alone(tmp_path):
    unit = unified_host(tmp_path, os.getpid(), os.getppid())

    assert not Cgroups.find(tmp_path).parents
    assert sorted(path.name for path in unit.iterdir()) == ["cgroup.controllers", "cgroup.procs"]


async def test_a_dead_process_s_cgroups_are_removed_at_start_and_a_living_one_s_are_not():
    if not (parents := set(Cgroups.find().parents.values())):
        missing("a host that grants cgroups")
    with subprocess.Popen(["true"]) as dead:  # noqa: ASYNC220
        pass
    left, living = ([parent / f"hartline-sandbox-{pid}-0" for parent in parents] for pid in (dead.pid, os.getpid()))
    for folder in (*left, *living):
        folder.mkdir()

    Cgroups.find()

    assert not any(map(Path.exists, left))
    for folder in living:
        folder.rmdir()
