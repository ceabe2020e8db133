"""What only pods do. The contract that all back ends share is in tests/sandbox."""

import asyncio
import json
import signal
import sys
from pathlib import Path

import pytest

from sandbox.backend import Bind
from sandbox.grant import Grant
from sandbox.limits import HardStops
from sandbox.pods.cluster import is_abandoned
from sandbox.pool import SandboxError, open_sandboxes
from sandbox.settings import LONGEST_POD_START
from tests.deploy.kubernetes.contract import RELEASE, add_owner, pods, running_pods
from tests.deploy.kubernetes.release import IDLE, SEALED
from tests.emulators.base import until
from tests.sandbox.backends import CACHE, backend_env, backend_settings
from tests.sandbox.conftest import open_pool  # noqa: F401
from tests.sandbox.observe import processes, unique_sleep
from tests.sandbox.test_lifecycle import GATEWAY

# ruff: noqa: F811


@pytest.fixture
def upgrade():
    yield lambda sandbox: RELEASE.install(IDLE, SEALED, {"sandbox": sandbox})
    RELEASE.install(IDLE, SEALED)


@pytest.fixture
async def replica(tmp_path):
    """Starts a process that is in the middle of a command, and gives it with its data folder."""
    started = []

    async def replica(name, **fields):
        settings, sleep = backend_settings("kubernetes", **fields).model_dump_json(), unique_sleep()
        arguments = [sys.executable, "-c", GATEWAY, settings, tmp_path / name, CACHE, sleep]
        started.append(await asyncio.create_subprocess_exec(*arguments))
        await until(lambda: processes(sleep), timeout=240)
        return started[-1], tmp_path / name

    yield replica
    for process in started:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def advice(home, cache=CACHE, **fields):
    settings = backend_settings("kubernetes", **fields)
    sandboxes = await open_sandboxes(settings, home=home, cache=cache, skills=home / "skills", report=print)
    await sandboxes.close()
    return sandboxes.advice


async def test_a_pod_has_only_its_thread_s_folders_no_token_and_the_limits_that_are_reported(open_pool, tmp_path):
    sandboxes = await open_pool("kubernetes", sandbox_cpus=0.5)
    stops, files = HardStops(sandboxes.settings), "memory.max memory/memory.limit_in_bytes cpu.max cpu/cpu.cfs_quota_us"

    held = await sandboxes.run("main", f"cd /sys/fs/cgroup; cut -d' ' -f1 {files} 2>/dev/null")
    extras = await sandboxes.run("main", "ls -d /{var/,}run/secrets {/dev,/root}/termination-log 2>/dev/null")

    assert held.output.split() == [str(stops.memory_bytes), str(stops.cpu_quota)]
    assert ["cgroup" in sandboxes.limits[each] for each in ("memory", "CPU", "processes")] == [True, True, False]
    assert extras.output == ""
    [pod], ours = pods(tmp_path).values(), tmp_path.relative_to(RELEASE.volume)
    mounts = [each for each in pod["spec"]["containers"][0]["volumeMounts"] if each["name"].startswith("claim")]
    assert {each["subPath"]: each.get("readOnly", False) for each in mounts} == {
        **{f"{ours}/home/threads/main/{name}": False for name in ("workspace", "uploads", "outputs", "packages")},
        f"{ours}/skills": True,
        "cache/hartline/parts": True,
    }


async def test_nothing_that_a_sandbox_says_reaches_the_node_s_log(open_pool, tmp_path):
    sandboxes = await open_pool("kubernetes")

    assert (await sandboxes.run("main", "echo private; echo private >&2")).output == "private\nprivate\n"

    assert RELEASE.kubectl("logs", *pods(tmp_path)) == ""


async def test_a_command_that_stops_every_process_keeps_its_sandbox(open_pool):
    sandboxes = await open_pool("kubernetes")

    await sandboxes.run("main", "touch /tmp/same; kill -TERM -1")

    assert (await sandboxes.run("main", "ls /tmp/same")).exit_code == 0


async def test_a_dead_replica_s_pod_is_removed_and_neither_a_live_one_s_nor_a_paused_one_s(replica, open_pool):
    (dead, of_dead), (paused, of_paused), (_, of_live) = [await replica(name) for name in ("dead", "paused", "live")]
    paused.send_signal(signal.SIGSTOP)
    dead.kill()
    await until(lambda: not running_pods(of_dead), timeout=120)

    await open_pool("kubernetes")

    await until(lambda: not pods(of_dead), timeout=120)
    assert len(running_pods(of_live)) == len(running_pods(of_paused)) == 1


def test_a_pod_that_never_starts_is_abandoned_only_when_no_replica_can_still_be_waiting_for_it():
    def abandoned(phase, age):
        return is_abandoned(
            {"metadata": {"creationTimestamp": "1970-01-01T00:00:00Z"}, "status": {"phase": phase}}, age
        )

    assert not abandoned("Pending", LONGEST_POD_START + 60)
    assert abandoned("Pending", 3601)
    assert not abandoned("Running", 10**6)


async def test_the_cluster_removes_the_sandboxes_of_a_replica_whose_pod_is_deleted(replica):
    add_owner("leaving")
    process, home = await replica("leaving", kubernetes_pod="leaving")
    process.send_signal(signal.SIGSTOP)
    assert running_pods(home)

    RELEASE.kubectl("delete", "pod/leaving")

    await until(lambda: not pods(home), timeout=120)


@pytest.mark.parametrize(
    ("sandbox", "fields", "words"),
    [
        ({"nodeSelector": {"pool": "none"}}, {"kubernetes_start_seconds": 5}, "Unschedulable, 0/1 nodes are available"),
        ({"image": "Not A Name"}, {}, "InvalidImageName"),
        ({"image": "registry.test/pause:1"}, {}, "Build the sandbox's image"),
        ({}, {"kubernetes_template": "other"}, 'cannot get resource "podtemplates"'),
        ({}, {"kubernetes_pod": "absent"}, 'pods "absent" not found'),
        ({}, {"cache": Path("/run/elsewhere")}, "Mount a PersistentVolumeClaim there"),
    ],
    ids=["no-node", "bad-image", "wrong-image", "template", "pod", "cache"],
)
async def test_what_is_amiss_is_named_and_leaves_no_pod(upgrade, tmp_path, sandbox, fields, words):
    upgrade(sandbox)

    assert words in await advice(tmp_path, **fields)
    assert not pods(tmp_path)


async def test_a_start_that_is_given_up_leaves_no_pod(upgrade, tmp_path):
    upgrade({"nodeSelector": {"pool": "none"}})
    starting = asyncio.create_task(advice(tmp_path))
    await until(lambda: pods(tmp_path), timeout=120)

    starting.cancel()
    await asyncio.wait([starting])

    assert not pods(tmp_path)


async def test_a_mount_that_is_on_no_claim_is_not_given(open_pool):
    sandboxes = await open_pool("kubernetes")

    with pytest.raises(SandboxError, match="could not start"):
        await sandboxes.run("main", "true", grant=Grant((Bind("/mnt/etc", Path("/etc"), writable=False),)))


def test_the_sandbox_command_shows_the_limits_and_what_is_not_installed(command, tmp_path):
    told = command("sandbox", "--json", HARTLINE_HOME=str(tmp_path), **backend_env("kubernetes"))

    shown = json.loads(told.out)
    assert (shown["backend"], shown["parts"]) == ("kubernetes", {"browser": None, "editor": None})
    assert shown["limits"]["processes"] == "1024 (sampling only)"
    assert not pods(tmp_path)
