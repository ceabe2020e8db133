"""What a supervisor is told when it starts: a command's environment, and its limits."""

from sandbox.backend import HOME, SKILLS, TOOLBOX, Backend
from sandbox.folders import AREAS, PACKAGES, WORKSPACE
from sandbox.limits import HardStops
from sandbox.settings import SandboxSettings

PROXY_PORT = 3128
PROXY = f"http://127.0.0.1:{PROXY_PORT}"
_LAUNCHERS = f"{HOME}/.launchers"
_PROXIES = {"http_proxy": PROXY, "https_proxy": PROXY, "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0,sandbox"}

ENVIRONMENT = {
    "PATH": f"{PACKAGES}/bin:{_LAUNCHERS}:{TOOLBOX}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
    "HOME": HOME,
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    # Where the built-in skills' scripts find the code that they share.
    "PYTHONPATH": f"{SKILLS}/.lib",
    "MPLBACKEND": "Agg",
    # Output stays in order, and is not lost when a cap ends the command.
    "PYTHONUNBUFFERED": "1",
    # BLAS would otherwise start a thread, with its buffers, for every core of the host.
    "OMP_NUM_THREADS": "2",
    "OPENBLAS_NUM_THREADS": "2",
    **_PROXIES,
    **{name.upper(): value for name, value in _PROXIES.items()},
    "NODE_USE_ENV_PROXY": "1",
    # What is installed stays with the thread. The home folder is in memory, and too small for caches.
    **dict.fromkeys(["VIRTUAL_ENV", "NPM_CONFIG_PREFIX", "CARGO_HOME", "GOPATH", "GEM_HOME"], PACKAGES),
    "NPM_CONFIG_CACHE": f"{PACKAGES}/cache/npm",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "GIT_TERMINAL_PROMPT": "0",
}


def start_frame(backend: Backend, settings: SandboxSettings) -> dict[str, object]:
    stops = HardStops(settings)
    return {
        "become": backend.become,
        "environment": ENVIRONMENT,
        "workspace": WORKSPACE,
        "toolbox": TOOLBOX,
        "packages": PACKAGES,
        "launchers": _LAUNCHERS,
        "proxy_port": PROXY_PORT,
        "output_bytes": settings.sandbox_output_bytes,
        "cpus": stops.cpus(backend),
        # Within a cgroup, commands yield only to the supervisor. Outside one, they yield to the whole machine.
        "nice": 15 if "cpu" in backend.controllers else 5,
        "limits": {
            "memory_mb": settings.sandbox_memory_mb,
            "tmp_mb": settings.sandbox_tmp_mb,
            "disk_mb": settings.sandbox_disk_mb,
            "processes": settings.sandbox_processes,
            "cpu_seconds": settings.sandbox_cpu_seconds,
            "folders": [*AREAS, PACKAGES],
            "rlimits": stops.rlimits(backend),
        },
    }
