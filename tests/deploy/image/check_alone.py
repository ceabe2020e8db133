"""The image under plain `docker run`."""

import asyncio
import json
import os
import socket
from contextlib import closing
from pathlib import Path

import docker
import pytest
from docker.errors import ContainerError

from sandbox.containers import OWNER_LABEL
from tests.bots.jobs import SALES, TOTAL, chart_the_total
from tests.emulators.base import until
from tests.installed import GUARD
from tests.sandbox.backends import backend_env

IMAGE = "hartline:local"


@pytest.fixture
def engine():
    backend_env("docker")
    with closing(docker.from_env()) as client:
        yield client


@pytest.fixture
def run(engine, model):
    """With no capabilities and a root that cannot be written, as Kubernetes runs it. It has the host's name."""
    ours = backend_env("docker")
    plug = Path(ours["DOCKER_HOST"].removeprefix("unix://"))

    def run(*command, env=(), volumes=(), **options):
        usual = {
            "environment": {**model.env, **ours, "DOCKER_HOST": "unix:///run/docker.sock", "PYTHONPATH": "/guard"}
            | {"HARTLINE_HOST": "127.0.0.1", "HARTLINE_PORT": "0", **dict(env)},
            "volumes": [f"{plug}:/run/docker.sock", f"{GUARD}:/guard:ro", *volumes],
            "group_add": [plug.stat().st_gid],
            "network_mode": "host",
            "cap_drop": ["ALL"],
            "read_only": True,
            "tmpfs": {"/tmp": ""},
            "remove": True,
        }
        return asyncio.to_thread(engine.containers.run, IMAGE, list(command), **usual | options)

    return run


async def test_it_is_not_root_and_holds_only_the_program(run):
    told = await run("id -u; ls -A /app /data; find /app -name .env", entrypoint=["sh", "-c"])
    user, *names = told.decode().split()
    assert user == "10001"
    assert set(names) == {
        *("/data:", "/app:", "adapters", "bots", "core", "deploy", "sandbox", "skills", "storage"),
        *("LICENSE", "README.md", "pyproject.toml", "requirements.lock"),
    }


async def test_it_does_the_main_job_in_a_sibling_with_its_data_in_a_folder_of_the_host(run, model, tmp_path):
    model.script = chart_the_total
    (tmp_path / "sales.csv").write_bytes(SALES)
    os.chown(tmp_path, 10001, 10001)

    told = await run("ask", "Chart them", "--file=sales.csv", "--json", volumes=[f"{tmp_path}:/data"])

    assert TOTAL in json.dumps(json.loads(told))
    assert (tmp_path / "hartline-output/chart.png").read_bytes().startswith(b"\x89PNG")
    [made] = tmp_path.glob("threads/**/chart.png")
    assert made.stat().st_uid == 10001


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"env": {"HARTLINE_HOME": "/tmp/data"}}, "only in Hartline's own container.*Mount a volume"),
        ({"group_add": []}, "may not use the Docker engine.*--group-add"),
        # With a file of its own there, it cannot tell which container it is.
        ({"volumes": [f"{__file__}:/etc/hostname:ro"]}, "does not see that folder.*at the same paths"),
    ],
)
async def test_it_says_why_it_can_have_no_sandbox(run, options, words):
    with pytest.raises(ContainerError, match=words):
        await run("sandbox", **options)


async def test_a_container_leaves_alone_the_sandboxes_of_others_with_the_same_host_name(run, engine):
    image = backend_env("docker")["HARTLINE_SANDBOX_IMAGE"]
    of_the_host = engine.containers.create(image, "true", labels={OWNER_LABEL: f"{socket.gethostname()}:{os.getpid()}"})
    pool = "Docker.connect(SandboxSettings(sandbox_image=sys.argv[1]), skills=Path('/data'), parts=Path('/cache'), report=None)"
    program = f"""
import sys, time
from pathlib import Path
from sandbox.containers import Docker, SandboxSettings
print({pool}._create([], SandboxSettings()), flush=True)
time.sleep(120)
"""
    # A neighbour that has created a sandbox and not yet started it, under a process id that the other does not have.
    shell = ["sh", "-c", 'for _ in $(seq 99); do /bin/true; done; python -c "$0" "$1"; exit']
    neighbour = await run(program, image, entrypoint=shell, detach=True)
    try:
        of_the_neighbour = engine.containers.get((await until(neighbour.logs)).decode().strip())

        assert b"docker" in await run("sandbox")

        left = {each.id for each in engine.containers.list(all=True, filters={"label": OWNER_LABEL})}
        assert left == {of_the_host.id, of_the_neighbour.id}
        of_the_neighbour.remove()
    finally:
        of_the_host.remove()
        neighbour.kill()
