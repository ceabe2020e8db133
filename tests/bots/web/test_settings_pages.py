"""The console's pages for models, skills, MCP servers and access, in a real browser."""

import json

from playwright.async_api import expect

from tests.bots.web.changes import without_a_model
from tests.bots.web.site import look
from tests.core.mcp.hosted import Hosted
from tests.skills.samples import pack, text, write

HOSTILE = "<script>alert(1)</script> " + "long" * 40


async def submit(page, opener, fields, *, within=None, shot=""):
    """Open a dialog, fill it in, and wait for the page that follows."""
    await (within or page).get_by_role("button", name=opener, exact=True).click()
    dialog = page.locator("dialog[open]")
    for label, value in fields.items():
        await dialog.get_by_label(label).first.fill(value)
    if shot:
        await look(page, shot)
    await press(page, dialog.locator("button.primary"))


async def press(page, button):
    async with page.expect_event("load"):
        await button.click()


def row(page, words):
    return page.get_by_role("row").filter(has=page.get_by_text(words, exact=True))


async def test_each_page_changes_what_it_shows(site):
    scripted = without_a_model(site)
    (site.home / "config.yaml").write_text(
        "fallback_models: [local]\nmodels:\n"
        f"  main: {{model: openai/large, base_url: {scripted['base_url']}, api_key: $TEAM_KEY, description: Careful}}\n"
        f"  local: {{model: 'ollama_chat/qwen3:8b', base_url: {site.model.url}, vision: no, input_price: 0.10}}\n"
    )
    odd = {"command": "/no/such/program", "args": ["-c", "two\nlines", "--token", "hush-0123"], "safe": ["get_*"]}
    (site.home / "extensions_config.json").write_text(json.dumps({"mcpServers": {"odd/one": odd}}))
    write(site.home / "skills", {"broken/SKILL.md": "Only words"})
    async with (
        Hosted() as shop,
        site.serving(TEAM_KEY="team-key-0123", HARTLINE_ADMINS="slack:U0BOSS"),
        site.browsing() as page,
    ):
        await use_models(site, page)
        await use_skills(site, page)
        await use_servers(site, page, shop)
        await use_access(site, page)
    stored = json.loads((site.home / "extensions_config.json").read_text())["mcpServers"]["odd/one"]
    assert stored == odd | {"description": HOSTILE}


async def use_models(site, page):
    await page.goto("/models")
    fields = {"Name": "fast", "LiteLLM": "openai/small", "API key": "sk-typed-0123", "Description": HOSTILE}
    await submit(page, "Add a model", fields, shot="models-add")
    assert "sk-typed-0123" not in await page.content()
    await submit(page, "Edit", {"LiteLLM": "openai/smaller"}, within=row(page, "fast"))
    assert (site.home / ".env").read_text() == "SAVED_FAST_KEY=sk-typed-0123\n"
    before = (site.home / "config.yaml").read_text()
    await submit(page, "Edit", {}, within=row(page, "local"))
    assert (site.home / "config.yaml").read_text() == before
    await look(page, "models")
    await press(page, row(page, "fast").get_by_role("button", name="Make default"))
    await press(page, row(page, "main").get_by_role("button", name="Disable"))
    await expect(row(page, "main")).to_contain_text("Disabled")
    await press(page, row(page, "main").get_by_role("button", name="Remove"))
    assert await page.locator("td strong").all_inner_texts() == ["fast", "local"]


async def use_skills(site, page):
    await page.goto("/skills")
    await submit(page, "Write a skill", {"SKILL.md": text("weekly-report", HOSTILE, "</textarea>Use red.")})
    await page.get_by_label("SKILL.md").fill((await page.get_by_label("SKILL.md").input_value()).replace("red", "blue"))
    await press(page, page.get_by_role("button", name="Save"))
    assert (site.home / "skills/weekly-report/SKILL.md").read_text() == text(
        "weekly-report", HOSTILE, "</textarea>Use blue."
    )
    await look(page, "skill")
    await page.goto("/skills/data-analysis")
    await look(page, "skill-built-in")
    await page.goto("/skills")
    archive = pack(site.home / "a.skill", {"SKILL.md": text("triage", "Sort new tickets by urgency.")})
    await page.locator("input[type=file]").set_input_files(archive)
    await submit(page, "Upload", {})
    await press(page, row(page, "triage").get_by_role("button", name="Disable"))
    await expect(row(page, "triage")).to_contain_text("Disabled")
    await expect(row(page, "broken")).to_contain_text("no front matter")
    await look(page, "skills")
    await press(page, row(page, "broken").get_by_role("button", name="Remove"))
    await expect(row(page, "broken")).to_have_count(0)


async def use_servers(site, page, shop):
    await page.goto("/mcp")
    await submit(page, "Edit", {"Description": HOSTILE}, shot="mcp-edit")
    await expect(page.get_by_role("region", name="odd/one")).to_contain_text("Unavailable", timeout=60_000)
    fields = {
        "Name": "shop",
        "Description": "Stock and sales",
        "https://": shop.entry["url"],
        "Headers": "X-Key=k-0123",
    }
    await submit(page, "Add by address", fields)
    card = page.get_by_role("region", name="shop")
    await card.get_by_text("4 tools").click(timeout=60_000)
    await expect(card).to_contain_text("Say it back.")
    assert ("k-0123" in await page.content(), shop.headers[-1]["X-Key"]) == (False, "k-0123")
    await look(page, "mcp")
    await press(page, card.get_by_role("button", name="Disable"))
    await expect(card).to_contain_text("Disabled")
    await press(page, card.get_by_role("button", name="Remove"))
    await expect(card).to_have_count(0)


async def use_access(site, page):
    await site.tell("let me in", user=site.chat.stranger)
    await site.sql(f"UPDATE pairings SET name = '{HOSTILE[:80]}'")
    await page.goto("/access")
    await submit(page, "Grant a role", {"Who": "slack:C0SALES"})
    await press(page, row(page, "slack:C0SALES").get_by_role("button", name="Shut out"))
    await expect(row(page, "slack:C0SALES").locator(".badge")).to_have_text("Shut out")
    await look(page, "access")
    await submit(page, "Let in", {})
    await expect(row(page, f"slack:{site.chat.stranger}").locator(".badge")).to_have_text("Member")
    await press(page, row(page, "slack:C0SALES").get_by_role("button", name="Clear"))
    await expect(row(page, "slack:C0SALES")).to_have_count(0)
