"""Runs a project's tests, and compares its API description with its routes."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

SECONDS = 100
_METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}
_DESCRIPTIONS = ("openapi.json", "swagger.json")
_FLASK_APP = re.compile(rb"^[^#\n]*\bFlask\(", re.MULTILINE)
# With -qq pytest prints no timings, so the same tests give the same record.
_PYTEST = ("-m", "pytest", "-qq", "-rpfEsxX", "--tb=short", "--color=no", "-p", "no:cacheprovider")


@dataclass(frozen=True)
class Outcome:
    passed: bool
    verdict: str
    output: str = ""


def run_tests(project: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        try:
            done = _python(project, *_PYTEST, f"--junitxml={report}", f"--basetemp={scratch}/tmp")
        except subprocess.TimeoutExpired:
            return Outcome(False, f"TESTS FAILED: they did not finish in {SECONDS} seconds.")
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else None
        output = (done.stdout + done.stderr).replace(f"{project}/", "").replace(scratch, "TEMP")
    output = "".join(line for line in output.splitlines(keepends=True) if "generated xml file" not in line)
    if cases is None:
        return Outcome(False, "TESTS FAILED: pytest stopped before it could report.", output)
    failed = sum(case.find("failure") is not None or case.find("error") is not None for case in cases)
    skipped = sum(case.find("skipped") is not None for case in cases)
    passed = len(cases) - failed - skipped
    counts = f"{passed} passed, {failed} failed, {skipped} skipped"
    if not cases:
        return Outcome(False, "TESTS FAILED: no tests were collected. Write some in tests/test_*.py.", output)
    if done.returncode or failed or not passed:
        return Outcome(False, f"TESTS FAILED: {counts}.", output)
    return Outcome(True, f"Tests passed: {counts}.", output)


def check_description(project: Path) -> Outcome | None:
    """None for a project that is no Flask application."""
    files = sorted(project.rglob("*"), key=lambda path: (len(path.parts), path))
    code = [path for path in files if path.suffix == ".py" and not re.match(r"(conf)?test", path.name)]
    module = next((path for path in code if path.is_file() and _FLASK_APP.search(path.read_bytes())), None)
    if not module:
        return None
    description = next((path for path in files if path.name in _DESCRIPTIONS), None)
    if not description:
        return Outcome(False, "API DESCRIPTION FAILED: this Flask application has no openapi.json.")
    name = description.relative_to(project)
    try:
        paths = json.loads(description.read_bytes())["paths"]
        described = {(method.upper(), path) for path, item in paths.items() for method in item}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        return Outcome(False, f'API DESCRIPTION FAILED: {name} is not JSON with "paths" ({error}).')
    try:
        done = _python(project, "-P", str(Path(__file__).with_name("routes.py")), str(module))
    except subprocess.TimeoutExpired:
        return Outcome(False, f"API DESCRIPTION FAILED: loading {module.relative_to(project)} never ended.")
    if done.returncode:
        return Outcome(False, f"API DESCRIPTION FAILED: {module.relative_to(project)} does not load.", done.stderr)
    served = _operations({(method, rule) for method, rule in json.loads(done.stdout.splitlines()[-1])})
    promised = _operations(described)
    faults = [f"{served[key]} is not in {name}" for key in sorted(served.keys() - promised.keys())]
    faults += [f"{promised[key]} is in {name} but has no route" for key in sorted(promised.keys() - served.keys())]
    if faults:
        return Outcome(False, f"API DESCRIPTION FAILED: {'; '.join(faults)}.")
    return Outcome(True, f"{name} matches the routes: {len(served)} operations.")


def _operations(pairs: set[tuple[str, str]]) -> dict[tuple[str, str], str]:
    return {
        (method, re.sub(r"<[^>]*>|\{[^}]*\}", "{}", path)): f"{method} {path}"
        for method, path in pairs
        if method in _METHODS and path != "/" and not path.endswith(_DESCRIPTIONS)
    }


def _python(project: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    # The recipient has neither our PYTHONPATH nor the folder that the project was written in.
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTEST_ADDOPTS")}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=project,
        env=environment | {"COLUMNS": "120", "PYTHONHASHSEED": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=SECONDS,
    )
