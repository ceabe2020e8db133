"""Getting one commit's files from a git repository. Nothing is checked out, so nothing in it can run."""

import os
import re
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from skills import archives
from skills.errors import SkillError, printable

MAX_SECONDS = 120
PROTOCOLS = ("https", "http", "ssh", "git", "file")

_ADDRESS = re.compile(r"[\w+.-]+(://|::).*|[\w.-]+@[\w.-]+:.+", re.DOTALL)
_ALLOWED = re.compile(rf"({'|'.join(PROTOCOLS)})://.+|\w[\w.-]*@\w[\w.-]*:[^:].*")
_PAGE = re.compile(r"(https?://[^/]+/[^/]+/.+?)(?:/-)?/(?:tree|blob)/([^/?#]+)/?([^?#]*?)(?:/?SKILL\.md)?/?(?:[?#].*)?")
_OPTIONS = ("core.hooksPath=/dev/null", "credential.interactive=false", "gc.auto=0", "maintenance.auto=false")
_INHERITED = ("GIT_SSH", "GIT_SSL_", "GIT_CONFIG_", "GIT_EXEC_PATH")
"""The rest of git's variables could point it at the operator's own repository."""


@dataclass(frozen=True)
class Address:
    url: str
    ref: str = ""
    path: str = ""


def address(source: str) -> Address | None:
    """None if it is a path. The address of a folder's web page gives the ref and the folder too."""
    if not _ADDRESS.fullmatch(source):
        return None
    if not _ALLOWED.fullmatch(source):
        raise SkillError(f"A git URL must be like user@host:path, or start with one of: {', '.join(PROTOCOLS)}.")
    if source.endswith(archives.SUFFIXES):
        raise SkillError("That is the address of an archive. Download it, and install the file.")
    page = _PAGE.fullmatch(source)
    return Address(page[1], unquote(page[2]), unquote(page[3])) if page else Address(source)


def export(url: str, ref: str, path: str, folder: Path) -> list[Path]:
    """Write the files under `path` into `folder`, and return the links among them, as `archives.unpack` does."""
    if not shutil.which("git"):
        raise SkillError("git is not installed. Install it, or download the skill and install the folder.")
    if not re.fullmatch(r"\w[\w./@+-]*", ref := ref or "HEAD"):
        raise SkillError(printable(f"{ref} is not the name of a branch, a tag or a commit."))
    with tempfile.TemporaryDirectory(prefix="hartline-git-") as temporary:
        repository = Path(temporary)
        _run(repository, "init", "--bare", "--template=")
        # These outrank the repository's own attributes, which could call the operator's filters or drop files.
        (repository / "info").mkdir(exist_ok=True)
        (repository / "info/attributes").write_text("* -filter -text -ident -export-ignore -export-subst\n")
        fetch = ("--quiet", "--no-tags", "--no-recurse-submodules", "--", url, ref)
        try:
            _run(repository, "fetch", "--depth=1", *fetch)
        except SkillError as error:
            if "shallow" not in str(error):
                raise
            # A plain web server cannot cut the history short.
            _run(repository, "fetch", *fetch)
        with _git(repository, "archive", "--format=tar", "FETCH_HEAD", "--", path or ".") as process:
            assert process.stdout
            with suppress(tarfile.TarError):
                links = archives.unpack_stream(process.stdout, folder)
                process.communicate()
                if process.returncode == 0:
                    return links
    raise SkillError(printable(f"git could not read {path or 'any files'} at {ref}. Is it in the repository?"))


def _run(repository: Path, *arguments: str) -> None:
    deadline = time.monotonic() + MAX_SECONDS
    with tempfile.TemporaryFile() as errors, _git(repository, *arguments, errors=errors) as process:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            if _size(repository) > archives.MAX_BYTES:
                raise SkillError(
                    f"The repository is over {archives.MAX_BYTES >> 20} MB. Clone it, and name the folder."
                )
            if time.monotonic() > deadline:
                raise SkillError(f"git took over {MAX_SECONDS} seconds. Clone it yourself, and name the folder.")
        if process.returncode:
            errors.seek(0)
            said = re.sub(r"://[^/\s]*@", "://", errors.read(600).decode(errors="replace"))
            advice = " Hartline asks for no password: use an SSH key or a credential helper." * ("prompts" in said)
            raise SkillError(f"git failed: {printable(said.replace('fatal: ', '')).rstrip('.')}.{advice}")


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).stat().st_size
    return size


@contextmanager
def _git(repository: Path, *arguments: str, errors: IO[bytes] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """The operator's own git settings stay, for proxies and credentials."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_") or key.startswith(_INHERITED)}
    env |= {"GIT_DIR": str(repository), "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS), "GIT_LITERAL_PATHSPECS": "1"}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "LC_ALL": "C"}
    with subprocess.Popen(
        ["git", *(part for option in _OPTIONS for part in ("-c", option)), *arguments],
        cwd=repository,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=errors or subprocess.DEVNULL,
        # With no terminal, ssh cannot ask for anything either.
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
