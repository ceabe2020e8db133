"""What is refused changes nothing, and a restore that was killed can be run again."""

import errno
import hashlib
import json
import os
import signal
import sys
import tarfile

import pytest
import zstandard
from filelock import FileLock

from bots.backup import archive
from tests.databases import DATABASES
from tests.installed import Installation

NOTES = "threads/t/workspace/notes"


def rewritten(file, *more, **manifest):
    """A copy with a good checksum, other values in its manifest, and more members: (name, type, text or target)."""
    with file.open("rb") as original, archive.writing(copy := file.with_name("rewritten")) as writer:
        for member, content in archive.members(original):
            if member.name == archive.MANIFEST:
                writer.add_bytes(member.name, json.dumps(json.load(content) | manifest).encode())
            else:
                writer.add(member, content)
        for name, kind, text in more:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, text
            writer.add_bytes(name, text.encode()) if kind == tarfile.REGTYPE else writer.add(member)
    return copy.read_bytes()


async def test_a_file_that_is_not_a_whole_backup_is_refused(source, place, tmp_path):
    source.write(NOTES, hashlib.shake_128().digest(100_000))
    whole, target = (file := await source.backup()).read_bytes(), await place()
    link = ("files/threads/t/workspace/out", tarfile.SYMTYPE, str(tmp_path))
    cases = [
        *((whole[:length], "is cut off") for length in (10, len(whole) // 2, len(whole) - 1)),
        *((whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], "is damaged") for at in (9, 50_000, len(whole) - 1)),
        (whole + b"\n", "does not end in a checksum"),
        (b"", "is not a Hartline backup"),
        ((source.home / "hartline.db").read_bytes(), "is not a Hartline backup"),
        (zstandard.compress(b"another program's"), "is not a Hartline backup"),
        (rewritten(file, revision="9999", release="7.0"), "newer Hartline (7.0)"),
        (rewritten(file, format=2, columns=None), "newer Hartline"),
        (rewritten(file, columns={}), "its tables are not those"),
        (rewritten(file, ("tables/notes/1.jsonl", tarfile.REGTYPE, "[1]\n")), "do not fit"),
        (rewritten(file, ("files/../escaped", tarfile.REGTYPE, "x")), "leads outside"),
        (rewritten(file, (f"{tmp_path}/escaped", tarfile.REGTYPE, "x")), "leads outside"),
        (rewritten(file, link, (f"{link[0]}/escaped", tarfile.REGTYPE, "x")), "behind a link"),
        (rewritten(file, ("files/uplink", tarfile.SYMTYPE, str(tmp_path))), "leads outside"),
        (rewritten(file, ("files/twin", tarfile.LNKTYPE, "../escaped")), "hard link"),
        (rewritten(file, ("files/hartline.db", tarfile.REGTYPE, "x")), "has no place"),
    ]
    for content, words in cases:
        (bad := tmp_path / "bad").write_bytes(content)
        for flags in ([], ["--check"]):
            refused = await target.run("restore", bad, *flags)
            assert (refused.status, words in refused.error) == (1, True), (words, refused.error)
    assert "There is no file" in (await target.run("restore", tmp_path / "missing")).error
    assert "is whole: 1 row and 1 file" in (await target.run("restore", file, "--check")).out
    assert (target.home.exists(), (tmp_path / "escaped").exists()) == (False, False)


@pytest.mark.parametrize("kind", DATABASES)
async def test_a_database_with_data_is_not_overwritten(source, place, kind):
    source.write(NOTES, "theirs")
    target = await (await place(kind, migrated=True)).use()
    before = await target.rows()
    assert "already holds data, in `grants`" in (await target.run("restore", await source.backup())).error
    assert (await target.rows(), target.files()) == (before, {})


async def test_a_folder_with_files_or_a_server_is_not_overwritten(source, place):
    file, target = await source.backup(), await place()
    target.write(NOTES, "mine")
    before = target.files()
    assert "already holds data, in threads" in (await target.run("restore", file)).error
    with FileLock(target.home / "server.lock"):
        assert "Stop it first" in (await target.run("restore", file)).error
    assert (target.files(), await target.tables()) == (before, [])


async def test_a_postgresql_database_that_is_in_use_or_another_programs_is_left_alone(source, place):
    file, target = await source.backup(), await place("postgresql")
    async with target.sql() as sql:
        await sql.exec_driver_sql("CREATE TABLE runs (theirs text)")
        assert "is connected to the database" in (await target.run("restore", file)).error
    assert "needs a database of its own" in (await target.run("restore", file)).error
    assert (await target.tables(), target.files()) == (["runs"], {})


async def test_a_backup_that_cannot_be_made_leaves_no_file(source, place, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    assert "Nothing has run" in (await (nowhere := await place()).run("backup", folder)).error
    assert "No such file" in (await source.run("backup", folder / "missing" / "file")).error
    assert "There is no folder" in (await source.run("backup", f"{folder}/missing/")).error
    (taken := tmp_path / "taken").write_text("mine")
    assert "is there already" in (await source.run("backup", taken)).error
    async with source.sql() as sql:
        await sql.exec_driver_sql("UPDATE grants SET granted_at = 'damaged'")
    assert "tables/grants" in (await source.run("backup", folder)).error
    assert (list(folder.iterdir()), taken.read_text(), nowhere.home.exists()) == ([], "mine", False)


KILLED_AT = """
import os, sys
from bots.cli import main
event, name = sys.argv.pop(1), sys.argv.pop(1)
sys.addaudithook(lambda now, details: now == event and str(details[0]).endswith(name) and os.kill(os.getpid(), 9))
main()
"""


@pytest.mark.parametrize("moment", [("open", "second"), ("os.remove", "restoring.json")], ids=["midway", "at the end"])
async def test_nothing_starts_on_a_restore_that_was_killed_until_it_is_run_again(source, place, tmp_path, moment):
    for name in ("first", "second"):
        source.write(f"{NOTES}/{name}", name)
    source.write("config.yaml", "log_level: debug\n")
    file, target = await source.backup(), await place()
    installation = Installation(tmp_path, target.env)
    killed = await installation.start("-c", KILLED_AT, *moment, "restore", file, program=sys.executable)
    assert (await killed.end(), f"{NOTES}/first" in target.files()) == (-signal.SIGKILL, True), killed.log
    for command in ("runs", "backup"):
        assert "has not finished" in (await target.run(command)).error
    await target.restore(file)
    assert (await target.rows(), target.files()) == (await source.rows(), source.files())


async def test_a_restore_that_fails_leaves_the_backups_that_are_kept_in_the_data_folder(source, place, monkeypatch):
    def no_room():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    source.write("backups/notes", "Nightly.")
    target = await place()
    file = target.write("backups/hartline-20260101-030000.tar.zst", (await source.backup()).read_bytes())
    before = target.files()
    with monkeypatch.context() as patched:
        patched.setattr(os, "sync", no_room)
        assert "No space left" in (await target.run("restore", file)).error
    assert target.files() == before
    await target.restore(file)
