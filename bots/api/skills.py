"""The API's routes for skills. A built-in one can be read and switched, and one's own also edited and removed."""

import asyncio
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from bots import skills as commands
from bots.api.changing import Name, Whole, record, rewrite
from bots.api.shapes import Given, Page
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.http.uploads import FileField, Upload, received
from bots.problem import Problem
from bots.rewriting import Draft
from core.wording import cleaned
from skills import document, folders, installing, sources
from skills.survey import Found, examine, named, survey

routes = Routes("skills")


class Skill(BaseModel):
    name: str
    description: str
    license: str | None
    category: Literal["public", "custom"] = Field(description="`public` is built in.")
    enabled: bool
    status: commands.Status = Field(description="`invalid` is one that is enabled, but cannot be loaded.")
    problems: list[str] = Field(description="Why it, or a file of it, is not loaded.")
    warnings: list[str] = Field(description="Where it departs from the Agent Skills format. It loads all the same.")
    editable: bool
    removable: bool = Field(description="Of two with one name, only the one that would be removed first.")


class Skills(BaseModel):
    skills: list[Skill]
    next_offset: int | None


class SkillSwitch(Given):
    enabled: bool


class SkillText(Given):
    content: str = Field(max_length=document.MAX_BYTES, description="The whole SKILL.md, with its front matter.")


class SkillContent(BaseModel):
    content: str | None = Field(description="Its SKILL.md, if it has one that can be shown.")
    files: list[str] = Field(description="The paths of its files.")


class SkillUpload(BaseModel):
    files: list[FileField] = Field(description="Each a .zip, .skill or .tar.gz file, or a SKILL.md.")
    replace: bool = Field(False, description="Replace an installed skill of the same name.")


@routes.on("GET /api/skills")
async def list_skills(call: Call, query: Whole) -> Skills:
    """List the skills, also those that are disabled or cannot be loaded."""
    page = Page.of((await _described(call))[query.offset :], query)
    return Skills(skills=page.items, next_offset=page.next_offset)


@routes.on("GET /api/skills/{name:[^/]+}")
async def get_skill(call: Call, name: Name) -> Skill:
    """Get a skill."""
    return (await _described(call, commands.in_use(await _namesakes(call, name))))[0]


@routes.on("PUT /api/skills/{name:[^/]+}")
async def switch_skill(call: Call, name: Name, body: SkillSwitch) -> Skill:
    """Enable or disable a skill."""
    skill = commands.in_use(await _namesakes(call, name))

    def switch(draft: Draft) -> None:
        draft.switch_skill(skill.name, enabled=body.enabled)

    await rewrite(call, switch, "changed", f"skill {skill.name}", enabled=body.enabled)
    return await get_skill(call, name)


@routes.on("DELETE /api/skills/{name:[^/]+}")
async def remove_skill(call: Call, name: Name) -> None:
    """Delete a custom skill's folder."""
    skill = commands.first_to_go(await _namesakes(call, name))
    if skill.builtin:
        raise Refused(409, f"{skill.name} is built in, so it cannot be removed. Disable it instead.")
    with commands.explained():
        await asyncio.to_thread(installing.remove, call.setup.config.home, skill)
    await record(call, "removed", f"skill {skill.name}")


@routes.on("GET /api/skills/{name:[^/]+}/content")
async def read_skill(call: Call, name: Name) -> SkillContent:
    """Read a skill's SKILL.md."""
    skill = commands.in_use(await _namesakes(call, name))
    files = sorted(map(cleaned, skill.contents.files)) if skill.contents else []
    return SkillContent(content=await asyncio.to_thread(_text, skill), files=files)


@routes.on("PUT /api/skills/{name:[^/]+}/content")
async def edit_skill(call: Call, name: Name, body: SkillText) -> Skill:
    """Replace a custom skill's SKILL.md. Its other files stay."""
    home, skill = call.setup.config.home, commands.in_use(await _namesakes(call, name))

    def edit() -> None:
        if not installing.is_editable(home, skill):
            kept = "is built in" if skill.builtin else "is not a folder of the data folder's own"
            raise Refused(409, f"{skill.name} {kept}, so it cannot be edited here.")
        with _drafted(body.content) as new:
            installing.rewrite(home, skill, new)

    await asyncio.to_thread(edit)
    await record(call, "changed", f"skill {skill.name}")
    return await get_skill(call, skill.name)


@routes.on("POST /api/skills", status=201)
async def add_skill(call: Call, body: SkillText) -> Skill:
    """Add a custom skill from its SKILL.md. One with a built-in skill's name takes that one's place."""
    home = call.setup.config.home

    def add() -> list[str]:
        with _drafted(body.content) as new:
            return _install(home, [new], replace=False)

    return (await _added(call, await asyncio.to_thread(add)))[0]


@routes.on("POST /api/skill-uploads", status=201, form=SkillUpload)
async def upload_skills(call: Call) -> Skills:
    """Install every skill in the uploaded files. If one cannot be installed, none is."""
    home = call.setup.config.home

    def install(uploads: list[Upload], replace: bool) -> list[str]:
        with commands.explained(), ExitStack() as stack:
            found = [skill for each in uploads for skill in stack.enter_context(sources.opened(_by_name(each)))]
            return _install(home, found, replace=replace)

    async with received(call) as form:
        names = await asyncio.to_thread(
            install, form.files, form.fields.get("replace", "").lower() in ("true", "on", "1")
        )
    return Skills(skills=await _added(call, names), next_offset=None)


def _by_name(upload: Upload) -> str:
    """Its suffix says how to read it, and an error names it."""
    (folder := upload.path.with_suffix(".named")).mkdir()
    name = re.sub(r"[^\w.-]", "_", upload.name[-100:], flags=re.ASCII).lstrip(".")
    return str(upload.path.rename(folder / (name or "upload")))


@contextmanager
def _drafted(content: str) -> Iterator[Found]:
    with tempfile.TemporaryDirectory(prefix="hartline-skill-") as folder, commands.explained():
        Path(folder, document.FILE).write_bytes(content.encode())
        if not (new := examine(Path(folder), named=False)).contents:
            raise Problem(f"Nothing was saved: {new.fault}")
        yield new


def _install(home: Path, found: list[Found], *, replace: bool) -> list[str]:
    own = [skill for skill in survey(home) if not skill.builtin]
    if not replace and (taken := [skill.name for skill in found if named(own, skill.name)]):
        raise Refused(409, f"There is a skill named {taken[0]} already. Edit it, or upload this one to replace it.")
    installing.install(home, found, force=replace)
    return [skill.name for skill in found]


async def _added(call: Call, names: list[str]) -> list[Skill]:
    for name in names:
        await record(call, "added", f"skill {name}")
    return [skill for skill in await _described(call) if skill.name in names]


def _text(skill: Found) -> str | None:
    """That of a broken skill too, so that it can be mended. A link that leads out of the skill is not followed."""
    path = folders.main_file(skill.folder)
    with suppress(OSError, RuntimeError):
        is_inside = path.resolve().is_relative_to(skill.folder.resolve())
        if is_inside and path.is_file() and path.stat().st_size <= document.MAX_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return None


async def _namesakes(call: Call, name: str) -> list[Found]:
    try:
        return commands.pick(await asyncio.to_thread(survey, call.setup.config.home), name)
    except Problem as problem:
        raise Refused(404, str(problem)) from None


async def _described(call: Call, only: Found | None = None) -> list[Skill]:
    config = call.setup.config

    def describe(skill: Found, found: list[Found]) -> Skill:
        front = skill.contents and skill.contents.document
        status = commands.status(skill, config.extensions.disabled_skills)
        return Skill(
            name=skill.name,
            description=front.description if front else "",
            license=(front.license if front else None) or None,
            category="public" if skill.builtin else "custom",
            enabled=status != "disabled",
            status=status,
            problems=list(skill.problems),
            warnings=list(front.remarks) if front else [],
            editable=installing.is_editable(config.home, skill),
            removable=not skill.builtin
            and commands.first_to_go(named(found, skill.name) or [skill]).folder == skill.folder,
        )

    def read() -> list[Skill]:
        found = survey(config.home)
        return [describe(skill, found) for skill in ([only] if only else found)]

    return await asyncio.to_thread(read)
