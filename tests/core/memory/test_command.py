"""`hartline memory`."""

import json
from functools import partial

import pytest

FACTS = ["We deploy on Tuesdays.", "Zoë prefers metric units."]


@pytest.fixture
def memory(command, tmp_path):
    return partial(command, "memory", HARTLINE_HOME=str(tmp_path / "home"))


def listed(memory, *arguments):
    return json.loads(memory("list", "--json", *arguments).out)


def test_facts_are_added_listed_edited_and_forgotten(memory):
    assert memory().out == "Nothing is remembered yet.\n"
    memory("add", FACTS[0])
    memory("add", FACTS[1], "--scope", "channel:slack:C012", "--preference")
    assert "fact 1 already" in memory("add", FACTS[0].lower()).out
    assert [fact["id"] for fact in listed(memory, "metric")] == [fact["id"] for fact in listed(memory)[1:]] == [2]
    memory("edit", 1, "We deploy on Fridays.", "--scope", "me")
    assert [(fact["scope"], fact["content"]) for fact in listed(memory, "--scope", "me")] == [
        ("person:terminal:local", "We deploy on Fridays.")
    ]
    assert "no fact 7" in memory("forget", 1, 7).error
    assert "is no scope" in memory("add", "Hello", "--scope", "slack:C012").error
    memory("forget", 1)
    assert memory().out.splitlines()[1].split()[:3] == ["2", "channel:slack:C012", "preference"]


def test_an_export_imports_whole_into_another_installation(memory, tmp_path, database_url):
    given = {"content": FACTS[1], "category": "preference", "createdAt": "2024-03-09T10:00:00+00:00", "source": "told"}
    given |= {"scope": "person:slack:U012", "author": "slack:U012", "authorName": "Zoë", "channel": "slack:D012"}
    (first := tmp_path / "first.json").write_text(json.dumps({"facts": [given]}))
    memory("import", first)
    memory("export", file := tmp_path / "facts.json")
    other = partial(memory, HARTLINE_HOME=str(tmp_path / "other"), HARTLINE_DATABASE_URL=database_url)
    # The file's own scope wins, or a private fact would be published.
    assert other("import", file, "--scope", "team").out == "Imported 1 fact.\n"
    assert "1 had been there already" in other("import", file).out
    assert (listed(other), file.stat().st_mode & 0o777) == ([{"id": 1, **given}], 0o600)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("facts.txt", "\ufeff{0}\r\n\r\n{1}\r\n"),
        ("facts.txt", "\x1b[32m- {0}\x1b[0m\n- Zoe\u0308 prefers metric units."),
        ("facts.md", "# Ours\n\n- We deploy\n  on Tuesdays.\n\n---\n2. {1}"),
        ("memory.json", '{{"user": {{}}, "facts": [{{"id": "f1", "content": "{0}", "confidence": 0.9}}, "{1}"]}}'),
    ],
)
def test_a_list_reads_as_people_save_it_and_needs_a_scope(memory, tmp_path, name, text):
    (file := tmp_path / name).write_bytes(text.format(*FACTS).encode())
    assert "names no scope" in memory("import", file).error
    memory("import", file, "--scope", "team")
    assert [fact["content"] for fact in listed(memory)] == FACTS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("facts.txt", f"Fine.\n{'long ' * 200}".encode(), "line 2: A fact has at most 500"),
        ("facts.txt", FACTS[1].encode("cp1252"), "not UTF-8"),
        ("facts.txt", FACTS[0].encode("utf-16-le"), "not UTF-8"),
        ("facts.json", b'{"facts": ["Fine.", {"text": "x"}]}', "fact 2: content Field required"),
        ("facts.json", b'{"facts": ["Fine."', "not valid JSON"),
        ("facts.csv", b"id,fact\n1,Fine.", "should be JSON"),
    ],
)
def test_a_file_with_a_fault_imports_nothing_and_names_it(memory, tmp_path, name, content, cause):
    (file := tmp_path / name).write_bytes(content)
    assert (cause in memory("import", file, "--scope", "team").error, listed(memory)) == (True, [])
