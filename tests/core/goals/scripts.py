"""Scripts for agents that work to a goal, and reading what came of it."""

from tests.core.agent.scripts import system
from tests.emulators.model import Reply, call
from tests.outcomes import answers

OUT = "/mnt/user-data/outputs"
UNMET = "The goal is not met"


def goal(**arguments):
    return call("set_goal", objective="A report on the quarter", **arguments)


def write(name, content):
    return call("write_file", path=f"{OUT}/{name}", content=content)


def bash(command):
    return call("bash", command=command)


def together(*replies):
    return Reply(calls=tuple(each for reply in replies for each in reply.calls))


def is_review(request):
    return system(request).startswith(("You review", "You guard"))


def working(*replies, reviews=()):
    """The agent gives its replies in order, and then repeats its last. So does the reviewer."""
    queues = {False: list(replies), True: list(reviews)}

    def script(request):
        queue = queues[is_review(request)]
        return queue.pop(0) if len(queue) > 1 else queue[0]

    return script


class Outcome:
    def __init__(self, bot, chat, skip=0):
        posts = answers(bot.chat, chat)[skip:]
        self.texts = [post.text for post in posts if not post.files]
        self.text = "\n".join(self.texts)
        self.files = {name: content for post in posts for name, content in post.files.items()}
        self.card = "".join(post.text for post in bot.cards(chat)[-1:])
        last = [request for request in bot.model.requests if not is_review(request)][-1]
        self.repairs = [text for text in last.texts if "Nothing was sent, because" in text]
        self.reviews = [request.texts[0] for request in bot.model.requests if is_review(request)]
        self.chat = chat


async def outcome(bot, *replies, reviews=(), words="Write the report.", files=None):
    bot.model.script = working(*replies, reviews=reviews)
    chat = await bot.chat.mention(words, files=files)
    await bot.answers(chat)
    await bot.settled()
    return Outcome(bot, chat)


async def next_outcome(bot, chat, words, *replies, reviews=(), **options):
    bot.model.script, seen = working(*replies, reviews=reviews), len(answers(bot.chat, chat))
    await bot.chat.follow_up(chat, words, mention=True, **options)
    await bot.answers(chat, seen + 1)
    await bot.settled()
    return Outcome(bot, chat, seen)
