"""An admin from the site's platform, who uses the API with a session as the console's pages do."""

import re
from contextlib import asynccontextmanager

from storage.sign_ins import SignIn

HOSTILE = "<script>alert(1)</script> & <img src=x onerror=alert(2)> " + "Donaudampfschiff" * 9


def admin_of(site):
    """Call it before the site is serving."""
    admin = SignIn(f"slack:{site.chat.user}", "Ada")
    site.env["HARTLINE_ADMINS"] = admin.principal
    return admin


@asynccontextmanager
async def acting_as(site, admin):
    """Within the block, `site.ok` and `site.refused` are the admin's."""
    async with site.client() as client:
        assert (await client.post(await site.link(admin))).status_code == 303
        client.headers["X-CSRF-Token"] = re.search(r'"csrf" content="(\w+)"', (await client.get("/memory")).text)[1]
        operator, site.api = site.api, client
        yield
        site.api = operator
