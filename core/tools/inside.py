"""Files as the sandbox sees them: with its mounts, and with no more rights than a command has."""

import json
import shlex
from importlib.resources import files

from pydantic import BaseModel, ValidationError

from core.tools.tool import ToolError, Workbench
from sandbox.backend import PYTHON, SKILLS
from sandbox.folders import absolute

SECONDS = 60
_REPLY_BYTES = 64 << 20
_COMMAND = shlex.join([PYTHON, "-I", "-S", "-c", files("core.tools.scripts").joinpath("looking.py").read_text("utf-8")])


class Found(BaseModel):
    text: str = ""
    count: int = 0


def is_mounted(bench: Workbench, path: str) -> bool:
    return any(f"{absolute(path)}/".startswith(f"{mount.inside}/") for mount in bench.grant.mounts)


async def ask(bench: Workbench, action: str, path: str, **more: object) -> Found:
    skills = bench.skills.mount.glob("[!.]*") if bench.skills else ()
    hidden = [f"{SKILLS}/{skill.name}" for skill in skills if not bench.may_use_skill(skill.name)]
    request = json.dumps({"action": action, "path": absolute(path), "hidden": hidden, **more}).encode()
    try:
        return Found.model_validate_json(
            await bench.sandbox.exchange(f"exec {_COMMAND}", request, _REPLY_BYTES, SECONDS)
        )
    except ValidationError:
        raise ToolError("The sandbox gave an answer that cannot be read.") from None
