"""What the host makes of a bundle that it cannot trust, and the settings of a repository."""

import subprocess

import pytest
from pydantic import ValidationError

from core.policy import secrets
from core.systems import changes
from core.systems.changes import GitError, squashed
from core.systems.repositories import Repository
from tests.emulators.forge import TOKEN

AUTHOR = {f"GIT_{who}_{what}": "t@test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
COMMIT = "git add -A; git commit -qm wip"


@pytest.fixture
def change(forge):
    """Of the bundle that a script leaves behind in a clone."""

    def made(script, damage=bytes, **options):
        whole = (
            f"set -e; git tag -f start main >&2; git checkout -q --detach; {script}; git bundle create -q - start..HEAD"
        )
        run = {"cwd": forge.clone, "env": AUTHOR | {"PATH": "/usr/bin:/bin"}, "stdout": subprocess.PIPE}
        bundle = subprocess.run(["bash", "-c", whole], check=True, **run).stdout
        entry = {"url": f"{forge.url}/acme/api.git", "token": TOKEN, "username": "bot", "channels": "*"} | options
        return squashed(Repository(**entry), damage(bundle), "Fix it\n")

    return made


async def test_all_that_is_pushed_is_shown_and_what_no_diff_would_show_is_left_behind(change, forge):
    script = f"""echo smuggled > gone; {COMMIT}; git rm -q gone
        echo '* -diff' > .gitattributes; echo 'in plain sight' >> README; chmod +x README
        printf 'a\\0b' > blob; ln -s /etc/passwd link; git add -A
        git update-index --add --cacheinfo 160000,{"1" * 40},module
        folder=$(printf '040000 tree %s\\tsmuggled' $(git mktree </dev/null))
        tree=$({{ git ls-tree $(git write-tree); echo "$folder"; }} | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m smuggled $tree)"""
    async with change(script) as made:
        diff, notes = await made.diff(), await made.notes()
        await made.push("new")
    for words in ("+in plain sight", "new mode 100755", "+/etc/passwd", "+Subproject commit 1111", "Bin 0 -> 3 bytes"):
        assert words in diff
    assert list(notes.values()) == [["blob"], ["link"], ["module"]]
    assert forge.branches["new"] == made.commit
    assert forge.git("fsck", "--strict") == ""
    assert "smuggled" not in forge.git("log", "-p", "--text", "main..new") + forge.git("ls-tree", "-rt", "new")


async def test_a_branch_that_appears_meanwhile_is_not_moved_even_forwards(change, forge):
    async with change(f"echo more >> README; {COMMIT}") as made:
        forge.git("branch", "new")
        before = forge.branches
        for branch in ("new", "main"):
            with pytest.raises(GitError, match="stale info"):
                await made.push(branch)
    assert forge.branches == before


async def test_commits_that_the_sandbox_passes_off_as_the_bases_are_not_taken_for_it(change):
    with pytest.raises(GitError, match="rebase them on origin/main"):
        async with change(f"echo hidden > a; {COMMIT}; git tag -f start >&2; echo shown > b; {COMMIT}"):
            pass


_DOT_GIT = """tree=$(printf '100644 blob %s\\t.git' $(git rev-parse HEAD:README) | git mktree)
    git update-ref HEAD $(git commit-tree -p HEAD -m x $tree)"""


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        (f"printf '\\0{TOKEN}' > blob; {COMMIT}", {}, "configured secrets"),
        (f"echo a > a; {COMMIT}; rm a; {COMMIT}", {}, "change nothing in main"),
        (_DOT_GIT, {}, "hasDotgit"),
        (f"echo a > a; {COMMIT}", {"damage": lambda bundle: bundle[:-30]}, "not sound"),
        (f"echo a > a; {COMMIT}", {"damage": lambda _: b"hello"}, "not a git bundle"),
        (f"head -c 21M /dev/zero > a; {COMMIT}", {}, "too large: over 20 MB"),
        (f"seq 40000 > a; {COMMIT}", {}, "too large: over 150 KB"),
        (f"echo a > a; {COMMIT}", {"token": "wrong-123456"}, "wants a valid token"),
        (f"echo a > a; {COMMIT}", {"base": "trunk"}, "couldn't find remote ref refs/heads/trunk"),
    ],
    ids=lambda each: each if isinstance(each, str) and "git " not in each else "",
)
async def test_what_must_not_be_pushed_is_refused_with_its_cause(change, script, options, words):
    secrets.hide([TOKEN])
    with pytest.raises(GitError, match=words):
        async with change(script, **options) as made:
            await made.diff()


async def test_a_private_certificate_needs_ca_file(change, forge, tmp_path):
    port, certificate = await forge.secure("localhost", tmp_path)
    url = f"https://localhost:{port}/acme/api.git"
    with pytest.raises(GitError, match="certificate"):
        async with change(f"echo a > a; {COMMIT}", url=url):
            pass
    async with change(":", url=url, ca_file=certificate) as made:
        assert "+a" in await made.diff()


async def test_the_time_limit_and_a_missing_git_are_named(change, monkeypatch, tmp_path):
    slow, lacking = change(f"echo a > a; {COMMIT}"), change(":")
    monkeypatch.setattr(changes, "SECONDS", 0)
    with pytest.raises(GitError, match="was stopped"):
        await slow.__aenter__()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="git is not installed where Hartline runs"):
        await lacking.__aenter__()


@pytest.mark.parametrize(
    ("host", "forge", "api"),
    [
        ("github.com", None, "https://api.github.com"),
        ("acme.ghe.com", "github", "https://api.acme.ghe.com"),
        ("git.test:8443", "github", "https://git.test:8443/api/v3"),
        ("gitlab.com", None, "https://gitlab.com/api/v4"),
    ],
)
def test_a_forges_api_is_found_from_the_url(host, forge, api):
    assert Repository(url=f"https://{host}/acme/api.git", forge=forge, channels="*").api == api


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"url": "git@github.com:acme/api.git"}, "HTTPS address"),
        ({"url": "https://github.com/acme"}, "ends in .git"),
        ({"url": "https://bot:hunter2@git.test/api.git"}, "as username and token"),
        ({"methods": "POST"}, "can only fetch"),
        ({"base": "--all"}, "a branch's name"),
        ({"api_url": "https://git.test/api"}, "needs a forge"),
        ({"author": "Hartline"}, "like Hartline <"),
    ],
)
def test_a_wrong_setting_is_named(options, words):
    with pytest.raises(ValidationError, match=words):
        Repository(**{"url": "https://git.test/api.git", "channels": "*"} | options)
