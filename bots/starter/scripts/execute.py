# mypy: disable-error-code="import-not-found,import-untyped"
"""Run the model's code and report its results and files. Arguments: the outputs folder, the code, the tables."""

import ast
import contextlib
import datetime
import io
import numbers
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from .charts import Charts
from .describe import read_tables
from .reports import Outcome, clip, send

SCRIPT = "<script>"
MAX_CHARACTERS = 1500
MAX_ROWS = 24
MAX_COLUMNS = 8
MAX_FILES = 10
MAX_SECONDS = 120
SCALARS = (numbers.Number, str, np.bool_, datetime.date, datetime.timedelta, pd.Period)


def show(value: object) -> str | None:
    """The text of a value that is small enough to read."""
    if isinstance(value, (float, np.floating)):
        return f"{value:.12g}"
    if isinstance(value, SCALARS):
        return str(value)[:200]
    if isinstance(value, (pd.Series, pd.DataFrame)):
        small = len(value) <= MAX_ROWS and value.size <= len(value) * MAX_COLUMNS
        return f"\n{value.to_string()}" if small else None
    if isinstance(value, dict):
        return show(pd.Series(value)) if all(isinstance(item, SCALARS) for item in value.values()) else None
    if isinstance(value, (list, tuple, np.ndarray, pd.Index)):
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else list(value)
        if 0 < len(items) <= MAX_ROWS and all(isinstance(item, SCALARS) for item in items):
            return ", ".join(str(show(item)) for item in items)
    return None


def variables(tree: ast.Module, scope: dict[str, object]) -> Iterator[str]:
    """Small models often compute a figure, forget to print it, and then make one up."""
    loops = (node.target for node in ast.walk(tree) if isinstance(node, ast.For))
    counters = {node.id for target in loops for node in ast.walk(target) if isinstance(node, ast.Name)}
    for name, value in scope.items():
        if not name.startswith("__") and name not in counters and (text := show(value)) is not None:
            yield f"{name} = {text}"


def run(code: str, scope: dict[str, object]) -> str:
    tree = ast.parse(code, SCRIPT)
    # As in a notebook, a last bare expression is a result.
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = ast.copy_location(ast.Assign([ast.Name("last_value", ast.Store())], last.value), last)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile(ast.fix_missing_locations(tree), SCRIPT, "exec"), scope)
        except SystemExit as stop:
            if stop.code:
                raise
    parts = ("\n".join(variables(tree, scope)), printed.getvalue().strip())
    return "\n\n".join(clip(part, MAX_CHARACTERS) for part in parts if part)


def explain(error: BaseException, code: str) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == SCRIPT]
    where = "".join(
        f"\nin the line: {text.strip()}" for line in lines[-1:] for text in code.split("\n")[line - 1 : line]
    )
    return clip(f"{type(error).__name__}: {error}", 400) + where


def stamps(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in sorted(folder.rglob("*")) if path.is_file()}


def give_up(*_: object) -> None:
    raise TimeoutError(f"The code was still running after {MAX_SECONDS} seconds.")


def execute(outputs: Path, code: str, paths: list[str]) -> Outcome:
    tables = read_tables(paths)
    scope: dict[str, object] = {"__name__": "__main__", "pd": pd, "np": np, "plt": plt}
    scope["load_table"] = lambda number=1: tables[number - 1].frame.copy()
    pd.set_option("display.max_columns", 20, "display.width", 200, "display.float_format", "{:.12g}".format)
    warnings.simplefilter("ignore")
    # Whatever the code saves under a bare name is then delivered.
    os.chdir(outputs)
    before, charts = stamps(outputs), Charts()
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(MAX_SECONDS)
    try:
        results = run(code, scope)
        charts.save_the_rest(outputs)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - any fault in the model's code goes back to the model
        return Outcome("", [], explain(error, code))
    files = [str(path) for path, stamp in stamps(outputs).items() if before.get(path) != stamp]
    if len(files) > MAX_FILES:
        return Outcome("", [], f"The code saved {len(files)} files, and at most {MAX_FILES} can be sent.")
    if not results and not files:
        return Outcome("", [], "The code printed nothing and saved nothing.")
    return Outcome(results, files, None)


if __name__ == "__main__":
    outcome = execute(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
    send(outcome)
    sys.exit(1 if outcome.error else 0)
