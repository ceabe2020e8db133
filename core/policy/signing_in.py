"""One-time links to the console. They are for admins, and work only while their owner is one."""

from yarl import URL

from core.current import Current
from core.policy import rules
from core.policy.access import Access
from core.policy.settings import PolicySettings
from core.workstation.links import SIGN_IN
from storage.database import Work
from storage.sign_ins import SignIn, Use

LINK_SECONDS = 15 * 60


def may(settings: PolicySettings, access: Access, principal: str) -> bool:
    """The operator can keep it to themselves, by taking the command from the role."""
    has_command = principal == access.operator or rules.matches("console", settings.rights("admin").commands)
    return has_command and access.standing((principal,)) == "admin"


async def link(work: Work, base: URL, who: SignIn) -> URL:
    return base.with_path(SIGN_IN + await work.sign_ins.add("link", who, LINK_SECONDS))


async def holder(work: Work, current: Current, use: Use, secret: str) -> SignIn | None:
    who = await work.sign_ins.find(use, secret)
    return who if who and may(current.settings(), await current.access_in(work), who.principal) else None
