"""A damaged file is read, or refused with its reader's own error."""

import gzip
import io
import json
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import strategies as st

from bots.backup import archive, verifying
from bots.problem import Problem
from bots.settings import assemble, variables
from bots.sources import Sources
from core.attachments.scripts.report import Refused
from core.knowledge.readers.bounds import bounded
from core.knowledge.readers.job import Job
from skills import archives
from skills.errors import SkillError
from storage.layout import layout
from storage.migrations import known_revisions
from tests.fuzz.inputs import edited, fuzzed, reshaped

CONFIG = """\
max_runs: 5
instructions: |
  Be brief. ${NAME:-x}
models:
  fast: &fast {model: openai/a, base_url: "http://127.0.0.1:1/v1", options: {temperature: 0.5}}
  slow: {<<: *fast, context_tokens: 9000}
channels: {"slack:C1": {network_allow: [pypi, "*.a.example:8443"]}}
schedules: {daily: {goal: Go, cron: 0 9 * * 1-5, channel: "slack:C1"}}
"""
SECTIONS = {
    "max_runs": 5,
    "public_url": "https://a.example",
    "models": {"fast": {"model": "openai/a", "options": {"a": 1}}},
    "channels": {"slack:C1": {"instructions": ["a"]}},
    "subagents": {"reader": {"description": "Reads.", "tools": ["ls"]}},
    "schedules": {"daily": {"goal": "Go", "every": "2h"}},
}
DOTENV = "HARTLINE_PORT=80\nexport HARTLINE_MODEL='openai/a' # b\nHARTLINE_PUBLIC_URL=\"https://a.example\"\nSLACK_ALLOW=U1,U2\n"
SERVERS = {
    "mcpServers": {
        "a": {"command": "a", "args": ["--key", "$NAME"], "env": {"A": "b"}},
        "b": {"url": "http://127.0.0.1:1/mcp", "headers": {"A": "b"}},
    },
    "skills": {"a": {"enabled": False}},
}
TABLE = "Sales\n\nday,region,amount,share\n"
TABLE += '2024-01-31,"North, east","$1,200.50",5%\n03/04/2024,South,(7),n/a\nTotal,,1193.5,\n'
RECORDS = [
    {"day": "2024-01-31", "amount": 1.5, "tags": ["a"], "who": {"name": "A"}},
    {"day": "2024-02-01", "amount": 2},
]
DOCUMENTS = {
    "markdown": edited(
        "---\ntitle: A\ntags: [a, b]\ndate: 2024-01-31\n---\n# A\n\n[[B|c]] [d](e.md) #f\n\n|a|b|\n|-|-|\n|1|2|\n"
    ),
    "html": edited(
        '<html><title>A</title><h1>B</h1><ol start="2"><li><a href="/c">D</a></ol><table><tr><td colspan="2">1'
    ),
    "text": edited("A\n====\n\nSee https://a.example.\n"),
    "table": edited(TABLE),
    "json": reshaped(RECORDS).map(json.dumps) | edited(json.dumps(RECORDS)),
}


@fuzzed(
    file=st.tuples(st.just("config.yaml"), edited(CONFIG) | reshaped(SECTIONS).map(json.dumps))
    | st.tuples(st.just(".env"), edited(DOTENV))
    | st.tuples(st.just("extensions_config.json"), edited(json.dumps(SERVERS)) | reshaped(SERVERS).map(json.dumps))
)
def test_settings_are_read_or_refused_with_their_files_name(tmp_path, file):
    name, text = file
    try:
        assemble(Sources({}, tmp_path, variables(), lambda path: text * (path.name == name), tmp_path))
    except Problem as problem:
        refusal = str(problem)
    else:
        return
    assert name in refusal


@pytest.mark.parametrize("kind", DOCUMENTS)
@fuzzed(data=st.data())
def test_a_document_gives_chunks_that_can_be_stored(tmp_path, kind, data):
    (path := tmp_path / "document").write_text(data.draw(DOCUMENTS[kind]))
    with suppress(Refused):
        for chunk in import_module(f"core.knowledge.readers.{kind}").read(Job(path, "document")):
            assert b"\0" not in bounded(chunk).text.encode()


def zipped(names):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as target:
        for name in names:
            target.writestr(zipfile.ZipInfo(name), "Some words.", zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(names):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as target:
        for name in names:
            target.addfile(tarfile.TarInfo(name))
    return packed.getvalue()


NAMES = st.lists(st.sampled_from(["a", "a/b", "a/b/c", ".", "", "../x", "/x", "a\\b", "é", "n" * 300]), unique=True)
SKILL = ["a/SKILL.md", "a/é"]


@fuzzed(content=NAMES.map(zipped) | NAMES.map(tarred) | edited(zipped(SKILL), gzip.compress(tarred(SKILL), mtime=0)))
def test_a_skills_archive_is_unpacked_into_its_folder_or_refused(content):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "skill.zip")).write_bytes(content)
        (target := Path(folder, "target")).mkdir()
        # Its caller reports an OSError, such as for a file that is also a folder.
        with suppress(SkillError, OSError):
            archives.unpack(path, target)
        assert set(Path(folder).iterdir()) == {path, target}


def manifest():
    revision = max(known_revisions())
    columns = {name: list(shape.columns) for name, shape in layout(revision).items()}
    facts = {"taken_at": "2024-01-31T00:00:00Z", "database": "sqlite", "last_ids": {"inbox": 1}}
    return {"format": archive.FORMAT, "release": "1", "revision": revision, "columns": columns, **facts}


@fuzzed(data=st.data(), row=reshaped(["slack", "key", "value"]), name=edited("files/config.yaml", "files/threads"))
def test_a_backup_with_a_true_checksum_is_verified_or_refused(tmp_path, data, row, name):
    whole = manifest()
    with archive.writing(path := tmp_path / "backup") as writer:
        writer.add_bytes(archive.MANIFEST, json.dumps(data.draw(st.just(whole) | reshaped(whole))).encode())
        writer.add_bytes(
            "tables/notes/1.jsonl", json.dumps(data.draw(st.sampled_from([["a", "b", "c"], row]))).encode()
        )
        writer.add_bytes(name, b"max_runs: 5")
    with path.open("rb") as file, suppress(archive.Unusable):
        assert str(verifying.verify(file)).startswith("1 row and 1 file")
