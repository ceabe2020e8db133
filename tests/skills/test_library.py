import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from structlog.testing import capture_logs

from skills import folders
from skills.library import Library, SkillError
from skills.mirror import LIBRARY
from tests.emulators.base import until
from tests.skills.samples import add, text, tree, write

BUILT_IN = "skill-creator"


@pytest.fixture
def library(home):
    return Library(home)


def names(catalogue):
    return [skill.name for skill in catalogue.skills if skill.name != BUILT_IN]


def read(library, path):
    with library.open(path) as file:
        return file.read().decode()


def refusal(library, path):
    with pytest.raises(SkillError) as raised:
        library.open(path)
    return str(raised.value)


def test_the_operators_skill_takes_the_place_of_a_built_in_one_until_it_is_gone(library, own):
    [original] = library.refresh([]).skills
    folder = add(own, BUILT_IN, "Ours.", "Our way.")
    [ours] = library.refresh([]).skills
    assert (ours.description, ours.body, ours.path) == ("Ours.", "Our way.", f"/mnt/skills/{BUILT_IN}/SKILL.md")
    assert tree(library.mount / BUILT_IN) == tree(folder)
    shutil.rmtree(folder)
    assert library.refresh([]).skills == (original,)


def test_the_mount_follows_every_kind_of_edit_in_place(library, own):
    folder = add(own, "report", files={"a": "1", "b/c": "2", "gone/d": "3"})
    library.refresh([])
    inodes = [path.stat().st_ino for path in (library.mount, library.mount / "report")]
    for name in ("b", "gone"):
        shutil.rmtree(folder / name)
    (folder / "a").unlink()
    write(folder, {"a/e": "4", "b": "5"})
    for number in range(10):
        write(folder, {"same-size": str(number)})
        os.utime(folder / "same-size", (0, 0))
        library.refresh([])
        assert tree(library.mount / "report") == tree(folder)
    assert not (library.mount / "report/gone").exists()
    assert [path.stat().st_ino for path in (library.mount, library.mount / "report")] == inodes


async def test_nothing_is_copied_again_when_nothing_changed_even_by_another_process(library, home, own):
    add(own, "report")

    def untouched():
        before = (library.mount / "report/SKILL.md").stat()
        Library(home).refresh([])
        after = (library.mount / "report/SKILL.md").stat()
        return (before.st_ino, before.st_ctime_ns) == (after.st_ino, after.st_ctime_ns)

    library.refresh([])
    await until(untouched)


def test_a_disabled_skill_is_gone_under_every_name_and_reports_nothing(library, own):
    add(own, "sales-report")
    write(own, {"broken/SKILL.md": "nothing"})
    assert library.refresh([]).get("Sales_Report").name == "sales-report"
    catalogue = library.refresh(["Sales Report", "broken", BUILT_IN])
    assert (catalogue.skills, catalogue.problems) == ((), ())
    left = [path.name for path in library.mount.rglob("*") if LIBRARY not in path.parts]
    assert sorted(left) == ["custom", "public", "user"]


def test_deerflows_folders_and_paths_carry_over(library, own):
    write(own, {"public/deploy-claimable/SKILL.md": text("deploy"), "public/deploy-claimable/go.sh": "go"})
    add(own / "custom/team", "report")
    assert names(library.refresh([])) == ["deploy", "report"]
    for folder in ("deploy", "public/deploy", "custom/deploy", "user/deploy", "public/deploy-claimable"):
        assert read(library, f"/mnt/skills/{folder}/go.sh") == "go"


def test_anyone_can_read_the_copies_and_run_the_scripts_whatever_the_umask(home, own):
    before = os.umask(0o077)
    try:
        add(own, "report", files={"scripts/go": "#!/bin/sh", "scripts/data": "1", ".git/config": "token"})
        (library := Library(home)).refresh([])
    finally:
        os.umask(before)
    paths = ("", "public", "report", "report/scripts", "report/scripts/go", "report/scripts/data")
    assert [(library.mount / path).stat().st_mode & 0o777 for path in paths] == [0o755] * 5 + [0o644]
    assert not (library.mount / "report/.git").exists()


def test_a_link_gives_only_a_file_of_the_same_skill(library, own, tmp_path):
    write(tmp_path, {"private/key": "secret", "private/other.md": text("other")})
    folder = add(tmp_path / "checkout", "report", files={"notes.md": "notes", ".git/config": "secret"})
    targets = {"same": "notes.md", "file": tmp_path / "private/key", "folder": "../../private", "git": ".git/config"}
    for name, target in (targets | {"loop": "loop"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    (own / "other").mkdir(parents=True)
    (own / "other/SKILL.md").symlink_to(tmp_path / "private/other.md")
    (own / "report").symlink_to(folder)
    catalogue = library.refresh([])
    assert tree(library.mount / "report") == {"SKILL.md": text("report"), "notes.md": "notes", "same": "notes"}
    assert [problem.partition(",")[0] for problem in catalogue.problems] == [
        "other was skipped: SKILL.md is a link",
        "report is incomplete: file is a link",
    ]


def test_each_bad_skill_is_named_and_logged_once_and_the_rest_load(library, own, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 200)
    add(own, "good")
    add(own, "public")
    add(own, "many", files={str(number): "" for number in range(200)})
    add(own, "long", body="x" * 300_000)
    with (add(own, "huge") / "data").open("w") as file:
        file.truncate(folders.MAX_BYTES)
    write(own, {"copy/SKILL.md": text("good"), "bare/notes.md": "", "loose.zip": "", "broken/SKILL.md": "# Hello"})
    (own / "dangling").symlink_to(tmp_path / "nowhere")
    with capture_logs() as logs:
        catalogue, again = library.refresh([]), library.refresh([])
    assert (names(catalogue), again) == (["good"], catalogue)
    assert [entry["problem"] for entry in logs] == list(catalogue.problems)
    causes = {
        "bare": "there is no SKILL.md",
        "broken": "line 1: there is no front matter",
        "dangling": "cannot be read",
        "good": "the folder copy has the same name as good",
        "huge": "over 50 MB",
        "long": "over 256 KB",
        "loose.zip": "hartline skills install",
        "many": "over 200 files",
        "public": "is taken",
    }
    for problem, (name, cause) in zip(catalogue.problems, causes.items(), strict=True):
        assert problem.startswith(f"{name} was skipped: ")
        assert cause in problem
        assert str(tmp_path) not in problem


def test_several_libraries_may_refresh_one_folder_at_once(home, own):
    for number in range(5):
        add(own, f"s{number}", files={"a/b": str(number)})
    with ThreadPoolExecutor(4) as pool:
        catalogues = list(pool.map(lambda turn: Library(home).refresh([f"s{turn % 5}"]), range(20)))
    assert {(len(names(catalogue)), catalogue.problems) for catalogue in catalogues} == {(4, ())}
    (library := Library(home)).refresh([BUILT_IN])
    assert {path: text for path, text in tree(library.mount).items() if not path.startswith(LIBRARY)} == tree(own)


def test_a_path_that_is_no_file_tells_the_model_what_there_is(library, own):
    add(own, "report", files={"scripts/go.py": ""})
    library.refresh([])
    assert refusal(library, "/mnt/skills/").endswith(f"It holds: report/, {BUILT_IN}/")
    assert refusal(library, "/mnt/skills/report").endswith("It holds: SKILL.md, scripts/")
    assert refusal(library, "/mnt/skills/report/scripts/x/y.py").endswith("report/scripts does. It holds: go.py")
    assert refusal(library, "/mnt/skills/public/reprot/SKILL.md").endswith("called reprot. Nearest: report/")
    assert "too long" in refusal(library, "/mnt/skills/" + "a" * 5000)
    assert "not a valid path" in refusal(library, "/mnt/skills/a\0")
    for path in ("/mnt/skills/../skills.lock", "/mnt/skills/public/report/../../../x", "/mnt/skillset"):
        assert "is not under /mnt/skills" in refusal(library, path)


def test_a_reading_is_used_again_until_the_operator_changes_something_or_it_is_old(library, own, monkeypatch):
    first = library.refresh([])
    assert library.unchanged([]) is library.refresh([]) is first
    assert library.unchanged([BUILT_IN]) is None
    own.mkdir()
    assert library.unchanged([]) is None
    monkeypatch.setattr("skills.library.TRUSTED_SECONDS", 0)
    assert not library.refresh([BUILT_IN]).skills
    library.refresh([])
    shutil.rmtree(library.mount / BUILT_IN)
    library.refresh([])
    assert (library.mount / BUILT_IN / "SKILL.md").exists()
