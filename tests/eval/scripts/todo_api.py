"""The hidden tests of the to-do API: `todo_api.py RESULT ZIP` writes, as JSON, whether each one passed.

They serve the delivered app on the sandbox's own loopback, and allow whatever the request left open: the project's
layout, PUT or PATCH, and an envelope around a reply.
"""

import http.client
import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

from flask.cli import locate_app, prepare_import
from werkzeug.serving import make_server


def find_app(root):
    sys.path[:0] = [str(root), str(root / "src")]
    for path in sorted(root.rglob("*.py"), key=lambda path: (len(path.parts), path)):
        is_test = "test" in str(path.relative_to(root))
        if not is_test and re.search(r"Flask\(|create_app", path.read_text(errors="replace")):
            with suppress(Exception):
                return locate_app(prepare_import(str(path)), None)
    return None


def todos_in(value):
    if isinstance(value, dict) and "title" in value and "id" in value:
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [todo for each in inner for todo in todos_in(each)]


class Client:
    def __init__(self, app):
        self._server = make_server("127.0.0.1", 0, app)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def send(self, method, path, body=None, redirects=2):
        connection = http.client.HTTPConnection("127.0.0.1", self._server.port, timeout=20)
        headers = {} if body is None else {"Content-Type": "application/json"}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        if reply.status in (301, 302, 307, 308) and redirects:
            return self.send(method, re.sub(r"^http://[^/]+", "", reply.headers["Location"]), body, redirects - 1)
        return reply.status, reply.read().decode(errors="replace")

    def todos(self, *request):
        status, text = self.send(*request)
        with suppress(ValueError):
            return todos_in(json.loads(text)) if status < 300 else []
        return []


def behaviour(client):
    title = "Buy crème fraîche, 牛乳"
    made = [todo for each in (title, "Water the plants") for todo in client.todos("POST", "/todos", {"title": each})]
    yield "creates to-dos", len({todo["id"] for todo in made}) == 2 and made[0]["title"] == title
    if len(made) != 2:
        return
    first, second = (f"/todos/{todo['id']}" for todo in made)
    yield "lists them", all(todo in client.todos("GET", "/todos") for todo in made)
    yield "fetches one", client.todos("GET", first) == made[:1] and not made[0].get("done")
    for method in ("PUT", "PATCH"):
        client.send(method, first, {"title": title, "done": True})
    yield "updates one", [todo.get("done") for todo in client.todos("GET", first)] == [True]
    yield "deletes one", client.send("DELETE", first)[0] < 300 and client.send("GET", first)[0] == 404
    yield "leaves the other", client.todos("GET", second) == made[1:]
    yield "refuses a missing title", client.send("POST", "/todos", {"done": False})[0] == 400


def swagger(client):
    status, page = client.send("GET", "/docs")
    yield "serves Swagger UI", status == 200 and "swagger" in page.lower()
    named = re.findall(r"""url["']?\s*:\s*["']([^"']+)""", page)
    texts = [client.send("GET", f"/{path.lstrip('./')}")[1] for path in named]
    yield "describes the API", any(re.search(r"openapi|swagger", text) and "/todos/{" in text for text in texts)


def main(result, archive):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall("project")
    root = Path("project").absolute()
    while len(inside := list(root.iterdir())) == 1 and inside[0].is_dir() and not (inside[0] / "__init__.py").exists():
        root = inside[0]
    os.chdir(root)
    app = find_app(root)
    passed = {"the app starts": app is not None}
    if app:
        client = Client(app)
        passed |= dict(behaviour(client)) | dict(swagger(client))
    tests = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
    count = re.search(r"(\d+) passed", tests.stdout)
    passed["3 or more tests of its own pass"] = tests.returncode == 0 and bool(count) and int(count[1]) >= 3
    result.write_text(json.dumps(passed))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2])
