import os

import pytest

from sandbox.folders import OUTPUTS, UPLOADS, WORKSPACE, FolderError, ThreadFolders


@pytest.fixture
def folders(tmp_path):
    return ThreadFolders(tmp_path / "thread")


@pytest.fixture
def upload(folders, tmp_path):
    def upload(name, data=b"data"):
        (tmp_path / "sent").write_bytes(data)
        return folders.add_upload(name, tmp_path / "sent")

    return upload


def read(folders, path):
    with folders.open(path) as file:
        return file.read()


def test_relative_paths_start_in_the_workspace(folders):
    folders.write("deep/er/notes.txt", b"notes")
    folders.write("../outputs/report.txt", b"report")

    assert read(folders, f"{WORKSPACE}/deep/er/notes.txt") == b"notes"
    assert read(folders, f"{OUTPUTS}/report.txt") == b"report"


def test_a_reader_keeps_the_whole_old_file_while_it_is_replaced(folders):
    folders.write("notes.txt", b"old")
    with folders.open("notes.txt") as before:
        folders.write("notes.txt", b"new")
        assert before.read() == b"old"

    assert read(folders, "notes.txt") == b"new"
    assert sorted(os.listdir(folders.root)) == ["outputs", "packages", "uploads", "workspace"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/etc/hostname", "outside"),
        ("../../../config.yaml", "outside"),
        (f"{OUTPUTS}-not/file", "outside"),
        ("/mnt/user-data/file", "outside"),
        ("", "is a folder"),
        ("folder", "is a folder"),
        ("folder/file/below", "not a folder"),
        ("pipe", "not a regular file"),
        ("pipe/below", "not a folder"),
        ("nul\0", "cannot hold"),
        ("half\ud800", "cannot hold"),
        ("x" * 300, "too long"),
        ("x/" * 600, "longer than"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_path_is_refused_with_its_cause_and_no_host_path(folders, path, cause):
    folders.write("folder/file", b"")
    os.mkfifo(folders.root / "workspace/pipe")

    for attempt in (lambda: folders.open(path), lambda: folders.write(path, b"")):
        with pytest.raises(FolderError, match=cause) as raised:
            attempt()
        assert str(folders.root) not in str(raised.value)


def test_reading_in_a_new_thread_makes_no_folder(folders):
    with pytest.raises(FolderError, match="no such file"):
        folders.open("notes.txt")

    assert not folders.root.exists()


def test_a_folder_swapped_for_a_link_just_after_it_was_checked_is_not_followed(folders, tmp_path, monkeypatch):
    (tmp_path / "report").write_bytes(b"host")
    folders.write("charts/report", b"ours")
    charts, real_open = folders.root / "workspace/charts", os.open

    def swap_then_open(name, *arguments, **options):
        if name == "charts":
            charts.rename(charts.with_name("parked"))
            charts.symlink_to(tmp_path)
        return real_open(name, *arguments, **options)

    monkeypatch.setattr(os, "open", swap_then_open)

    with pytest.raises(FolderError):
        folders.open("charts/report")


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("sales 2024.csv", "sales 2024.csv"),
        ("売上データ.csv", "売上データ.csv"),
        ("../../config.yaml", "config.yaml"),
        ("C:\\Reports\\q1.xlsx", "q1.xlsx"),
        ("a\0b\nc\u202e.txt", "a_b_c_.txt"),
        ("..", "file"),
        ("", "file"),
        ("-rf", "rf"),
        ("売" * 300 + ".csv", "売" * 60 + ".csv"),
        ("a." + "b" * 300, "a." + "b" * 178),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_an_upload_keeps_as_much_of_its_name_as_is_safe(folders, upload, name, stored):
    assert upload(name) == f"{UPLOADS}/{stored}"
    assert read(folders, f"{UPLOADS}/{stored}") == b"data"


def test_different_files_with_one_name_are_all_kept_and_adding_them_again_changes_nothing(folders, upload):
    contents = [b"january", b"january and february", b"jan"]

    paths = [upload("sales.csv", data) for data in contents]

    assert paths == [f"{UPLOADS}/sales.csv", f"{UPLOADS}/sales-2.csv", f"{UPLOADS}/sales-3.csv"]
    assert [upload("sales.csv", data) for data in contents] == paths
    assert [read(folders, path) for path in paths] == contents


def test_an_upload_steps_round_a_link_or_a_pipe_that_has_its_name(folders, upload, tmp_path):
    uploads = folders.prepare()[UPLOADS]
    (uploads / "sales.csv").symlink_to(tmp_path / "victim")
    os.mkfifo(uploads / "sales-2.csv")

    assert upload("sales.csv") == f"{UPLOADS}/sales-3.csv"
    assert not (tmp_path / "victim").exists()


def test_a_listing_holds_the_regular_files_that_can_be_opened(folders, tmp_path):
    assert folders.listing(OUTPUTS) == []
    folders.write(f"{OUTPUTS}/report.txt", b"report")
    folders.write(f"{OUTPUTS}/charts/one.png", b"1")
    folders.write("scratch.txt", b"elsewhere")
    outputs = folders.root / "outputs"
    (outputs / "link").symlink_to(outputs / "report.txt")
    (outputs / "folder-link").symlink_to(tmp_path)
    (outputs / "not-utf-8-\udcff").touch()
    os.mkfifo(outputs / "pipe")

    assert folders.listing(OUTPUTS) == [(f"{OUTPUTS}/charts/one.png", 1), (f"{OUTPUTS}/report.txt", 6)]


def test_a_listing_of_too_many_files_keeps_those_at_the_top(folders, monkeypatch):
    monkeypatch.setattr("sandbox.folders.MAX_LISTED", 5)
    for number in range(10):
        folders.write(f"{OUTPUTS}/a/{number}", b"")
    folders.write(f"{OUTPUTS}/report.txt", b"report")

    listed = folders.listing(OUTPUTS)

    assert len(listed) == 4
    assert listed[-1] == (f"{OUTPUTS}/report.txt", 6)
