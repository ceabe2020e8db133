"""The scopes that the operator names on the command line."""

import re

from bots.problem import Problem
from core.wording import one_line


def scopes_given(written: list[str] | None) -> list[str] | None:
    """None, for all of them, if none is named."""
    for each in written or ():
        if not re.fullmatch(r"team|(channel|person|thread):\w+:\S+", each):
            raise Problem(f"{one_line(each, 60)!r} should be a scope, like team or channel:slack:C012.")
    return written or None
