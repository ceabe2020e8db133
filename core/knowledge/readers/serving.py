"""The reader's process. It takes one request a line, so libraries are imported once for any number of files."""

import json
import logging
import os
import signal
import sys
import tempfile
import warnings
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from core.attachments.scripts.report import Refused

from .bounds import ALL_BYTES, bounded, label
from .job import Job
from .unpacked import pack_into


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    # Some libraries print their complaints.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for line in sys.stdin:
        request = json.loads(line)
        # This ends a reader that hangs after its parent was killed.
        signal.alarm(int(request["seconds"]) + 10)
        reply = _answer(request)
        signal.alarm(0)
        print(json.dumps(reply), file=replies, flush=True)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    job = Job(Path(request["path"]), request["name"], request["url"], request["charset"], request["include_private"])
    read = import_module(f".{request['format']}", __package__).read
    try:
        with Path(request["target"]).open("wb") as target, ExitStack() as stack:
            if request["members"]:
                job.path = pack_into(stack.enter_context(tempfile.TemporaryFile()), job.path, request["members"])
            for chunk in map(bounded, read(job)):
                if chunk.text:
                    target.write(json.dumps(vars(chunk), ensure_ascii=False).encode() + b"\n")
                if target.tell() > ALL_BYTES:
                    raise Refused(f"its text comes to more than {ALL_BYTES >> 30} GB")
    except Refused as refusal:
        return {"problem": str(refusal)}
    except ImportError:
        # The fault is ours, and belongs in the log.
        raise
    except MemoryError:
        return {"problem": "it needs too much memory"}
    except Exception as error:  # noqa: BLE001 - parsers meet damage with errors of every kind
        cause = error.strerror if isinstance(error, OSError) else None
        return {
            "problem": f"reading it failed ({cause})" if cause else f"it seems to be damaged ({type(error).__name__})"
        }
    return {
        "title": label(job.title),
        "format": job.format,
        "remarks": [label(each, 400) for each in job.all_remarks()[:20]],
    }
