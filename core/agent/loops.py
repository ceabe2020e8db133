"""Noticing that a model goes round in circles: the same calls, with the same results, and nothing new between."""

import hashlib
import json

from core.agent.journal import Call, Journal
from core.tools.effects import Fingerprint

WARN_AT = 3
STOP_AT = 5
WARNING = (
    "\n[You have now made this same call {count} times, with the same result. Do something different, or give your "
    "answer and say what is in the way. To wait for something, do so within one command. At {most} times you are "
    "stopped.]"
)


def fingerprint(call: Call, result: str) -> Fingerprint:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        # Calls that are cut off are one mistake, wherever each of them ends.
        arguments, result = None, ""
    if isinstance(arguments, dict) and call.name == "bash":
        arguments.pop("description", None)
    text = json.dumps([call.name, arguments, result], sort_keys=True)
    return Fingerprint(call.step, hashlib.sha256(text.encode()).hexdigest()[:12])


def repeats(journal: Journal, coming: Fingerprint | None = None) -> int:
    """In how many steps the newest call has come, counting back to the last that gave anything new.

    A message from a person starts the count afresh.
    """
    heard = (entry for entry in journal.entries if entry.run_id == journal.id and entry.message["role"] == "user")
    since = max((entry.step for entry in heard), default=0)
    seen: set[str] = set()
    steps: dict[str, set[int]] = {}
    newest = ""
    for effect in (*journal.effects, coming):
        if isinstance(effect, Fingerprint) and effect.step > since:
            if effect.digest not in seen:
                seen.add(effect.digest)
                # The calls of one step are one move, whichever of them is new.
                steps = {digest: {effect.step} for digest, when in steps.items() if effect.step in when}
            steps.setdefault(newest := effect.digest, set()).add(effect.step)
    return len(steps.get(newest, ()))
