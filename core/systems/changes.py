"""Making one commit of a sandbox's bundle, and pushing it. Git runs here only in a bare repository of our own."""

import asyncio
import os
import re
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from core.policy import secrets
from core.systems.repositories import Repository
from core.wording import duration, one_line, size
from sandbox.egress.dialing import proxy_for

MOST_BYTES = 20 * 2**20
"""Of a bundle, and of all that is new in it once it is unpacked."""
MOST_DIFF_BYTES = 150 * 2**10
SECONDS = 180
DEPTH = 200
"""How far back in the base's history a change may start."""
_LIMITED = f'ulimit -v {2 << 20} 2>/dev/null; ulimit -t {SECONDS}; exec git "$@"'
"""A few bytes of a bundle can stand for gigabytes."""
_OPTIONS = {
    "core.hooksPath": os.devnull,
    "core.abbrev": "12",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.packedGitLimit": "256m",
    "core.packedGitWindowSize": "32m",
    "pack.threads": "1",
    "http.followRedirects": "false",
}
_CI = re.compile(
    r"(^|/)(\.(github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker|drone|travis|tekton|ci)\b"
    r"|jenkinsfile|(azure|bitbucket)-pipelines|cloudbuild\.|buildspec\.)",
    re.IGNORECASE,
)
_CAUSES = {
    r"could not read Username|Authentication failed|error: 401": "The server wants a valid token. {}token",
    r"error: 403": "The server does not allow that. {}token and its rights",
    r"repository '.*' not found": "The server has no such repository, or hides it. {}url and token",
    r"error: 30\d": "The server redirects elsewhere. {}url",
}


class GitError(Exception):
    """The message is for people and for the model."""


def explained(said: str) -> str:
    """What git has printed, with the remedy if that is the operator's."""
    cause = next((cause for sign, cause in _CAUSES.items() if re.search(sign, said)), "")
    words = cause.format("The operator should check the repository's ") or one_line(secrets.scrubbed(said), 600)
    return f"{words.rstrip('.')}."


@dataclass(frozen=True)
class _Git:
    repository: Repository
    folder: Path

    async def run(self, *arguments: str, given: bytes = b"", most: int = MOST_BYTES) -> bytes:
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
            await asyncio.to_thread(source.write, given)
            source.seek(0)
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _LIMITED, "git", *arguments),
                stdin=source,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                cwd=self.folder,
                env=self._environment(is_remote=self.repository.url in arguments),
                start_new_session=True,
            )
            assert process.stdout
            output = bytearray()
            try:
                async with asyncio.timeout(SECONDS):
                    while data := await process.stdout.read(2**16):
                        output += data
                        if len(output) > most:
                            raise GitError(f"The change is too large: over {size(most)}. Make it in smaller parts.")
                    await process.wait()
            except TimeoutError:
                raise GitError(f"git {arguments[0]} took over {duration(SECONDS)}, and was stopped.") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    await process.communicate()
            if process.returncode:
                errors.seek(0)
                raise GitError(explained(errors.read(2**16).decode(errors="replace") or f"git {arguments[0]} failed"))
            return bytes(output)

    async def text(self, *arguments: str, given: bytes = b"", most: int = MOST_BYTES) -> str:
        output = await self.run(*arguments, given=given, most=most)
        return output.decode(errors="backslashreplace").removesuffix("\n")

    def _environment(self, *, is_remote: bool) -> dict[str, str]:
        """Other users of the machine can read a command's arguments, so the token goes here."""
        options, url = list(_OPTIONS.items()), URL(self.repository.url)
        if is_remote:
            options += [("http.extraHeader", f"{name}: {value}") for name, value in self.repository.credential.items()]
            try:
                options.append(("http.proxy", proxy_for(url.scheme, url.host or "") or ""))
            except ValueError as error:
                raise GitError(str(error)) from None
            if trusted := self.repository.ca_file or os.environ.get("SSL_CERT_FILE"):
                options.append(("http.sslCAInfo", str(Path(trusted).absolute())))
        variables = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "GIT_DIR": str(self.folder)}
        variables |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "GIT_CONFIG_COUNT": str(len(options))}
        for index, (key, value) in enumerate(options):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return variables | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": url.scheme}


@dataclass(frozen=True)
class Change:
    git: _Git
    base: str
    parent: str
    commit: str

    async def notes(self) -> dict[str, list[str]]:
        """The files that a reader of the diff could misjudge, by what is special in them."""
        listing = ("diff-tree", "-r", "-z", self.parent, self.commit)
        files = re.findall(r":\d+ (\d+) [^\0]+\0([^\0]+)\0", await self.git.text(*listing))
        counts = (await self.git.text(*listing, "--numstat")).split("\0")
        found = {
            "CI files": [path for _, path in files if _CI.search(path)],
            "binary files, whose content is not shown": [each[4:] for each in counts if each.startswith("-\t-\t")],
            "symbolic links": [path for mode, path in files if mode == "120000"],
            "submodules": [path for mode, path in files if mode == "160000"],
        }
        return {what: paths for what, paths in found.items() if paths}

    async def diff(self) -> str:
        options = ("--patch", "--stat=120", "--find-renames", "--ignore-submodules=none")
        return await self.git.text("diff-tree", *options, self.parent, self.commit, most=MOST_DIFF_BYTES)

    async def patch(self) -> bytes:
        return await self.git.run("format-patch", "--stdout", "--binary", "--no-signature", "-1", self.commit)

    async def tip_of(self, branch: str) -> str | None:
        """On the remote, now."""
        listed = await self.git.text("ls-remote", self.git.repository.url, ref := f"refs/heads/{branch}")
        return next((line.split()[0] for line in listed.splitlines() if line.endswith(f"\t{ref}")), None)

    async def push(self, branch: str) -> None:
        # An empty lease holds only while there is no such branch. A plain push would move one that is behind.
        only_new, ref = f"--force-with-lease=refs/heads/{branch}:", f"{self.commit}:refs/heads/{branch}"
        await self.git.run("push", "--quiet", only_new, self.git.repository.url, ref)


@asynccontextmanager
async def squashed(repository: Repository, bundle: bytes, message: str) -> AsyncIterator[Change]:
    """The same bundle and message give the same commit. Of the bundle's own commits, nothing else is ever sent."""
    if not shutil.which("git"):
        raise GitError("git is not installed where Hartline runs. The operator should install it.")
    folder = Path(tempfile.mkdtemp(prefix="hartline-change-"))
    try:
        git = _Git(repository, folder)
        await git.run("init", "--quiet", "--bare", "--template=")
        base = repository.base or await _default_branch(git)
        await git.run("fetch", "--quiet", "--no-tags", f"--depth={DEPTH}", repository.url, f"refs/heads/{base}:base")
        head, parent = await _unbundled(git, bundle, base)
        # A tree can hold what no diff shows, such as an empty folder. One that is made anew from its files cannot.
        await git.run("update-index", "-z", "--index-info", given=await git.run("ls-tree", "-r", "-z", head))
        if (tree := await git.text("write-tree")) == await git.text("rev-parse", f"{parent}^{{tree}}"):
            raise GitError(f"The commits change nothing in {base}.")
        # Or its .gitattributes might have a say in the diff.
        (folder / "index").unlink(missing_ok=True)
        signed = f"{repository.author} {await git.text('log', '-1', '--format=%ct', head)} +0000"
        written = f"tree {tree}\nparent {parent}\nauthor {signed}\ncommitter {signed}\n\n{message}"
        commit = await git.text("hash-object", "-w", "-t", "commit", "--stdin", given=written.encode(errors="replace"))
        objects = await git.run("rev-list", "--objects", "--no-object-names", commit, f"^{parent}")
        new = await git.text("cat-file", "--batch", given=objects)
        if await asyncio.to_thread(secrets.scrubbed, new) != new:
            raise GitError("The change holds one of Hartline's configured secrets. Take that out, and commit again.")
        yield Change(git, base, parent, commit)
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


async def _default_branch(git: _Git) -> str:
    listed = await git.text("ls-remote", "--symref", git.repository.url, "HEAD")
    if not (found := re.match(r"ref: refs/heads/(\S+)\tHEAD", listed)):
        raise GitError("The repository has no default branch. The operator should name one as its base.")
    return found[1]


async def _unbundled(git: _Git, bundle: bytes, base: str) -> tuple[str, str]:
    """Its newest commit, and the commit of the real base from which that starts."""
    header, _, pack = bundle.partition(b"\n\n")
    if not (found := re.search(rb"^([0-9a-f]{40}) HEAD$", header, re.MULTILINE)):
        raise GitError("What the sandbox gave is not a git bundle of HEAD.")
    try:
        # Before version 2.46, fetching from a bundle checks none of its objects.
        await git.run("index-pack", "--stdin", "--strict", "--fix-thin", given=pack)
        return (head := found[1].decode()), await git.text("merge-base", "refs/heads/base", head)
    except GitError as error:
        raise GitError(
            f"The commits are not sound, or do not start from one of the last {DEPTH} of {base}. "
            f"Call clone_repository, and rebase them on origin/{base}. git said: {error}"
        ) from None
