"""`hartline skills`, short of git."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bots.cli import app
from skills import BUILTIN, archives
from tests.installed import Installation
from tests.skills.samples import add, pack, text, tree, write

FILES = {"SKILL.md": text("report"), "scripts/go.py": "print(1)"}
KINDS = pytest.mark.parametrize("archive", ["a.zip", "a.tar.gz"])


def within(folder, files):
    return {folder + name: content for name, content in files.items()}


def statuses(skills):
    return {each["name"]: each["status"] for each in json.loads(skills("list", "--json").out)}


def test_the_list_shows_where_each_is_from_and_why_one_is_not_used(skills, own):
    add(own, "report", "Weekly totals.")
    write(own, {"bro\x1bken/SKILL.md": "---\nname: broken\n---\n"})
    lines = [" ".join(line.split()) for line in skills().out.splitlines()]
    assert lines[0].startswith("bro\ufffdken invalid installed SKILL.md, line 1: the front matter has no description")
    assert lines[1] == "report enabled installed Weekly totals."
    assert lines[2].startswith("skill-creator enabled built-in Turn a procedure")


def test_disabling_and_enabling_keep_the_rest_of_the_file(skills, home, own):
    add(own, "sales-report")
    write(home, {"extensions_config.json": '{"mcpServers": {}, "skills": {"Sales Report": {"enabled": false}}}'})
    assert skills("disable", "skill_creator").status == 0
    assert statuses(skills) == {"sales-report": "disabled", "skill-creator": "disabled"}
    assert skills("enable", "sales-report").status == 0
    assert json.loads((home / "extensions_config.json").read_text()) == {
        "mcpServers": {},
        "skills": {"Sales Report": {"enabled": True}, "skill-creator": {"enabled": False}},
    }


@pytest.mark.parametrize("verb", ["enable", "disable", "remove", "check"])
def test_an_unknown_name_suggests_the_nearest(skills, own, verb):
    add(own, "report")
    assert skills(verb, "reprot").error == "No skill is called reprot. Did you mean report?"


def test_check_fails_for_anything_that_departs_from_the_specification(skills, own, tmp_path):
    assert (skills("check").status, skills("check").out) == (0, "skill-creator: ok\n")
    add(own, "loose", "Use when: asked")
    write(own, {"broken/SKILL.md": "nothing"})
    checked = skills("check")
    assert (checked.status, checked.error[:7]) == (1, "2 of 3 ")
    assert "broken: error: SKILL.md, line 1" in checked.out
    assert "loose: warning: SKILL.md, line 3" in checked.out
    draft, packed = write(tmp_path / "report", FILES), pack(tmp_path / "a.skill", FILES)
    targets = ["loose", own / "loose/SKILL.md", "./missing", "skill-creator", draft, draft / "SKILL.md", packed]
    assert [skills("check", target).status for target in targets] == [1, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("folder", ["", "./", "report/", "repo-main/skills/renamed/"])
@pytest.mark.parametrize("source", ["folder", "a.zip", "a.skill", "a.tar.gz"])
def test_a_skill_is_installed_under_its_name_from_wherever_it_lies(skills, own, tmp_path, source, folder):
    files = within(folder, FILES | {".DS_Store": ""}) | {"__MACOSX/report/SKILL.md": ""}
    (write if source == "folder" else pack)(tmp_path / source, files)
    assert skills("install", source).out == "Installed report (2 files).\n"
    assert tree(own) == within("report/", FILES)


def test_a_lone_file_and_a_zip_from_windows_install(skills, own, tmp_path):
    pack(tmp_path / "a.zip", {"report\\SKILL.md": FILES["SKILL.md"], "report\\scripts\\go.py": "print(1)"})
    write(tmp_path, {"SKILL.md": text("lone")})
    assert [skills("install", source).status for source in ("a.zip", "SKILL.md")] == [0, 0]
    assert tree(own) == within("report/", FILES) | {"lone/SKILL.md": text("lone")}


def test_several_skills_install_together_or_not_at_all(skills, own, tmp_path):
    for name in "abc":
        add(tmp_path / "all/good", name)
    write(tmp_path, {"all/bad/SKILL.md": "nothing"})
    assert "bad: SKILL.md, line 1" in skills("install", "all").error
    assert tree(own) == {}
    assert skills("install", "all", "--skill", "c").out == "Installed c (1 file).\n"
    assert "c is already installed" in skills("install", "all", "--path", "good").error
    assert list(tree(own)) == ["c/SKILL.md"]
    assert skills("install", "all", "--path", "good", "--force").status == 0
    assert tree(own) == tree(tmp_path / "all/good")
    add(tmp_path / "all/good/again", "a")
    assert "more than one skill called a" in skills("install", "all/good", "--force").error


def test_force_replaces_that_skill_wherever_it_is_and_nothing_else(skills, own, tmp_path):
    add(own / "custom", "report", files={"old": ""})
    add(own / "team", "other")
    assert skills("install", write(tmp_path / "new", FILES), "--force").status == 0
    assert "holds something else" in skills("install", add(tmp_path, "team"), "--force").error
    assert "installed copy" in skills("install", own / "report", "--force").error
    assert tree(own) == within("report/", FILES) | {"team/other/SKILL.md": text("other")}


def test_a_move_that_fails_puts_the_old_skills_back(skills, own, tmp_path):
    add(own, "a", "Old.")
    before = tree(write(own, {"b": "a file in the way"}))
    for name in "ab":
        add(tmp_path / "new", name)
    assert "could not be changed" in skills("install", "new", "--force").error
    assert tree(own) == before


@KINDS
def test_an_entry_that_leaves_the_folder_is_refused(skills, own, tmp_path, archive):
    for name in ("../outside", str(tmp_path / "outside")):
        assert "would land outside" in skills("install", pack(tmp_path / archive, FILES | {name: "x"})).error
    assert (tree(own), (tmp_path / "outside").exists()) == ({}, False)


@KINDS
def test_a_link_is_refused_in_the_skill_and_passed_over_beside_it(skills, own, tmp_path, archive):
    files, target = within("report/", FILES), str(write(tmp_path, {"key": "secret"}) / "key")
    assert "report: key is a link" in skills("install", pack(tmp_path / archive, files, {"report/key": target})).error
    (write(tmp_path / "folder", FILES) / "key").symlink_to(target)
    assert "report: key is a link" in skills("install", "folder").error
    assert skills("install", pack(tmp_path / archive, files, {"key": target})).status == 0
    assert tree(own) == files


@KINDS
@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 5000), ("MAX_ENTRIES", 2)])
def test_an_archive_past_a_limit_is_refused(skills, tmp_path, monkeypatch, archive, limit, value):
    monkeypatch.setattr(archives, limit, value)
    assert "unpacks to over" in skills("install", pack(tmp_path / archive, FILES | {"zeros": "0" * 5000})).error


@KINDS
def test_an_archive_that_was_cut_short_installs_nothing(skills, own, tmp_path, archive):
    whole = pack(tmp_path / archive, FILES).read_bytes()
    for length in range(0, len(whole), 17):
        (tmp_path / archive).write_bytes(whole[:length])
        assert archive in skills("install", archive).error
    assert tree(own) == {}


def test_remove_deletes_only_what_is_in_the_data_folder(skills, own, tmp_path):
    add(own, "skill-creator")
    (own / "linked").symlink_to(add(tmp_path / "checkout", "linked"))
    (own / "shelf").symlink_to(add(tmp_path / "checkout/shelf", "shelved").parent)
    before = tree(tmp_path / "checkout")
    assert "The built-in one remains" in skills("remove", "skill-creator").out
    assert "hartline skills disable skill-creator" in skills("remove", "skill-creator").error
    assert skills("remove", "linked").status == 0
    assert "Change it there" in skills("remove", "shelved").error
    assert (list(statuses(skills)), tree(tmp_path / "checkout")) == (["shelved", "skill-creator"], before)


def test_what_the_built_in_skill_packages_installs(skills, own, tmp_path):
    def package(folder):
        script = BUILTIN / "skill-creator/scripts/package.py"
        return subprocess.run([sys.executable, script, folder, tmp_path], capture_output=True, text=True)

    assert "name: draft" in package(write(tmp_path / "draft", FILES)).stderr
    assert skills("install", Path(package(write(tmp_path / "report", FILES)).stdout.strip())).status == 0
    assert tree(own) == within("report/", FILES)


async def test_the_installed_command_has_its_built_in_skill_and_loads_no_model_library(tmp_path):
    installation = Installation(tmp_path, {"PYTHONPROFILEIMPORTTIME": "1"})
    write(installation.home, {"skills/broken/SKILL.md": ""})
    checked = await installation.run("skills", "check")
    built_in = sorted(path.parent.name for path in BUILTIN.glob("*/SKILL.md"))
    assert (await checked.end(), checked.out.splitlines()[1:]) == (1, [f"{name}: ok" for name in built_in])
    assert ("skills.survey" in checked.log, "litellm" in checked.log) == (True, False)


@pytest.mark.usefixtures("command")
def test_a_misspelt_switch_is_named_beside_the_list(home):
    write(home, {"extensions_config.json": '{"skills": {"skill-creator": {"enable": false}}}'})
    result = CliRunner().invoke(app, ["skills", "--json"], env={"HARTLINE_HOME": str(home)})
    assert [skill["status"] for skill in json.loads(result.stdout)] == ["enabled"]
    assert "line 1, is not a setting, so it is ignored. Did you mean `enabled`?" in result.stderr
