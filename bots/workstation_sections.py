"""The sections of config.yaml that open a sandbox to the team's own things: services and mounts."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

import platformdirs
from pydantic import BaseModel

from bots.documents import Document, Key
from bots.policy_sections import strictly
from bots.problem import Problem
from bots.sources import Sources
from bots.variables import Filler
from core.workstation.settings import Mount, NamedService

EXAMPLES = {
    "services": "services:\n  git:\n    url: https://github.com/acme\n    token: $GIT_TOKEN\n    channels: slack:C012",
    "mounts": "mounts:\n  reports:\n    path: /srv/reports\n    channels: [slack:C012]",
}
_TAKEN = ("user-data", "skills", "packages")
_SYSTEM = tuple(map(Path, ("/proc", "/sys", "/dev", "/run")))


def entry_of(
    sources: Sources, key: Key, written: dict[str, object], warnings: list[str], secrets: list[str]
) -> BaseModel:
    section, name = map(str, key)
    check_name(sources.config, key)
    filler = Filler(sources.config, sources.variables)
    entry = {each: filler.fill((*key, each), value) for each, value in written.items() if each != "description"}
    # The model reads the description, so no secret may get into it.
    entry |= {"description": written["description"]} if written.get("description") else {}
    if filler.lacking:
        raise Problem(" ".join(filler.lacking))
    if section == "services":
        secrets += (service := strictly(NamedService, sources.config, key, entry)).secrets
        return service
    if name in _TAKEN:
        raise Problem(f"{sources.config.place(key)} needs another name, since /mnt/{name} is taken.")
    mount = strictly(Mount, sources.config, key, entry)
    _check_path(sources, sources.config.place((*key, "path")), mount.path.resolve(), warnings)
    return mount


def check_name(document: Document, key: Key) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", str(key[-1])):
        raise Problem(f"{document.place(key)} should be named by one word of small letters, digits and hyphens.")


def check_writable(sources: Sources, mounts: Mapping[str, BaseModel]) -> None:
    """A command could change the programs in such a folder, or swap another mount's folder for a link to anywhere."""
    programs = [platformdirs.user_cache_path("hartline"), Path(sys.prefix), Path(__file__).parent.parent]
    paths = {name: each.path for name, each in mounts.items() if isinstance(each, Mount)}
    for name in (name for name, each in mounts.items() if isinstance(each, Mount) and each.writable):
        folder, place = paths[name].resolve(), sources.config.place(("mounts", name, "path"))
        if any(folder.is_relative_to(each) or each.is_relative_to(folder) for each in map(Path.resolve, programs)):
            raise Problem(f"{place} is writable, and would let a sandbox change Hartline's own programs.")
        for other, path in paths.items():
            if any(step.resolve().is_relative_to(folder) for step in (*path.parents, path.resolve().parent)):
                raise Problem(
                    f"{place} is writable, and holds the mount `{other}`, which a sandbox could then redirect."
                )


def _check_path(sources: Sources, place: str, folder: Path, warnings: list[str]) -> None:
    home = sources.home.resolve()
    own = [home, *(path.resolve() for path, text in sources.texts.items() if text)]
    if folder.is_relative_to(home) or any(path.is_relative_to(folder) for path in own):
        raise Problem(f"{place} would show Hartline's own data or keys to a sandbox. Name another folder.")
    if any(map(folder.is_relative_to, _SYSTEM)) and not folder.is_relative_to("/run/media"):
        raise Problem(f"{place} is part of the running system, and would be a way out of the sandbox.")
    try:
        next(folder.iterdir(), None)
    except OSError as error:
        warnings.append(f"{place} cannot be opened ({error.strerror}), so sandboxes go without it until it can be.")
