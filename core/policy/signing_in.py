"""One-time links to the console. They are for admins, and work only while their owner is one."""

import re

from yarl import URL

from core.current import Current
from storage.database import Work
from storage.sign_ins import SignIn, Use

PATH = "/sign-in/"
LINK_SECONDS = 15 * 60
SECRET = re.compile(rf"(?<={PATH})[0-9a-f]{{48}}")


async def link(work: Work, base: URL, who: SignIn) -> URL:
    await work.audit.add(who.principal, "linked", "console")
    return base.with_path(PATH + await work.sign_ins.add("link", who, LINK_SECONDS))


async def holder(work: Work, current: Current, use: Use, secret: str) -> SignIn | None:
    who = await work.sign_ins.find(use, secret)
    return who if who and (await current.access_in(work)).standing((who.principal,)) == "admin" else None
