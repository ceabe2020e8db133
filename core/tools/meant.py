"""Which tool a call is for. One that is not listed comes wrapped in `use_tool`."""

import json
from contextlib import suppress

from storage.records import Json

USE_TOOL = "use_tool"


def meant(name: str, arguments: str) -> tuple[str, Json]:
    """Its name and its arguments, which are empty if they cannot be read."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        given = dict(json.loads(arguments))
        if name != USE_TOOL:
            return name, given
        inner = given.get("arguments") or {}
        return meant(str(given["name"]), inner if isinstance(inner, str) else json.dumps(inner))
    return name, {}
