"""Skills, changed over HTTP."""

from tests.bots.web.changes import audited
from tests.skills.samples import add, pack, text, tree, write


async def test_a_skill_is_added_edited_switched_and_removed_and_the_bot_follows(site):
    async def told():
        await site.tell("!sales-report for May")
        return str(site.model.requests[-1].messages[-1])

    async with site.serving():
        content = text("sales-report", "Sums up.\nlicense: MIT", "Use red.")
        added = await site.ok("POST /api/skills", {"content": content})
        assert (added["category"], added["license"], added["enabled"]) == ("custom", "MIT", True)
        assert (await site.refused("POST /api/skills", {"content": content}))[0] == 409
        assert "Use red." in await told()

        write(folder := site.home / "skills/sales-report", {"totals.py": "pass"})
        await site.ok("PUT /api/skills/sales-report/content", {"content": (content := content.replace("red", "blue"))})
        for bad, words in (("Just words", "no front matter"), (text("other"), "must stay sales-report")):
            assert words in (await site.refused("PUT /api/skills/sales-report/content", {"content": bad}))[1]
        assert tree(folder) == {"SKILL.md": content, "totals.py": "pass"}
        assert await site.ok("GET /api/skills/sales-report/content") == {
            "content": content,
            "files": ["SKILL.md", "totals.py"],
        }
        assert "Use blue." in await told()

        assert (await site.ok("PUT /api/skills/Sales_Report", {"enabled": False}))["status"] == "disabled"
        assert "sales-report" not in (await site.tell("!skills")).text
        listed = {skill["name"]: skill["enabled"] for skill in (await site.ok("GET /api/skills"))["skills"]}
        assert (listed["sales-report"], listed["skill-creator"]) == (False, True)
        await site.ok("DELETE /api/skills/sales-report")
        assert (folder.exists(), (await site.refused("GET /api/skills/sales-report"))[0]) == (False, 404)
    assert await audited(site, "skill") == [f"{did} sales-report" for did in ("added", "changed", "changed", "removed")]


async def test_a_broken_skill_says_why_and_can_be_mended_but_none_from_elsewhere_is_edited(site):
    write(own := site.home / "skills", {"broken/SKILL.md": "nothing", "leak/notes": ""})
    (own / "linked").symlink_to(add(site.home / "checkout", "linked"))
    (own / "leak/SKILL.md").symlink_to(site.home / "checkout/linked/SKILL.md")
    async with site.serving():
        broken = await site.ok("GET /api/skills/broken")
        assert (broken["status"], "no front matter" in broken["problems"][0]) == ("invalid", True)
        assert (await site.ok("GET /api/skills/broken/content"))["content"] == "nothing"
        assert (await site.ok("GET /api/skills/leak/content"))["content"] is None
        assert (await site.ok("PUT /api/skills/broken/content", {"content": text("broken")}))["status"] == "enabled"
        for name in ("skill-creator", "linked"):
            assert f"name: {name}" in (await site.ok(f"GET /api/skills/{name}/content"))["content"]
            assert (await site.refused(f"PUT /api/skills/{name}/content", {"content": text(name)}))[0] == 409
        assert (await site.refused("DELETE /api/skills/skill-creator"))[0] == 409


async def test_uploads_are_installed_all_or_none_and_replace_only_when_asked(site):
    async def upload(*files, **fields):
        return await site.api.post("/api/skill-uploads", files=[("files", each) for each in files], data=fields)

    def archive(body):
        return "../a.skill", pack(
            site.home / "a.zip", {"one/SKILL.md": text("one", body=body), "one/x.py": ""}
        ).read_bytes()

    async with site.serving():
        refused = await upload(archive("Old."), ("notes.zip", b"no archive"))
        assert (refused.status_code, "notes.zip is not a zip" in refused.text) == (400, True)
        assert not (site.home / "skills/one").exists()
        done = await upload(archive("Old."), ("SKILL.md", text("two").encode()))
        assert [skill["name"] for skill in done.json()["skills"]] == ["one", "two"]
        assert (await upload(archive("New."))).status_code == 409
        assert (await upload(archive("New."), replace="true")).status_code == 201
        assert tree(site.home / "skills/one") == {"SKILL.md": text("one", body="New."), "x.py": ""}
