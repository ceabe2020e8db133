"""Arguments: the module that reads, and its own. The file is standard input, and the Extract is standard output."""

import json
import resource
import sys
import warnings
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module

from .extract import TEXT_CHARACTERS, Extract

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # The limit on time also ends a reader whose parent was killed. macOS has no limit on memory.
    for kind, limit in ((resource.RLIMIT_CPU, 60), (resource.RLIMIT_DATA, 2**30)):
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))
    read = import_module(f".{sys.argv[1]}", __package__).read
    try:
        extract = read(sys.stdin.buffer.read(), *sys.argv[2:])
    except MemoryError:
        extract = Extract(problem="it needs too much memory")
    except Exception as error:  # noqa: BLE001 - parsers meet damage with errors of every kind
        extract = Extract(problem=f"it seems to be damaged ({type(error).__name__})")
    extract.text = extract.text[: TEXT_CHARACTERS + 1]
    json.dump(asdict(extract), sys.stdout)
