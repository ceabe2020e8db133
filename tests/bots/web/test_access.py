"""Roles and pairing over HTTP."""


async def test_a_stranger_is_paired_shut_out_and_left_to_the_settings_again(site):
    stranger = site.chat.stranger
    subject = f"slack:{stranger}"

    async def holder(wanted=subject):
        found = (await site.ok("GET /api/access/roles", search=wanted.lower()))["items"]
        return [(each["role"], each["setting"], bool(each["granted_by"])) for each in found]

    async with site.serving(HARTLINE_ADMINS="slack:U0BOSS"):
        told = (await site.tell("let me in", user=stranger)).text
        [waiting] = (await site.ok("GET /api/access/pairings"))["items"]
        assert (waiting["person"], waiting["code"] in told) == (subject, True)
        await site.ok(accept := f"POST /api/access/pairings/{waiting['code']}/accept", {"role": "guest"})
        await site.says(site.chat.direct_chat(stranger), "let you in")
        assert (await site.tell("hello", user=stranger)).text == "You said: hello"
        assert (await holder(), "no pairing code" in (await site.refused(accept))[1]) == ([("guest", None, True)], True)

        assert "shut out" in (await site.ok(f"PUT /api/access/roles/{subject}", {"role": "revoked"}))["message"]
        assert await holder() == [("revoked", None, True)]
        await site.ok(f"DELETE /api/access/roles/{subject}")
        assert await holder() == []

        assert await holder("slack:U0BOSS") == [("admin", "HARTLINE_ADMINS", False)]
        assert await holder(f"slack:{site.chat.user}") == [("member", "SLACK_ALLOW", False)]
        assert "HARTLINE_ADMINS" in (await site.refused("PUT /api/access/roles/slack:U0BOSS", {"role": "revoked"}))[1]
        assert (await site.ok("GET /api/access/roles", limit=1))["next_offset"] == 1
    assert await site.sql("SELECT subject FROM audit WHERE action = 'granted'") == [(subject,)] * 3
