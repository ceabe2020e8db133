"""What sandboxes leave on the host, as seen from outside them."""

import asyncio
import secrets
from contextlib import closing

import docker
import psutil

from tests.deploy.kubernetes import contract


async def until(condition):
    async with asyncio.timeout(60):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found


def unique_sleep():
    """A long command that can be told from every other process on the machine."""
    return f"sleep 300.{secrets.randbelow(10**12)}"


def processes(command):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == command.split()]


def containers(home):
    """The ids of the containers, in any state, that mount something from this data folder."""
    with closing(docker.from_env()) as client:
        listed = client.api.containers(all=True)
    return [each["Id"] for each in listed if any(mount["Source"].startswith(f"{home}/") for mount in each["Mounts"])]


def launchers(home):
    """The bubblewrap processes that mount something from this data folder."""
    return [
        each
        for each in psutil.process_iter(["name", "cmdline"])
        if each.info["name"] == "bwrap" and any(word.startswith(f"{home}/") for word in each.info["cmdline"] or ())
    ]


def live_sandboxes(backend, home):
    return {"docker": containers, "bubblewrap": launchers, "kubernetes": contract.running_pods}[backend](home)


async def destroy_sandbox(backend, home):
    [sandbox] = live_sandboxes(backend, home)
    if backend == "docker":
        with closing(docker.from_env()) as client:
            client.api.remove_container(sandbox, force=True)
    elif backend == "kubernetes":
        await asyncio.to_thread(contract.RELEASE.kubectl, "delete", "pod", sandbox)
    else:
        inside = sandbox.children(recursive=True)
        sandbox.kill()
        await until(lambda: not any(map(_is_running, inside)))


def _is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
