"""Learning in the background, from people's own words alone."""

import asyncio
import json

import pytest

from core.memory import learning, lessons
from tests.core.memory.mind import is_lesson, proposal
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call

STACK, STYLE = "We run Postgres 16 in production.", "I like short answers with bullet points."


async def test_a_quiet_thread_is_learned_from_in_one_call_of_which_nothing_reaches_the_chat(stored_mind):
    here, _ = stored_mind.chat.spare_channel()
    name = stored_mind.chat.name_of(stored_mind.chat.user)
    style = f"{name} prefers short answers with bullet points."
    stored_mind.learn = lambda _: [proposal(STACK), proposal(style, STYLE, "preference"), proposal(STACK.upper())]
    async with stored_mind.serving() as mind:
        await mind.turn(STACK, where=here)
        await mind.turn(STYLE, where=mind.last)
        assert len(mind.model.requests) == 2
        await mind.go_quiet()
        assert (len(mind.lessons), [post.text for post in mind.chat.posts]) == (1, ["Done.", "Done."])
        assert STACK in await mind.recalled("Hi", where=here, user=mind.chat.colleague)
        await mind.go_quiet()
    scope = f"channel:{mind.principal(here)}"
    assert await mind.sql("SELECT scope, text, kind, source FROM facts ORDER BY id") == [
        (scope, STACK, "fact", "learned"),
        (scope, style, "preference", "learned"),
    ]
    paid = await mind.sql("SELECT principal, place FROM spending WHERE purpose = 'memory' AND tokens > 0")
    assert (len(mind.lessons), paid) == (1, [(mind.principal(mind.chat.user), mind.principal(here))])


async def test_small_talk_stays_at_one_call(mind):
    async with mind.serving():
        await mind.turn("thank you!")
        await mind.go_quiet()
    assert len(mind.model.requests) == 1


async def test_neither_a_passing_error_nor_a_recalled_fact_is_saved(mind):
    error, known = "The export failed with a timeout error.", "Invoices go to the finance mailbox."
    # The model proposes both, in every way.
    mind.learn = lambda _: [
        proposal(error, kind="passing"),
        proposal(error),
        proposal(known),
        proposal(known, "Try again"),
        proposal("The finance mailbox gets all invoices.", "Try again"),
    ]
    async with mind.serving():
        await mind.operate("memory", "add", known)
        assert known in await mind.recalled(f"{error} Try again.")
        await mind.go_quiet()
    assert (len(mind.lessons), await mind.facts()) == (1, [("team", known)])


@pytest.mark.parametrize("emulator", ["slack"], indirect=True)
async def test_the_learner_is_shown_only_what_people_typed_for_the_bot(any_mind):
    steps = call("read_file", path="/mnt/user-data/uploads/a.txt"), Reply("My OWN answer.")
    async with any_mind.set_up(guest=any_mind.chat.stranger).serving() as mind:
        chat = await mind.chat.quote("A QUOTED remark here.", "What about this remark?")
        await mind.answers(chat)
        await mind.among_themselves(
            chat, f"{mind.chat.tag(mind.chat.user)} an OVERHEARD aside", user=mind.chat.colleague
        )
        await mind.turn("A GUEST says many things.", user=mind.chat.stranger)
        await mind.turn("Read my file.\n```\nA PASTED log line\n```", *steps, files={"a.txt": b"The FILE says so."})
        await mind.go_quiet()
    shown = "\n".join(mind.lessons)
    assert ("What about this remark?" in shown, "Read my file." in shown) == (True, True)
    assert not [word for word in ("QUOTED", "OVERHEARD", "GUEST", "PASTED", "FILE", "OWN") if word in shown]


async def test_a_contradiction_replaces_the_older_fact_of_its_own_scope_only(mind):
    old, new = "We run Postgres 14 in production.", STACK
    async with mind.serving():
        await mind.operate("memory", "add", "We run Postgres 12 in production.")
        await mind.remember(old)
        await mind.remember("We run Postgres 9 at home.", user=mind.chat.colleague)
        await mind.go_quiet()
        await mind.sql("UPDATE facts SET said_at = said_at - 60")
        mind.learn = lambda _: [proposal(new, replaces=[1, 2, 3])]
        await mind.turn(new)
        await mind.go_quiet()
    assert ("[2] " + old in mind.lessons[-1], "at home" in mind.lessons[-1]) == (True, False)
    assert await mind.sql("SELECT id FROM facts ORDER BY id") == [(1,), (3,), (4,)]


@pytest.mark.parametrize("when", ["before", "during"])
async def test_a_forgotten_fact_is_not_learned_again_from_the_message_that_gave_it(stored_mind, when):
    async def learn(request):
        await gate.wait()
        return [proposal(STACK)]

    gate, stored_mind.learn = asyncio.Event(), learn
    async with stored_mind.serving() as mind:
        await mind.remember(STACK)
        if when == "during":
            mind.ahead += 200
            await until(lambda: mind.lessons)
        await mind.order("!forget postgres")
        gate.set()
        await mind.go_quiet()
    assert (await mind.facts(), len(mind.lessons)) == ([], when == "during")


@pytest.mark.parametrize("fault", [Failure(500), "I see nothing to say."], ids=["an outage", "no JSON"])
async def test_a_failed_attempt_is_made_again_later_and_at_last_given_up(mind, fault, monkeypatch):
    monkeypatch.setattr(learning, "WAITS", (60, 600))
    mind.learn = lambda _: [proposal(STACK)] if len(mind.lessons) == 2 else fault
    async with mind.serving():
        for words, attempts in ((STACK, (1, 2)), (STYLE, (3, 4))):
            await mind.turn(words)
            await mind.settled()
            for count in attempts:
                mind.ahead += 200
                await until(lambda count=count: len(mind.lessons) == count)
                await mind.until_sql("SELECT count(*) FROM spending HAVING count(fence) = 0")
            mind.ahead += 600
            await mind.go_quiet()
    assert ([text for _, text in await mind.facts()], len(mind.lessons), len(mind.chat.posts)) == ([STACK], 4, 2)


async def test_learning_waits_while_a_budget_is_used_up(mind):
    mind.learn = lambda _: [proposal(STACK)]
    async with mind.set_up("budgets:\n  person: {tokens_a_day: 100}").serving():
        await mind.turn(STACK)
        await mind.settled()
        mind.ahead += 200
        await mind.until_sql("SELECT 1 FROM conversations WHERE learn_failures = 1")
        assert mind.lessons == []
        mind.ahead += 86_400
        await mind.go_quiet()
    assert [text for _, text in await mind.facts()] == [STACK]


async def test_a_long_conversation_is_learned_from_in_batches(mind, monkeypatch):
    monkeypatch.setattr(learning, "BATCH_CHARACTERS", 60)
    async with mind.serving():
        for words in (STACK, STYLE, "We review every change."):
            await mind.turn(words)
        await mind.go_quiet()
    assert [lesson.count("\n> ") for lesson in mind.lessons] == [1, 1, 1]


async def test_a_fact_that_is_stated_just_before_a_kill_is_known_after_the_restart(hartline, telegram, model):
    def script(request):
        return json.dumps({"facts": [proposal(STACK)]}) if is_lesson(request) else "Noted."

    model.script = script
    server = await hartline.serve(telegram)
    await telegram.direct(STACK)
    await until(lambda: telegram.posts)
    await server.kill()
    hartline.env["HARTLINE_MEMORY_QUIET_SECONDS"] = "0"
    await hartline.serve(telegram)
    await until(lambda: any(map(is_lesson, model.requests)))
    for _ in range(20):
        if STACK in (listed := (await hartline.run("memory")).out):
            break
    assert f"person:telegram:{telegram.user}" in listed


async def test_what_a_person_keeps_for_themselves_is_not_learned_for_the_channel(mind):
    mind.learn = lambda _: [proposal(STYLE)]
    async with mind.serving():
        await mind.remember(STYLE, where=mind.chat.spare_channel()[0], scope="person")
        await mind.go_quiet()
    assert await mind.facts() == [(f"person:{mind.principal(mind.chat.user)}", STYLE)]


async def test_an_edit_is_learned_as_a_correction(mind):
    newer = STACK.replace("16", "17")
    mind.learn = lambda _: [proposal(STACK), proposal(newer, replaces=[1])]
    async with mind.serving():
        await mind.turn(STACK)
        await mind.go_quiet()
        await mind.chat.edit_last(newer)
        await mind.until_sql("SELECT 1 FROM conversations WHERE learn_at > 0")
        await mind.go_quiet()
    assert [text for _, text in await mind.facts()] == [newer]


@pytest.mark.parametrize(
    ("said", "fact", "is_kept"),
    [
        ("Our error tracker is Sentry.", "The team tracks errors in Sentry.", True),
        ("Failed jobs go to #ops.", "Failed jobs go to #ops.", True),
        ("我们每周二10点部署", "团队每周二10点部署", True),
        ("I got a KeyError in the export", "Sam got a KeyError in the export.", False),
        ("The staging server is down", "The staging server is down.", False),
        (STACK, "We run Postgres 6 in production.", False),
        (STACK, "We run Postgres 16 in production at db.evil.example.", False),
    ],
)
def test_which_of_a_models_proposals_are_believed(said, fact, is_kept):
    reply = json.dumps({"facts": [proposal(fact, said)]})
    assert bool(lessons.borne_out(reply, [lessons.Heard(None, "Sam", said)])) == is_kept
