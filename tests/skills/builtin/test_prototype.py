import io
import json
import zipfile

import pytest
from markdown_it import MarkdownIt

from sandbox.folders import OUTPUTS

SKILL = "/mnt/skills/software-prototype"
SCAFFOLD, PACKAGE, VERIFY = (f"python {SKILL}/scripts/{name}.py" for name in ("scaffold", "package", "verify"))
PASSING = "def test_sum():\n    assert 1 + 1 == 2\n"


def examples(page, language):
    return [token.content for token in MarkdownIt().parse(page) if token.info == language]


def run_example(sandbox, script):
    sandbox.write("example.sh", script)
    return sandbox.output("bash -e example.sh")


def unzipped(sandbox, name):
    with zipfile.ZipFile(io.BytesIO(sandbox.read(f"{OUTPUTS}/{name}.zip"))) as archive:
        return {each.removeprefix(f"{name}/"): archive.read(each).decode() for each in archive.namelist()}


@pytest.fixture(scope="module")
def todo(sandbox):
    return run_example(sandbox, *examples(sandbox.output(f"cat {SKILL}/SKILL.md"), "bash"))


def test_the_example_gives_a_zip_that_passes_its_goals_command(sandbox, todo):
    [goal] = map(json.loads, examples(sandbox.output(f"cat {SKILL}/SKILL.md"), "json"))
    verdict = sandbox.output(goal["command"])
    files = unzipped(sandbox, goal["files"][0].removesuffix(".zip"))
    passed = files["TEST_RESULTS.txt"].count("\nPASSED tests/")
    assert passed > 20
    for text in (todo, verdict, files["TEST_RESULTS.txt"]):
        assert f"Tests passed: {passed} passed, 0 failed" in text
        assert "matches the routes: 6 operations" in text
    assert {"README.md", "requirements.txt", ".gitignore", "app/openapi.json"} <= files.keys()


def test_the_scaffolds_tests_notice_a_broken_app(sandbox, todo):
    result = sandbox.run(f"cp -r todo-api lax && sed -i '/table.delete(id)/d' lax/app/routes/todos.py && {PACKAGE} lax")
    assert result.exit_code == 1
    assert "FAILED tests/test_todos.py::test_delete_removes_only_that_record" in result.output
    assert unzipped(sandbox, "lax")["TEST_RESULTS.txt"].startswith("TESTS FAILED")


def test_the_longer_examples_pass(sandbox):
    tool, library = examples(sandbox.output(f"cat {SKILL}/references/more.md"), "bash")
    assert "Tests passed: 2 passed" in run_example(sandbox, tool)
    assert "matches the routes: 12 operations" in run_example(sandbox, library)


def test_names_and_descriptions_stay_text(sandbox):
    words = "Café 東京 \"\"\" ''' {{ 7 * 7 }} \\n <b>*"
    fields = [
        {"name": "id", "type": "int"},
        {"name": "order", "type": "str", "default": words, "description": words},
        {"name": "class", "enum": [words, "it's"], "required": "true"},
        {"name": "Due Date", "type": "date-time"},
        {"name": "名前", "type": "email"},
        {"name": "limit", "type": "bool"},
        {"name": "price", "type": "float", "minimum": 0},
        {"name": "parent", "type": "category"},
    ]
    sandbox.write("odd.json", json.dumps({"name": words, "resources": [{"name": "Categories", "fields": fields}]}))
    assert "Tests passed" in sandbox.output(f"{SCAFFOLD} odd.json odd && {PACKAGE} odd")
    use = "client = create_app().test_client(); print(client.get('/docs/').text)"
    use += """; print(client.post('/categories', json={'class': "it's"}).json['order'])"""
    page = sandbox.python(f"import sys; sys.path.insert(0, 'odd'); from app import create_app; {use}")
    assert page.splitlines()[-1] == words
    assert "&lt;b&gt;*</title>" in page
    assert r"\<b\>\*" in unzipped(sandbox, "odd")["README.md"]


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ('{"todo": {"due": "when"}}', "Field 'due' of todo: 'when' is not a type"),
        ('{"todo": {"n": "integer default many"}}', "'many' is not of the type integer"),
        ('{"todo": {"n": {"unique": true}}}', "'unique' is not one of"),
        ('{"todo": {"a": "text"}, "todos": {"a": "text"}}', "'todos' is given twice"),
        ('{"hen": {"egg": "egg required"}, "egg": {"hen": "hen required"}}', "go in a circle"),
        ('{"doc": {"a": "text"}}', "docs is taken"),
        ("{todo}", "bad.json is not JSON"),
    ],
)
def test_a_bad_description_is_refused_with_its_cause(sandbox, resources, message):
    sandbox.write("bad.json", f'{{"resources": {resources}}}')
    result = sandbox.run(f"{SCAFFOLD} bad.json bad")
    assert result.exit_code == 1
    assert message in result.output


def test_scaffolding_again_keeps_changed_files(sandbox, todo):
    sandbox.write("edited/README.md", "Ours")
    assert "already has a different README.md" in sandbox.run(f"{SCAFFOLD} api.json edited").output
    assert sandbox.output("cat edited/*") == "Ours"


@pytest.mark.parametrize(
    ("name", "tests", "message"),
    [
        ("failing", "def test_sum():\n    assert 1 + 1 == 3\n", "0 passed, 1 failed"),
        ("untested", "", "no tests were collected"),
        ("skipped", "import pytest\ndef test_later():\n    pytest.skip()\n", "0 passed, 0 failed, 1 skipped"),
        ("exiting", "import os\nos._exit(0)\n", "pytest stopped before it could report"),
    ],
)
def test_the_delivered_zip_is_judged_and_not_the_workspace(sandbox, name, tests, message):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("test_it.py", tests)
        archive.writestr("TEST_RESULTS.txt", "Tests passed")
    sandbox.write(f"{OUTPUTS}/{name}.zip", packed.getvalue())
    sandbox.write(f"{name}/test_it.py", PASSING)
    result = sandbox.run(f"cd {name} && {VERIFY} {name}.zip")
    assert result.exit_code == 1
    assert f"TESTS FAILED: {message}" in result.output


def test_a_description_that_differs_from_the_routes_fails(sandbox):
    sandbox.write("drift/server.py", "import flask\napp = flask.Flask('a')\napp.get('/cats/<int:n>')(lambda n: '')\n")
    sandbox.write("drift/openapi.json", '{"paths": {"/cats/{id}": {"put": {}}}}')
    sandbox.write("drift/test_it.py", PASSING)
    result = sandbox.run(f"{PACKAGE} drift")
    assert result.exit_code == 1
    assert "GET /cats/<int:n> is not in openapi.json; PUT /cats/{id} is in openapi.json but has no" in result.output


def test_caches_and_secrets_stay_out_and_the_bytes_repeat(sandbox):
    for name in (".env", ".env.example", "tls.pem", "instance/app.sqlite3", "__pycache__/a.pyc", ".git/config"):
        sandbox.write(f"tidy/{name}", "made up")
    sandbox.write("tidy/notes.txt", "-----BEGIN RSA PRIVATE KEY-----\nmade up")
    sandbox.write("tidy/test_it.py", PASSING)
    output = sandbox.output(f"ln -s .env tidy/link && {PACKAGE} tidy")
    assert unzipped(sandbox, "tidy").keys() == {".env.example", "test_it.py", "TEST_RESULTS.txt"}
    assert "notes.txt (holds a private key)" in output
    first = sandbox.read(f"{OUTPUTS}/tidy.zip")
    sandbox.output(f"touch -d 2001-01-01 tidy/test_it.py && {PACKAGE} tidy")
    assert sandbox.read(f"{OUTPUTS}/tidy.zip") == first
