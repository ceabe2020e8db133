"""One-time links to the console. They are for admins, and work only while their owner is one."""

from yarl import URL

from core.current import Current
from core.policy.access import Access
from core.workstation.links import SIGN_IN
from storage.database import Work
from storage.sign_ins import SignIn, Use

LINK_SECONDS = 15 * 60


def may(access: Access, principal: str) -> bool:
    return access.standing((principal,)) == "admin"


async def link(work: Work, base: URL, who: SignIn) -> URL:
    return base.with_path(SIGN_IN + await work.sign_ins.add("link", who, LINK_SECONDS))


async def holder(work: Work, current: Current, use: Use, secret: str) -> SignIn | None:
    who = await work.sign_ins.find(use, secret)
    return who if who and may(await current.access_in(work), who.principal) else None
