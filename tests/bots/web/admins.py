"""An admin from the site's platform, who uses the API with a session as the console's pages do."""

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
    async with site.signed_in(await site.link(admin)) as client:
        operator, site.api = site.api, client
        yield
        site.api = operator
