"""The `console` command: a one-time link that signs an admin in."""

from core.current import Current
from core.gateway import linking, said
from core.markdown import literal
from core.messages import Incoming
from core.policy import signing_in
from core.policy.access import Access
from core.wording import one_line
from core.workstation.links import Unavailable
from storage.database import Work
from storage.sign_ins import SignIn


def refusal(current: Current, access: Access, message: Incoming) -> str:
    return "" if signing_in.may(current.settings(), access, said.author(message)[0]) else "The console is for admins."


async def reply(work: Work, current: Current, message: Incoming, reply_in: int) -> str:
    try:
        base = current.console_base()
    except Unavailable as error:
        return literal(str(error))
    link = await signing_in.link(work, base, SignIn(said.author(message)[0], one_line(message.sender.name, 80)))
    title = "The console, as you asked. This link signs you in once"
    return await linking.hand_over(work, message, reply_in, title, link, signing_in.LINK_SECONDS)
