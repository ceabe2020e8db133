"""Arguments: where to write the report, the module that reads the file, the file, and that module's own."""

import json
import sys
import warnings
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from .report import Refused, Report

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    target, module, path, *options = sys.argv[1:]
    # Each takes a second or so to import its libraries.
    read = import_module(f".{module}", __package__).read
    try:
        report = read(Path(path), *options)
    except Refused as refusal:
        report = Report(problem=str(refusal))
    except MemoryError:
        report = Report(problem="it needs more memory than the sandbox has")
    except FileNotFoundError:
        report = Report(problem="there is no such file")
    except Exception as error:  # noqa: BLE001 - parsers meet damage with errors of every kind
        report = Report(problem=f"it seems to be damaged ({type(error).__name__})")
    fields = asdict(report)
    payload = fields.pop("payload")
    Path(target).write_bytes(json.dumps(fields).encode() + b"\n" + payload)
