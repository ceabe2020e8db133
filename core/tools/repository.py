"""Cloning one of the team's repositories into the workspace, and proposing what was committed there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from shlex import quote

from pydantic import Field, PrivateAttr

from core.systems import changes, forges
from core.systems.changes import Change, GitError
from core.systems.repositories import SUFFIX, Branch, Repository
from core.tools.effects import Exhibit, Private, Ran
from core.tools.files import snapshot
from core.tools.tool import Concern, Tool, ToolError, ToolResult, Workbench
from core.wording import one_line, size
from sandbox.egress.services import DOMAIN
from sandbox.folders import OUTPUTS, WORKSPACE, FolderError
from sandbox.results import SandboxError
from storage.records import Deliverable

_START = f"""set -e; cd {WORKSPACE}
fail() {{ echo "$1" >&2; exit 1; }}
command -v git >/dev/null || fail "git is not installed in the sandbox. The operator should install it"
"""
_CLONE = """if [ -d "$name/.git" ]; then
    cd "$name"; git fetch --quiet --prune "$url" '+refs/heads/*:refs/remotes/origin/*'
    git merge --quiet --ff-only "$upstream" >/dev/null 2>&1 || echo "Your work was left as it is, behind $upstream."
else
    [ ! -e "$name" ] || fail "$PWD/$name is in the way. Move it"
    rm -rf ".$name.part"
    git clone --quiet ${base:+--branch "$base"} -c user.name="$author" -c user.email="$email" "$url" ".$name.part"
    mv ".$name.part" "$name"; cd "$name"
fi
git status --short --branch | head -20; git log --oneline -3
"""
_BUNDLE = """[ -d "$name/.git" ] || fail "$PWD/$name is no clone. Call clone_repository first"
cd "$name"; left=$(git status --porcelain | head -10)
[ -z "$left" ] || fail "Some work is not committed. Commit it, remove it, or list it in .git/info/exclude: $left"
count=$(git rev-list --count "$upstream..HEAD")
[ "$count" != 0 ] || fail "There is nothing to propose: HEAD has no commit that $upstream lacks"
git bundle create --quiet - "$upstream..HEAD"
"""


class _OnRepository(Tool):
    repository: str = Field(alias="name")

    def _declared(self, bench: Workbench) -> Repository:
        repository = bench.declared(lambda settings: settings.repositories, "repository", self.repository)
        # A clone's own settings can make git run any command.
        if bench.asking.ruling("bash").verdict != "allow":
            raise ToolError("Repositories can be used only where bash is allowed without approval.")
        return repository

    def _script(self, repository: Repository, steps: str) -> str:
        base, (author, email) = repository.base or "", repository.author.removesuffix(">").split(" <")
        values = {"name": self.repository, "url": f"http://{self.repository}{SUFFIX}{DOMAIN}/", "base": base}
        values |= {"upstream": f"origin/{base or 'HEAD'}", "author": author, "email": email}
        return "".join([*(f"{name}={quote(value)}\n" for name, value in values.items()), _START, steps])


class CloneRepository(_OnRepository):
    """Clone one of the team's git repositories into the workspace, or fetch what is new in it. No work is lost."""

    name = "clone_repository"
    repeatable = True

    def describe(self) -> str:
        return f"Fetching the repository {one_line(self.repository, 64)}"

    async def run(self, bench: Workbench) -> ToolResult:
        result = await bench.sandbox.run(self._script(self._declared(bench), _CLONE))
        if result.exit_code or result.ended_by:
            raise ToolError(f"{self.repository} was not fetched. {changes.explained(result.describe())}")
        advice = "To change it: edit, test and commit there, then call propose_change. git push does not work."
        return ToolResult(f"It is in {WORKSPACE}/{self.repository}. {advice}\n{result.output}", effects=(Private(),))


class ProposeChange(_OnRepository):
    """Push what is committed in a repository's clone, as one commit on a new branch, and open a pull request or merge
    request. This call asks a person to approve the diff. Test and commit first.
    """

    name = "propose_change"

    branch: Branch = Field(description="A short new name, such as fix-login.")
    title: str = Field(pattern=r"^[^\s\x00][^\r\n\x00]*$", max_length=200, description="Of the commit and the request.")
    body: str = Field("", pattern=r"^[^\x00]*$", max_length=10_000, description="Why, and how it was tested.")
    as_patch: bool = Field(False, description="Push nothing, and send a patch file instead.")
    _judged: Exhibit | None = PrivateAttr(None)

    def describe(self) -> str:
        return f"Proposing a change to {one_line(self.repository, 64)}"

    def interrupted(self) -> Ran:
        how = "may or may not have got the change, since a restart interrupted that. It was not tried again"
        return self._ran(f"{how}. Asking for the same again finishes it, and makes nothing twice", has_worked=False)

    async def concerns(self, bench: Workbench) -> list[Concern]:
        if not self._pushes(repository := self._declared(bench)):
            return []
        branch = self._branch(repository)
        try:
            async with self._change(bench, repository) as change:
                if await change.tip_of(branch) not in (None, change.commit):
                    advice = "If an interrupted call has made it, repeat that call exactly. Otherwise use another name."
                    raise GitError(f"The branch {branch} exists already, and is never changed. {advice}")
                notes = await change.notes()
                self._judged = await self._exhibit(repository, change, notes)
        except GitError as error:
            raise ToolError(f"Nothing was pushed. {error}") from None
        reason = ". It changes ".join([f"it would push the new branch {branch} to {self.repository}", *notes])
        about = self.repository + " with CI files" * ("CI files" in notes)
        return [Concern(about, reason, repository.raised(repository.approver), self._judged)]

    async def run(self, bench: Workbench) -> ToolResult:
        repository = self._declared(bench)
        try:
            async with self._change(bench, repository) as change:
                if not self._pushes(repository):
                    why = "" if self.as_patch else ", since it is not set up for that"
                    return await self._patched(bench, change, f"was not pushed to{why}", has_worked=True)
                if await self._exhibit(repository, change, await change.notes()) != self._judged:
                    raise GitError("The change is no longer the one that was approved.")
                return await self._pushed(bench, repository, change)
        except GitError as error:
            return self._told(f"was not pushed to. {error}", has_worked=False)

    async def _pushed(self, bench: Workbench, repository: Repository, change: Change) -> ToolResult:
        branch = self._branch(repository)
        try:
            await change.push(branch)
        except GitError as refusal:
            # Only the answer may have been lost.
            try:
                tip = await change.tip_of(branch)
            except GitError:
                return self._told(f"may or may not have got the branch {branch}. {refusal}", has_worked=False)
            if tip != change.commit:
                return await self._patched(bench, change, f"did not take the push. {refusal}", has_worked=False)
        how = f"has the new branch {branch}, at commit {change.commit[:12]}"
        if not (noun := forges.NOUNS.get(repository.kind)):
            return self._told(how, has_worked=True)
        try:
            link = await forges.request_for(repository, change, branch, self.title, self.body)
        except forges.ForgeError as error:
            return self._told(f"{how}, but its {noun} {error}", has_worked=False)
        return self._told(f"{how}. Its {noun} {link} is open", has_worked=True)

    async def _patched(self, bench: Workbench, change: Change, how: str, *, has_worked: bool) -> ToolResult:
        name = f"{self.repository}-{change.commit[:12]}.patch"
        try:
            await asyncio.to_thread(bench.folders.write, f"{OUTPUTS}/{name}", await change.patch())
            file = await asyncio.to_thread(snapshot, bench, f"{OUTPUTS}/{name}")
        except (FolderError, ToolError) as error:
            return self._told(f"{how.rstrip('.')}. No patch can be sent: {error}", has_worked=False)
        return self._told(f"{how.rstrip('.')}. The change is sent as {name}, for git am", file, has_worked=has_worked)

    @asynccontextmanager
    async def _change(self, bench: Workbench, repository: Repository) -> AsyncIterator[Change]:
        script, most = self._script(repository, _BUNDLE), changes.MOST_BYTES
        try:
            bundle = await bench.sandbox.exchange(script, b"", most + 1, changes.SECONDS)
        except SandboxError as error:
            raise GitError(changes.explained(str(error))) from None
        if len(bundle) > most:
            raise GitError(f"The commits are too large: over {size(most)}.")
        async with changes.squashed(repository, bundle, f"{self.title}\n\n{self.body}".strip() + "\n") as change:
            yield change

    async def _exhibit(self, repository: Repository, change: Change, notes: dict[str, list[str]]) -> Exhibit:
        lines = [f"To {repository.url}", f"New branch {self._branch(repository)}", f"Commit {change.commit}"]
        lines.append(f"On top of {change.parent[:12]} of {change.base}")
        lines += [f"! It changes {what}: {', '.join(map(repr, paths))}" for what, paths in notes.items()]
        lines += ["! CI may run those at once, with the repository's secrets."] * ("CI files" in notes)
        return Exhibit("change.diff", "\n".join([*lines, "", await change.diff()]))

    def _pushes(self, repository: Repository) -> bool:
        return repository.push and bool(repository.credential) and not self.as_patch

    def _branch(self, repository: Repository) -> str:
        return f"{repository.branch_prefix}/{self.branch.removeprefix(f'{repository.branch_prefix}/')}"

    def _ran(self, how: str, *, has_worked: bool) -> Ran:
        return Ran(one_line(self.repository, 64), how.rstrip("."), has_worked, noun="repository")

    def _told(self, how: str, *files: Deliverable, has_worked: bool) -> ToolResult:
        ran = self._ran(how, has_worked=has_worked)
        return ToolResult(f"{ran.line} People have been shown this.", files, (ran,))
