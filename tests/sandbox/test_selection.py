"""Which back end is chosen, and what the operator is told when there is none."""

import os
import shutil
import subprocess
import sys

import pytest

from sandbox.advice import PROFILE, explain_bubblewrap
from sandbox.pool import SandboxError, open_sandboxes
from sandbox.settings import SandboxSettings
from tests.sandbox.backends import backend_env

REFUSED = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


@pytest.fixture
def replace_bwrap(tmp_path, monkeypatch):
    def replace_bwrap(script):
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return replace_bwrap


async def choose(folder, **fields):
    settings = SandboxSettings(**fields)
    return await open_sandboxes(settings, home=folder / "home", cache=folder / "cache", skills=folder, report=print)


@pytest.mark.parametrize(("name", "advice"), [("none", "Set it to auto"), ("kubernetes", "The Helm chart sets them")])
async def test_without_a_shell_files_still_work_and_nothing_runs_on_the_host(tmp_path, name, advice):
    sandboxes = await choose(tmp_path, sandbox=name)
    sandboxes.folders("main").write("notes.txt", b"notes")

    assert sandboxes.backend is None
    assert advice in sandboxes.advice
    with pytest.raises(SandboxError, match="no shell"):
        await sandboxes.run("main", f"touch {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()


async def test_without_its_client_the_kubernetes_back_end_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes", None)

    assert "the `kubernetes` extra" in (await choose(tmp_path, sandbox="kubernetes")).advice


@linux_only
async def test_when_nothing_works_each_cause_is_named_and_nothing_is_downloaded(tmp_path, monkeypatch, replace_bwrap):
    replace_bwrap(f"echo '{REFUSED}' >&2; exit 1")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")

    sandboxes = await choose(tmp_path)

    assert sandboxes.backend is None
    assert REFUSED in sandboxes.advice
    assert "Install Docker and start it" in sandboxes.advice
    assert not (tmp_path / "cache").exists()


async def test_auto_goes_on_to_docker_but_a_named_back_end_is_never_swapped(tmp_path, replace_bwrap):
    image = backend_env("docker")["HARTLINE_SANDBOX_IMAGE"]
    replace_bwrap("exit 1")

    automatic = await choose(tmp_path, sandbox_image=image)
    await automatic.close()
    named = await choose(tmp_path, sandbox="bubblewrap", sandbox_image=image)

    assert (automatic.backend, named.backend) == ("docker", None)
    assert "HARTLINE_SANDBOX is bubblewrap, which does not work" in named.advice


async def test_a_named_image_that_is_absent_gets_advice(tmp_path):
    backend_env("docker")

    assert "docker pull absent:1" in (await choose(tmp_path, sandbox="docker", sandbox_image="absent:1")).advice


async def test_a_bubblewrap_too_old_to_size_tmp_still_has_it_bounded(open_pool, replace_bwrap):
    backend_env("bubblewrap")
    replace_bwrap(f'[ "$1" = --help ] || exec {shutil.which("bwrap")} "$@"')
    sandboxes = await open_pool("bubblewrap", sandbox_tmp_mb=4)

    with pytest.raises(SandboxError):
        await sandboxes.run("main", "head -c 8M /dev/zero >/tmp/big; sleep 30")

    assert (await sandboxes.run("main", "ls /tmp")).output == "home\n"


@linux_only
@pytest.mark.parametrize(
    ("sign", "content", "advice"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", f"sudo install -m 644 '{PROFILE}'"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "needs permission"),
        (".dockerenv", "", "--security-opt seccomp=unconfined"),
        ("run/.containerenv", "", "--security-opt seccomp=unconfined"),
        ("proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces="),
    ],
    ids=["ubuntu", "unrestricted", "docker", "podman", "sysctl"],
)
def test_a_refusal_is_explained_by_the_signs_on_the_machine(tmp_path, sign, content, advice):
    (tmp_path / sign).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / sign).write_text(content)

    assert advice in explain_bubblewrap(REFUSED, tmp_path)
    assert advice not in explain_bubblewrap("bwrap: Unknown option --perms", tmp_path)


async def test_a_thread_id_cannot_lead_out_of_the_data_folder(tmp_path):
    with pytest.raises(ValueError, match="cannot name a folder"):
        (await choose(tmp_path, sandbox="none")).folders("../other")


def test_importing_the_pool_loads_no_back_end():
    check = "import sys, sandbox.pool; assert not {'docker', 'kubernetes', 'uv', 'filelock'} & set(sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
