import os

from core.provenance import scanning
from core.provenance.scanning import scan
from sandbox.folders import OUTPUTS, WORKSPACE, ThreadFolders


def test_a_rewrite_of_the_same_size_and_time_is_seen_and_links_are_not_followed(tmp_path):
    folders = ThreadFolders(tmp_path / "thread")
    assert not scan(folders).files
    for name in ("same", "rewritten", "removed"):
        folders.write(name, b"1")
    workspace, before = folders.root / "workspace", scan(folders)
    times = (workspace / "rewritten").stat()
    folders.write("rewritten", b"2")
    os.utime(workspace / "rewritten", ns=(times.st_atime_ns, times.st_mtime_ns))
    (workspace / "removed").unlink()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/file").touch()
    (workspace / "link").symlink_to(tmp_path / "elsewhere")
    (workspace / os.fsdecode(b"latin-\xe9")).touch()
    os.mkfifo(workspace / "pipe")
    folders.write("__pycache__/a.pyc", b"")
    folders.write("résumé/年.txt", b"")
    changes = {path.removeprefix(f"{WORKSPACE}/"): how for path, how in scan(folders).since(before).items()}
    assert changes == {"rewritten": "changed", "removed": "removed", "link": "created", "résumé/年.txt": "created"}


def test_a_crowded_workspace_hides_no_output_and_what_is_out_of_reach_is_not_called_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "MOST_NAMES", 5)
    folders = ThreadFolders(tmp_path)
    for number in range(3):
        folders.write(f"deep/{number}", b"")
    before = scan(folders)
    new = [*(f"{WORKSPACE}/{number}" for number in range(4)), f"{OUTPUTS}/charts/a.png"]
    for path in new:
        folders.write(path, b"")
    after = scan(folders)
    assert (before.partial, after.partial, after.since(before)) == (False, True, dict.fromkeys(new, "created"))
