"""Building documents in a sandbox, and reading them back as the goal check does."""

import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import skills
from core.goals import citations, contents, evidence, figures
from core.goals.results import Piece
from core.inspection.inspector import inspect
from core.tools.goal import SetGoal
from sandbox.folders import OUTPUTS
from storage.records import Deliverable

# One process for many builds, since starting one costs more than most of them.
_BUILD_EACH = """
import contextlib, io, json, runpy, sys
results = {}
for name, arguments in json.load(open("builds.json")).items():
    sys.argv, printed, error = ["build.py", *arguments], io.StringIO(), ""
    try:
        with contextlib.redirect_stdout(printed):
            runpy.run_path("/mnt/skills/%s/scripts/build.py", run_name="__main__")
    except SystemExit as stop:
        error = stop.code
    results[name] = error or printed.getvalue()
json.dump(results, open("built.json", "w"))
"""
_PAGES = """
import json, pdfplumber
pages = []
for page in pdfplumber.open(%r).pages:
    margin = page.width - max(each["x1"] for each in page.chars if each["text"].strip())
    pages.append({"text": page.extract_text(), "landscape": page.width > page.height, "margin": margin})
json.dump(pages, open("pages.json", "w"))
"""


def _instructions(skill):
    return (Path(skills.__file__).parent / "builtin" / skill / "SKILL.md").read_text()


def shown(skill, language):
    return re.search(f"```{language}\n(.*?)```", _instructions(skill), re.DOTALL)[1]


def follow(sandbox, skill):
    """Do what the SKILL.md shows. Returns its goal, and what its command printed."""
    call = SetGoal.model_validate_json(re.search(r'`(\{"objective".*)`', _instructions(skill))[1])
    sandbox.write(re.search(r"Write `(\S+)`", _instructions(skill))[1], shown(skill, "markdown"))
    return sandbox.portal.call(call.run, sandbox.bench).effects[0].goal, sandbox.output(shown(skill, "bash"))


def build_each(sandbox, skill, sources, formats, then=""):
    """What each build printed, by name. `formats` has the suffixes for those that need more than Markdown."""
    builds = {}
    for name, source in sources.items():
        if source is not None:
            sandbox.write(f"{name}.md", source)
        builds[name] = [f"{name}.md", *(f"{name}.{suffix}" for suffix in formats.get(name, "md").split())]
    sandbox.write("builds.json", json.dumps(builds))
    sandbox.python(_BUILD_EACH % skill + then)
    return json.loads(sandbox.read("built.json"))


def output(sandbox, name):
    return sandbox.read(f"{OUTPUTS}/{name}")


def word_part(sandbox, name, part="document"):
    return zipfile.ZipFile(io.BytesIO(output(sandbox, name))).read(f"word/{part}.xml").decode()


def pages(sandbox, name):
    sandbox.python(_PAGES % f"{OUTPUTS}/{name}")
    return json.loads(sandbox.read("pages.json"))


def inspected(sandbox, *names):
    blobs = (sandbox.bench.blobs.put(io.BytesIO(output(sandbox, name)), 2**24) for name in names)
    files = [Deliverable(f"{OUTPUTS}/{name}", blob) for name, blob in zip(names, blobs, strict=True)]
    found = sandbox.portal.call(inspect, sandbox.bench, files)
    return {name: Piece(file.path, each) for name, file, each in zip(names, files, found, strict=True)}


def faults(sandbox, goal, piece, told=""):
    """What the goal check holds against one file."""
    goal, pieces = replace(goal, files=(piece.path,)), [piece]
    sources = sandbox.portal.call(sandbox.bench.ledger.sources)
    results = [
        *contents.files(goal, pieces, {}),
        *contents.sections(goal, pieces),
        *contents.charts(goal, pieces, pieces),
        *figures.check(pieces, evidence.gather(told, []).numbers)[0],
        *citations.check(goal, pieces, pieces, sources, evidence.gather("", [])),
    ]
    return [result.check.line for result in results if result.check.state != "met"]


def squeezed(text):
    """A PDF does not say where its spaces are."""
    return "".join(text.split())
