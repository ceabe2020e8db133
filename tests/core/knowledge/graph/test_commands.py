import asyncio
import json
from xml.etree import ElementTree

import pytest
from filelock import FileLock
from structlog.testing import capture_logs
from typer.testing import CliRunner

from bots import asking, logs
from bots.knowledge.graph import app
from bots.problem import Problem
from tests.core.knowledge.graph.asking import reads_well, stating
from tests.core.knowledge.shelf import shelve

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

ODD = 'R&D <b>"]]>\x1b[2J\x9b\uffff'


@pytest.fixture
def graph(command, database, tmp_path, monkeypatch):
    """Gives what a command printed, with the problem that ended it."""
    # The log would be left on a stream that the runner closes.
    monkeypatch.setattr(logs, "configure", lambda *_: None)

    async def run(*arguments, typed=None, **env):
        env["HARTLINE_HOME"] = str(tmp_path)
        with capture_logs():
            result = await asyncio.to_thread(CliRunner().invoke, app, arguments, input=typed, env=env)
        if not isinstance(result.exception, Problem | None):
            raise result.exception
        return result.stdout + (f"Problem: {result.exception}" if result.exception else "")

    return run


async def test_queries_and_the_export_give_sources_and_no_control_characters(database, graph, tmp_path):
    await shelve(database, "plan\x07.pdf", stating(ODD, "owns", "Falcon", page=3, heading=ODD))
    await shelve(database, "diary", stating("Ada", "dislikes", "Falcon"), scope="person:slack:U1")

    assert await graph("neighbours", "falcon", "--scope", "team") == (
        'R&D <b>"]]> [2J → owns → Falcon\n    plan .pdf, page 3, R&D <b>"]]> [2J (team)\n'
    )
    (path,) = json.loads(await graph("path", "ada", ODD, "--json"))["paths"]
    assert [(step["predicate"], step["page"]) for step in path] == [("dislikes", None), ("owns", 3)]
    assert await graph("path", "Ada", "Falcon", "--scope", "team") == "Problem: The graph has nothing called “Ada”."
    assert "The nearest names are: Falcon." in await graph("neighbours", "Falkon")
    assert (await graph("neighbours", "Falcon", "--scope", "everyone")).startswith("Problem:")

    assert await graph("export", "out.xml", "--scope", "team") == "Wrote 2 entities and 1 relation to out.xml.\n"
    tree = ElementTree.parse(tmp_path / "out.xml")
    labels = {node.get("id"): node[0].text for node in tree.iterfind(".//{*}node")}
    (edge,) = tree.iterfind(".//{*}edge")
    assert (labels[edge.get("source")], labels[edge.get("target")]) == ('R&D <b>"]]> [2J', "Falcon")
    assert {data.get("key"): data.text for data in edge} == {
        "predicate": "owns",
        "basis": "statement",
        "scope": "team",
        "origin": "plan\ufffd.pdf",
        "page": "3",
        "heading": 'R&D <b>"]]>\ufffd[2J\ufffd\ufffd',
    }
    assert "cannot be written: No such file" in await graph("export", "missing/out.xml")


async def test_extraction_spends_nothing_until_it_is_told_to(database, graph, model, tmp_path, monkeypatch):
    model.script = reads_well
    await shelve(database, str(tmp_path / "docs/a.md"), "Core owns Falcon.")
    await shelve(database, "other", "Edge owns Heron.")

    assert "starter model is too small" in await graph("extract")
    assert "No document was added from “doc”" in await graph("extract", "doc", **model.env)
    quote = await graph("extract", "--estimate", "--yes", **model.env)
    assert "openai/scripted would read 2 passages in 1 call: about " in quote
    assert quote.endswith("No price is known for that model.\n")
    assert "add --yes" in await graph("extract", **model.env)
    with FileLock(tmp_path / "extraction.lock"):
        assert "Another extraction is running" in await graph("extract", "--yes", **model.env)
    monkeypatch.setattr(asking, "can_ask", lambda: True)
    assert "Nothing was spent." in await graph("extract", typed="\n", **model.env)
    assert not model.requests

    assert "Found 1 relation in 1 passage, for " in await graph("extract", "docs", typed="y\n", **model.env)
    model.script = lambda _: "No."
    assert "Problem: 1 passage could not be read." in await graph("extract", "--yes", **model.env)
    model.script = reads_well
    assert json.loads(await graph("extract", "--yes", "--json", **model.env))["outcome"]["relations"] == 1
    assert "There is no passage that a model has not read." in await graph("extract", **model.env)
