"""Who may use the bot, and who is its admin."""

from bots.platforms import PLATFORMS, Platform, is_id
from bots.problem import Problem
from bots.setup import Flags
from bots.setup.claim import await_claim
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files
from bots.sources import listed
from core.checkup import Bot
from core.policy.access import EVERYONE, allow_setting
from core.wording import one_line

ADMINS = "HARTLINE_ADMINS"


def check_flags(talk: Dialogue, files: Files, flags: Flags) -> None:
    off = [each.name for each in PLATFORMS if not (talk.prompts or files.get(each.token_variable))]
    for flag, given in (("--admin", flags.admins), ("--allow", flags.allow)):
        for each in given:
            named, platform = f"{flag} {one_line(each, 60)}", each.partition(":")[0]
            if not is_id(each):
                raise Problem(f"{named} should be a platform and an id, like slack:U012 or telegram:42.")
            if platform in off:
                raise Problem(f"{named} is for {platform.title()}, which has no token. Set one in the environment.")


def choose_members(talk: Dialogue, files: Files, flags: Flags, platform: Platform, bot: Bot, *, is_new: bool) -> None:
    talk.heading(f"Who may use it on {platform.name.title()}")
    variable = allow_setting(platform.name)
    current = list(dict.fromkeys([*listed(files.get(variable)), *_on(platform, flags.allow)]))
    # Later, an empty list is somebody's choice, which Enter must not undo.
    is_first = is_new and not current and not _on(platform, listed(files.get(ADMINS)))
    # Whoever finds a public bot can add it to a server of theirs, so only a single one is taken for the team's.
    is_offered = len(bot.teams) == 1 and (flags.team or (talk.prompts and is_first))
    if flags.team and len(bot.teams) > 1 and not talk.prompts:
        known = ", ".join(f"{platform.name}:{each} for {words}" for each, words in bot.teams.items())
        raise Problem(f"--team could mean several. Name one with --allow: {known}.")
    teams = [
        team
        for team, words in bot.teams.items()
        if talk.agrees(f"Admit {one_line(words, 200)}?", default=is_offered or team in current)
    ]
    talk.explain("Admins are always admitted. Anyone else who writes to the bot gets a code for an admin to accept.")
    while True:
        others = talk.text(
            "Ids of other people or channels to admit, with commas",
            ",".join(each for each in current if each not in bot.teams),
        )
        ids = [each.removeprefix(f"{platform.name}:") for each in others.replace(",", " ").split()]
        try:
            for wrong in (each for each in ids if each != EVERYONE and not platform.id_pattern.fullmatch(each)):
                raise Problem(f"“{one_line(wrong, 60)}” is no id on {platform.name.title()}. Names cannot be listed.")
            files.save({variable: ",".join(dict.fromkeys([*teams, *ids]))})
        except Problem as problem:
            talk.refuse(problem)
        else:
            return talk.say(f"Admitted: {'; '.join(['admins', *(bot.teams[team] for team in teams), *ids])}.")


def choose_admin(talk: Dialogue, files: Files, flags: Flags, platform: Platform, bot: Bot, *, is_new: bool) -> None:
    """`is_new`: a server that is running does not have this bot's token."""
    talk.heading(f"The admin on {platform.name.title()}")
    admins = list(dict.fromkeys([*listed(files.get(ADMINS)), *flags.admins]))
    if here := _on(platform, admins):
        talk.say(f"Admins: {', '.join(here)}.")
    elif not talk.prompts:
        if not admins:
            raise Problem(
                f"There is no admin. Give --admin {platform.name}:ID, or run this with prompts to learn the id."
            )
        talk.say("There is none here. Those of other platforms are admins only there.")
    if talk.prompts and (not here or talk.agrees("Add another?", default=False)):
        admins += [f"{platform.name}:{each}" for each in _learned(talk, files, platform, bot, is_new=is_new)]
    files.save({ADMINS: ",".join(dict.fromkeys(admins))})


def _learned(talk: Dialogue, files: Files, platform: Platform, bot: Bot, *, is_new: bool) -> list[str]:
    question = "Learn your id from a code that you send to the bot?"
    if talk.agrees(question, default=True):
        try:
            sender = talk.wait("Waiting for the code", await_claim(talk, files.config, platform, bot, is_new=is_new))
        except Problem as problem:
            talk.refuse(problem)
        else:
            if talk.agrees(
                f"It came from {one_line(sender.name, 60)} ({sender.id}). Make them an admin?", default=True
            ):
                return [sender.id]
    while typed := talk.text("The admin's id, or Enter for none").removeprefix(f"{platform.name}:"):
        if platform.id_pattern.fullmatch(typed):
            return [typed]
        talk.refuse(f"“{one_line(typed, 60)}” is no id on {platform.name.title()}.")
    return []


def _on(platform: Platform, ids: list[str]) -> list[str]:
    return [each.partition(":")[2] for each in ids if each.startswith(f"{platform.name}:")]
