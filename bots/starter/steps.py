"""The starter's steps as ordinary tool calls, and the same steps read back from a transcript."""

import json
import shlex
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from bots.starter.scripts.reports import Outcome, Profile, clip
from bots.starter.wire import Function
from sandbox.programs import copy_package

BASH = "bash"
PRESENT_FILES = "present_files"
OUTPUTS = "/mnt/user-data/outputs"
# The scripts' package, in the workspace.
PACKAGE = "_starter"
DESCRIBE = ["python", "-m", f"{PACKAGE}.describe"]
EXECUTE = ["python", "-m", f"{PACKAGE}.execute", OUTPUTS]

Report = TypeVar("Report", Profile, Outcome)


@dataclass(frozen=True)
class Described:
    paths: tuple[str, ...]
    profile: Profile


@dataclass(frozen=True)
class Executed:
    code: str
    outcome: Outcome


@dataclass(frozen=True)
class Presented:
    pass


@dataclass(frozen=True)
class Unfinished:
    """A script that gave no report: it never ran, hit a cap, or was cut off by a restart."""

    call: Function
    cause: str


Step = Described | Executed | Presented | Unfinished


class _Bash(BaseModel):
    command: str
    description: str = ""


def describe(paths: tuple[str, ...]) -> Function:
    """Copy the scripts into the workspace, and profile the tables."""
    command = f"{copy_package('bots.starter.scripts', PACKAGE)} && {shlex.join([*DESCRIBE, *paths])}"
    return _bash(command, "Looking at the table, then writing code" if paths else "Getting ready")


def execute(code: str, paths: tuple[str, ...], repaired: bool) -> Function:
    return _bash(shlex.join([*EXECUTE, code, *paths]), "Running the corrected code" if repaired else "Running the code")


def present(paths: list[str]) -> Function:
    return Function(name=PRESENT_FILES, arguments=json.dumps({"filepaths": paths}))


def read_step(call: Function, result: str) -> Step | None:
    """The step that a finished call was, or None for a call that another model made."""
    if call.name == PRESENT_FILES:
        return Presented()
    try:
        words = shlex.split(_Bash.model_validate_json(call.arguments).command)
    except ValueError:
        return None
    unfinished = Unfinished(call, clip(result.strip(), 400))
    if words[: len(EXECUTE)] == EXECUTE and len(words) > len(EXECUTE):
        outcome = _report(Outcome, result)
        return Executed(words[len(EXECUTE)], outcome) if outcome else unfinished
    last = words[len(words) - words[::-1].index("&&") :] if "&&" in words else words
    if last[: len(DESCRIBE)] == DESCRIBE:
        profile = _report(Profile, result)
        return Described(tuple(last[len(DESCRIBE) :]), profile) if profile else unfinished
    return None


def _bash(command: str, description: str) -> Function:
    return Function(name=BASH, arguments=_Bash(command=command, description=description).model_dump_json())


def _report(kind: type[Report], result: str) -> Report | None:
    reader = TypeAdapter(kind)
    for line in reversed(result.split("\n")):
        try:
            return reader.validate_json(line)
        except ValidationError:
            continue
    return None
