"""The data folder comes back as it was, whatever sandboxes have put there."""

import io
import os
import socket
import subprocess
import time

import pytest
import zstandard
from dotenv import dotenv_values

from bots.backup import packing, scope
from core.policy.sweeping import Sweeper
from storage.blobs import Blobs

WORKSPACE = "threads/t/workspace"


def plain(file):
    with zstandard.open(file) as content:
        return content.read()


async def test_files_keep_their_bytes_names_modes_and_times(source, place):
    for name in (
        "a b\n.txt",
        "世界/" + "x" * 250,
        os.fsdecode(b"caf\xe9"),
        "uv.lock",
        "hartline.db",
        "a",
        "a.b/c",
        "-",
    ):
        source.write(f"{WORKSPACE}/{name}", os.urandom(100))
    source.write(f"{WORKSPACE}/zeros", bytes(2**21) + b"end" + bytes(2**21))
    source.write(f"{WORKSPACE}/run.sh", "").chmod(0o750)
    os.utime(source.write(f"{WORKSPACE}/old", "1969"), (-5, -5))
    os.link(source.home / WORKSPACE / "a", source.home / WORKSPACE / "twin")
    (source.home / WORKSPACE / "empty").mkdir()
    source.write("skills/mine/SKILL.md", "Mine.")
    source.write("config.yaml", "# Ours.\nlog_level: debug\n")
    Blobs(source.home / "blobs").put(io.BytesIO(b"a chart"), 100)
    await (target := await place()).restore(file := await source.backup())
    assert target.files() == source.files()
    assert (file.stat().st_mode & 0o777, target.home.stat().st_mode & 0o777) == (0o600, 0o700)


async def test_links_are_not_followed_and_odd_files_are_named(source, place, tmp_path, monkeypatch):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("not for any backup")
    source.write(f"{WORKSPACE}/setuid", "x").chmod(0o4755)
    monkeypatch.chdir(workspace := source.home / WORKSPACE)
    links = {"file": f"{outside}/private", "folder": "../../../../outside", "loop": "loop"}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    (workspace.parent / "outputs").symlink_to(outside)
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    os.truncate(source.write(f"{WORKSPACE}/holes", "x"), 2**40)
    source.write(f"{WORKSPACE}/{'d/' * scope.DEEPEST}deep", "x")

    await (target := await place()).restore(file := await source.backup())
    assert b"not for any backup" not in plain(file)
    files = target.files()
    assert {name: files[f"{WORKSPACE}/{name}"] for name in links} == links
    assert files[f"{WORKSPACE}/setuid"][1] == 0o755
    for name in ("workspace/pipe", "workspace/socket", "workspace/holes", "outputs"):
        assert (f"threads/t/{name} is left out" in source.said, f"threads/t/{name}" in files) == (True, False)
    assert "100 folders deep" in source.said


async def test_a_folder_that_the_operator_has_linked_is_copied(source, place, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    (source.home / "threads").symlink_to(disk)
    source.write(f"{WORKSPACE}/notes", "on another disk")
    await (target := await place()).restore(await source.backup())
    assert target.files()[f"{WORKSPACE}/notes"][0] == b"on another disk"


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once the backup has noted a file's size, and before it reads that file."""

    def arrange(name, action):
        member = packing._member

        def noted(names, *rest):
            if names[-1] == name:
                action()
            return member(names, *rest)

        monkeypatch.setattr(packing, "_member", noted)

    return arrange


async def test_files_that_change_meanwhile_do_not_spoil_it(source, place, meanwhile):
    shrinking, going, _ = (source.write(f"{WORKSPACE}/{name}", "12345") for name in "abc")
    meanwhile("a", lambda: (shrinking.write_text("12"), going.unlink()))
    await (target := await place()).restore(await source.backup())
    found = {path.name: path.read_bytes() for path in (target.home / WORKSPACE).iterdir()}
    assert found == {"a": b"12\0\0\0", "c": b"12345"}
    assert f"{WORKSPACE}/a changed while it was read" in source.said


async def test_no_stored_file_is_pruned_while_a_backup_is_taken(source, meanwhile):
    blobs = Blobs(source.home / "blobs")
    digest, tried = blobs.put(io.BytesIO(b"old"), 100).digest, []
    os.utime(blobs.path(digest), (1, 1))

    def prune():
        with pytest.raises(BlockingIOError):
            blobs.remove(digest, time.time())
        tried.append(digest)

    meanwhile("blobs", prune)
    await source.backup()
    async with source.open() as database:
        with blobs.kept():
            await (sweeper := Sweeper(database, source.home)).old_blobs(time.time())
        assert (len(tried), blobs.path(digest).exists(), "a backup" in sweeper.problems[0]) == (1, True, True)
        await sweeper.old_blobs(time.time())
    assert not blobs.path(digest).exists()


async def test_settings_come_back_without_the_way_to_the_old_database(source, place):
    source.write(".env", "HARTLINE_DATABASE_URL=postgresql://old/db\nSHOP_KEY='a b'\nHARTLINE_PORT=1\n")
    source.write("config.yaml", "# Ours.\ndatabase_url: postgresql://old/db\nlog_level: debug\n")
    source.write("extensions_config.json", '{"mcpServers": {}}')
    source.write("api-token", "the team's\n")
    target = await place()
    mine = {".env": "HARTLINE_PORT=2\n", "extensions_config.json": "{}", "api-token": "of a first start\n"}
    for name, text in mine.items():
        target.write(name, text)
    said = await target.restore(await source.backup())
    assert dotenv_values(target.home / ".env") == {"SHOP_KEY": "a b", "HARTLINE_PORT": "2"}
    assert {name: found[0].decode() for name, found in target.files().items() if name not in (".env", "blobs")} == {
        "config.yaml": "# Ours.\nlog_level: debug\n",
        "extensions_config.json": "{}",
        "extensions_config.json.from-backup": '{"mcpServers": {}}',
        "api-token": "the team's\n",
        "api-token.before-restore": "of a first start\n",
    }
    assert ("json.from-backup" in said, "api-token.before-restore" in said) == (True, True)


async def test_a_backup_in_the_data_folder_holds_no_earlier_one_and_no_cache(source):
    source.write(f"{WORKSPACE}/hartline-1.tar.zst", "mine only")
    source.write("hartline-20240101-000000.tar.zst", "an earlier backup")
    source.write("cache/hartline/model", "a downloaded model")
    assert (await source.run("backup", source.home, XDG_CACHE_HOME=str(source.home / "cache"))).status == 0
    _, file = sorted(source.home.glob("hartline-*.tar.zst"))
    assert [words in plain(file) for words in (b"an earlier backup", b"a downloaded model", b"mine only")] == [
        False,
        False,
        True,
    ]


async def test_tar_reads_it(source):
    source.write(f"{WORKSPACE}/notes", "mine")
    tar = subprocess.run(  # noqa: ASYNC221
        ["tar", "-xOf", "-", f"files/{WORKSPACE}/notes"],
        input=plain(await source.backup()),
        capture_output=True,
        check=True,
    )
    assert tar.stdout == b"mine"


async def test_what_a_backup_leaves_in_the_data_folder_is_its_owners_even_if_root_takes_it(source):
    owner = os.geteuid() or 10001
    os.chown(source.home, owner, -1)
    await source.backup()
    assert [(source.home / name).stat().st_uid for name in ("blobs", "blobs/backup.lock")] == [owner, owner]
