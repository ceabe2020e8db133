"""The sandbox back ends that tests run on, and the variables that select each."""

import functools
import os
import shutil
import subprocess

import platformdirs

from sandbox.settings import SandboxSettings
from tests.needs import missing

# `make test-kubernetes` sets these, and so runs the contract in pods.
_KUBERNETES = {name: os.environ.get(f"HARTLINE_KUBERNETES_{name.upper()}") for name in ("namespace", "pod", "template")}
BACKENDS = ["kubernetes"] if all(_KUBERNETES.values()) else ["bubblewrap", "docker"]
# The user's own cache, so that the toolbox is built once.
CACHE = platformdirs.user_cache_path("hartline")
# Read now, before any test changes the environment. Tests never reach for an engine that they were not given.
_DOCKER = {name: os.environ.get(name) for name in ("DOCKER_HOST", "HARTLINE_SANDBOX_IMAGE")}


def backend_env(name):
    """The variables that make Hartline use this back end. Skips the test where it cannot run."""
    if name == "kubernetes":
        return {"HARTLINE_SANDBOX": name} | {
            f"HARTLINE_KUBERNETES_{key.upper()}": each for key, each in _KUBERNETES.items()
        }
    if name == "docker":
        if not all(_DOCKER.values()):
            missing("a Docker engine: export what `tests/sandbox/docker_engine.sh start DIR` prints")
        return {"HARTLINE_SANDBOX": name, **_DOCKER}
    if not _bubblewrap_works():
        missing("bubblewrap, with user namespaces: run deploy/bootstrap.sh")
    return {"HARTLINE_SANDBOX": name}


def backend_settings(name, **fields):
    if name == "kubernetes":
        fields = {f"kubernetes_{key}": each for key, each in _KUBERNETES.items()} | fields
    return SandboxSettings(sandbox=name, sandbox_image=backend_env(name).get("HARTLINE_SANDBOX_IMAGE"), **fields)


@functools.cache
def _bubblewrap_works():
    trial = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(trial, capture_output=True).returncode == 0
