"""Bringing a Python package of ours into a sandbox as part of a command, so that no image holds a stale copy."""

import functools
import shlex
from importlib.resources import files


@functools.cache
def copy_package(package: str, folder: str) -> str:
    """A command that writes the package's modules into that folder. They may import each other only relatively."""
    modules = sorted((file for file in files(package).iterdir() if file.name.endswith(".py")), key=str)
    copies = [f"printf %s {shlex.quote(file.read_text('utf-8'))} > {folder}/{file.name}" for file in modules]
    return " && ".join([f"mkdir -p {folder}", *copies])
