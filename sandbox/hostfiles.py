"""The part of the host that a bubblewrap sandbox sees: what programs need to run, less anything private within it."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from sandbox.toolbox import INTERPRETER

_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec")
# Not all of /usr: /usr/local and /usr/src are where people keep their own things.
_SYSTEM = (
    *(f"{parent}/{name}" for parent in ("/usr", "") for name in _PROGRAMS),
    "/usr/share",
    "/usr/local/share/fonts",
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    # The certificates that the host trusts, and none of its keys.
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted"),
    "/etc/ca-certificates/extracted",
    # Debian keeps part of LibreOffice itself here.
    "/etc/libreoffice",
)


def host_mounts(private: Iterable[Path]) -> list[str]:
    """Bubblewrap's arguments for that view. The `private` folders are hidden, as are Hartline's and its user's."""
    arguments: list[str] = []
    shown: list[Path] = []
    for path in map(Path, _SYSTEM):
        if path.is_symlink() and path.parent in (Path("/"), Path("/usr")):
            arguments += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            shown.append(path)
    for path in _python_files():
        if path.exists() and not any(path.is_relative_to(other) for other in shown):
            shown.append(path)
    for path in shown:
        # Left to itself, bubblewrap may make the folders above a mount for their owner alone.
        arguments += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]

    hidden: list[Path] = []
    for secret in sorted({path.resolve() for path in (*private, *_own_files()) if os.access(path, os.F_OK)}):
        for path in shown:
            if path.resolve() not in secret.parents:
                continue
            inside = path / secret.relative_to(path.resolve())
            needed = any(other.is_relative_to(inside) for other in (*shown, Path(sysconfig.get_path("stdlib"))))
            if not needed and not any(inside.is_relative_to(other) for other in hidden):
                hidden.append(inside)
    for path in hidden:
        if path.is_dir():
            arguments += ["--tmpfs", str(path), "--remount-ro", str(path)]
        else:
            arguments += ["--ro-bind", os.devnull, str(path)]
    return arguments


def _python_files() -> list[Path]:
    """The interpreter and its libraries. The rest of its prefix may be somebody's home folder."""
    prefix = Path(sys.base_prefix)
    # The path that it was built for, which it finds libpython by, may lead through a link.
    built_for = Path(sysconfig.get_config_var("LIBDIR") or prefix / "lib")
    libraries = [prefix.resolve() / name for name in ("lib", sys.platlibdir)]
    return [INTERPRETER, *libraries, *([built_for] if built_for.resolve() in libraries else [])]


def _own_files() -> list[Path]:
    base_packages = sysconfig.get_path("purelib", vars={"base": sys.base_prefix})
    checkout = Path(__file__).parent.parent
    # Path.home() raises for a user who has none.
    user_home = Path(os.path.expanduser("~"))  # noqa: PTH111
    return [user_home, Path.cwd(), Path(".env"), checkout, Path(sys.prefix), Path(base_packages)]
