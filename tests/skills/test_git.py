"""Installing from a repository that is served here by git's own HTTP back end."""

import asyncio
import os
import shutil
import subprocess

import pytest
from aiohttp import web

from skills import archives, git
from tests.emulators.base import Server
from tests.needs import missing
from tests.skills.samples import add, text, tree, write


class Forge(Server):
    def __init__(self, root):
        self.root, self.released = root, asyncio.Event()

    def routes(self):
        return [
            web.static("/plain", self.root),
            web.get("/private/{rest:.*}", self._private),
            web.get("/silent/{rest:.*}", self._silent),
            web.route("*", "/{rest:.*}", self._backend),
        ]

    async def _private(self, http):
        return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})

    async def _silent(self, http):
        await self.released.wait()
        return web.Response(status=503)

    async def _backend(self, http):
        env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(self.root), "GIT_HTTP_EXPORT_ALL": "1"}
        env |= {"PATH_INFO": http.path, "QUERY_STRING": http.query_string, "REQUEST_METHOD": http.method}
        env |= {"CONTENT_TYPE": http.content_type, "GIT_PROTOCOL": http.headers.get("Git-Protocol", "")}
        options = {"env": env, "input": await http.read(), "capture_output": True}
        done = await asyncio.to_thread(subprocess.run, ["git", "http-backend"], **options)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body)


def run(folder, *arguments):
    options = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *options, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    if not shutil.which("git"):
        missing("git")
    folder = tmp_path_factory.mktemp("forge") / "team/skills"
    add(folder / "skills", "report", "First.")
    run(folder, "init", "-b", "main")
    run(folder, "add", ".")
    run(folder, "commit", "-m", "First")
    run(folder, "tag", "v1")
    add(folder / "skills", "report", "Second.", files={"data": "1"})
    add(folder / "skills", "chart")
    (add(folder / "drafts", "linked") / "key").symlink_to("../../key")
    write(folder, {".gitattributes": "* filter=mark\ndata export-ignore\n"})
    run(folder, "add", ".")
    run(folder, "commit", "-m", "Second")
    run(folder, "update-server-info")
    return folder


@pytest.fixture
async def forge(repository):
    async with Forge(repository.parents[1]) as forge:
        yield forge
        forge.released.set()


@pytest.fixture
def install(skills, forge):
    return lambda path, *options: asyncio.to_thread(skills, "install", forge.url + path, *options)


@pytest.mark.parametrize(
    "source",
    [
        ["/team/skills", "--path", "skills/"],
        ["/team/skills/tree/main/skills"],
        ["/plain/team/skills/.git", "--skill", "report", "--skill", "chart"],
    ],
)
async def test_the_newest_commit_is_installed_byte_for_byte(install, repository, own, source):
    assert (await install(*source)).error == ""
    assert tree(own) == tree(repository / "skills")


async def test_a_ref_is_a_tag_or_a_commit_and_may_be_in_a_pages_address(install, skills, repository, own):
    commit = run(repository, "rev-parse", "v1").strip()
    for source in (["/team/skills", "--ref", commit], ["/team/skills/-/blob/v1/skills/report/SKILL.md?plain=1"]):
        assert (await install(*source, "--force")).error == ""
        assert tree(own) == {"report/SKILL.md": text("report", "First.")}
    assert skills("install", repository, "--ref", "v1", "--force").out == "Installed report (1 file).\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (["/team/none"], "not found"),
        (["/team/skills", "--ref", "v9"], "couldn't find remote ref v9"),
        (["/team/skills", "--ref=--help"], "not the name of a branch"),
        (["/team/skills", "--path", "none"], "could not read none at HEAD"),
        (["/team/skills", "--path", "../.."], "leads out of the source"),
        (["/team/skills"], "linked: key is a link"),
        (["/team/skills/archive/main.zip"], "Download it"),
        (["/private/skills"], "use an SSH key or a credential helper"),
    ],
)
async def test_a_failure_names_its_cause_and_installs_nothing(install, own, source, cause):
    assert cause in (await install(*source)).error
    assert tree(own) == {}


async def test_a_password_in_the_url_is_not_shown(skills, forge):
    url = forge.url.replace("://", "://me:hunter2@") + "/private/skills"
    error = (await asyncio.to_thread(skills, "install", url)).error
    assert ("Authentication failed" in error, "hunter2" in error) == (True, False)


def test_other_transports_are_refused(skills):
    assert "A git URL must be like" in skills("install", "ext::true").error


async def test_no_hook_filter_or_prompt_of_the_operators_runs(install, tmp_path, monkeypatch):
    program = write(tmp_path, {"hooks/reference-transaction": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (program := program / "hooks/reference-transaction").chmod(0o755)
    config = f'[core]\nhooksPath = {program.parent}\naskPass = {program}\n[filter "mark"]\nsmudge = {program}\n'
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path, {"config": config}) / "config"))
    assert (await install("/team/skills", "--path", "skills")).status == 0
    assert (await install("/private/skills")).status == 1
    assert not (tmp_path / "ran").exists()


async def test_a_silent_server_and_a_large_repository_are_given_up(install, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 500)
    assert "The repository is over" in (await install("/team/skills")).error
    monkeypatch.setattr(git, "MAX_SECONDS", 0.5)
    assert "git took over" in (await install("/silent/skills")).error
