"""The thread's own Python environment. It lies over the read-only toolbox, and holds what pip installs."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"


def prepare(packages: Path, toolbox: Path, launchers: Path) -> None:
    """Anew at each start, since the interpreter may have changed. What a command has broken is its own loss."""
    if not toolbox.is_dir():
        return
    with suppress(OSError):
        real = (toolbox / "bin/python").resolve()
        _fresh(packages / "pyvenv.cfg").write_text(f"home = {real.parent}\ninclude-system-site-packages = false\n")
        for name in ("python", "python3", _PYTHON):
            _fresh(packages / "bin" / name).symlink_to(real)
        site = Path("lib", _PYTHON, "site-packages")
        _fresh(packages / site / "toolbox.pth").write_text(f"import site; site.addsitedir({str(toolbox / site)!r})\n")
    # Some wheels are larger than /tmp.
    with suppress(OSError):
        shutil.rmtree(packages / "tmp", ignore_errors=True)
        (packages / "tmp").mkdir()
    # The toolbox's own pip and pytest would start its interpreter, which knows nothing of the thread's packages.
    launchers.mkdir(parents=True)
    for script in (toolbox / "bin").iterdir():
        with suppress(OSError), script.open("rb") as file:
            if (start := file.read(200)).startswith(b"#!") and b"python" in start:
                variables = f"TMPDIR={packages}/tmp " * script.name.startswith("pip")
                launcher = launchers / script.name
                launcher.write_text(f'#!/bin/sh\n{variables}exec {packages}/bin/python {script} "$@"\n')
                launcher.chmod(0o755)


def _fresh(path: Path) -> Path:
    """Opening a pipe that a command had put there would block."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
