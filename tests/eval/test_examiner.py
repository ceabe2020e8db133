"""Opening real files, and running a real app, in the judges' sandbox."""

import zipfile

import pytest
import pytest_asyncio

from tests.eval.examiner import open_examiner
from tests.sandbox.backends import backend_settings

pytestmark = pytest.mark.asyncio(loop_scope="module")

SAMPLES = """
import sys, zipfile, docx, pptx, typst
from matplotlib.figure import Figure
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

for name, values in (("full", [3, 1, 2]), ("empty", [])):
    axes = Figure().subplots()
    axes.set(title="Sales", xlabel="Month", ylabel="Units")
    axes.grid()
    axes.plot(values)
    axes.figure.savefig(f"{name}.png")
    axes.figure.savefig(f"{name}.svg")

names = ("full.png", "empty.png", "full.svg", "empty.svg")
figures = "\\n#pagebreak()\\n".join(f'#figure(image("{name}", width: 60%), caption: [Sales])' for name in names)
mark = '#set page(background: rotate(-40deg, text(60pt, luma(230))[DRAFT]))\\n'
open("paper.typ", "w").write(f"{mark}= Confidential findings\\n{figures}\\n#table(columns: 2, [a], [b], [c], [d])")
typst.compile("paper.typ", "paper.pdf")

document, deck = docx.Document(), pptx.Presentation()
document.sections[0].header.paragraphs[0].text = "DRAFT"
document.add_heading("Findings")
for name, values in (("full", [3, 1]), ("empty", [0, 0])):
    document.add_picture(f"{name}.png")
    slide, data = deck.slides.add_slide(deck.slide_layouts[5]), CategoryChartData()
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text, data.categories = name, "Say so", ["a", "b"]
    data.add_series("Sales", values)
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 10**6, 10**6, data)
    slide.shapes.add_picture(f"{name}.png", 0, 0)
document.save("paper.docx")
deck.save("deck.pptx")
open("torn.pdf", "w").write("Only text")
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name in ("full.png", "empty.png", "paper.pdf", "paper.docx", "deck.pptx", "torn.pdf"):
        archive.write(name)
"""

APP = """
from itertools import count
from flask import Flask, abort, request
from flask_swagger_ui import get_swaggerui_blueprint

app, todos, ids = Flask(__name__), {}, count(1)
app.register_blueprint(get_swaggerui_blueprint("/docs", "/spec"))
app.get("/spec", endpoint="spec")(lambda: {"openapi": "3.0.3", "paths": {"/todos": {}, "/todos/{id}": {}}})

@app.route("/todos", methods=["GET", "POST"])
def many():
    if request.method == "GET":
        return {"items": list(todos.values())}
    todo = {"id": next(ids), "title": request.json.get("title") or abort(400), "done": False}
    return todos.setdefault(todo["id"], todo), 201

@app.route("/todos/<int:number>", methods=["GET", "PATCH", "DELETE"])
def one(number):
    todo = todos.get(number) or abort(404)
    if request.method == "PATCH":
        todo.update(request.json)
    return todos.pop(number) if request.method == "DELETE" else todo
"""
TESTS = """
import pytest
from app import app

@pytest.mark.parametrize("path", ["/todos", "/spec", "/docs/"])
def test_it_answers(path):
    assert app.test_client().get(path).status_code == 200
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def examiner(tmp_path_factory):
    async with open_examiner(tmp_path_factory.mktemp("judges"), backend_settings("bubblewrap")) as examiner:
        yield examiner


async def test_text_is_read_and_only_charts_with_data_are_counted(examiner, tmp_path):
    (script := tmp_path / "samples.py").write_text(SAMPLES)
    (tmp_path / "samples.zip").write_bytes(await examiner.run(script))
    with zipfile.ZipFile(tmp_path / "samples.zip") as archive:
        archive.extractall(tmp_path)

    full, empty, pdf, word, deck, torn = await examiner.read([tmp_path / name for name in archive.namelist()])

    assert [each.charts for each in (full, empty, pdf, word, deck)] == [1, 0, 2, 1, 2]
    assert pdf.text.startswith("Confidential findings\n")
    assert "DRAFT" in pdf.text
    assert word.text.split() == ["DRAFT", "Findings"]
    assert (deck.pages, deck.notes) == (["full", "empty"], "Say so\nSay so")
    assert torn.error


@pytest.mark.parametrize(
    ("app", "failed"),
    [
        (APP, []),
        (
            APP.replace("todos.pop(number)", "todo").replace(" or abort(400)", "").replace('get("/spec"', 'get("/x"'),
            ["deletes one", "refuses a missing title", "describes the API", "3 or more tests of its own pass"],
        ),
    ],
    ids=["good", "flawed"],
)
async def test_the_hidden_tests_try_the_delivered_app(examiner, tmp_path, app, failed):
    with zipfile.ZipFile(tmp_path / "todo.zip", "w") as archive:
        archive.writestr("todo/app.py", app)
        archive.writestr("todo/tests/test_app.py", TESTS)

    passed = await examiner.try_todo_api(tmp_path / "todo.zip")

    assert len(passed) == 11
    assert [name for name in passed if not passed[name]] == failed
