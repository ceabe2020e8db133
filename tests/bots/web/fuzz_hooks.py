"""Loaded by schemathesis. Nothing that it makes up is started or contacted, and half its requests name real things."""

import itertools
import json
import os

import schemathesis

REAL = json.loads(os.environ["FUZZ_REAL"])
SAFE = {"url": REAL["url"], "base_url": REAL["url"], "command": "/bin/false"}
_turns = itertools.count()


def disarmed(value):
    if isinstance(value, list):
        return list(map(disarmed, value))
    if not isinstance(value, dict):
        return value
    return {
        name: SAFE[name] if name in SAFE and isinstance(each, str) else disarmed(each) for name, each in value.items()
    }


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = disarmed(case.body)
    if case.path.startswith("/api/models") and isinstance(case.body, dict):
        case.body["base_url"] = REAL["url"]
    if case.method != "DELETE" and next(_turns) % 2:
        for name in case.path_parameters or ():
            case.path_parameters[name] = REAL.get(name) or next(filter(None, map(REAL.get, case.path.split("/"))), 1)
