import pytest

from tests.core.attachments.desk import sample
from tests.emulators.model import Failure, Reply, call, in_turn

PHOTO = sample("photo.jpg")
SEES = {"HARTLINE_MODEL_VISION": "true"}


def look(name):
    return "view_image", {"image_path": f"/mnt/user-data/uploads/{name}"}


async def test_the_newest_images_follow_their_steps_results_and_stay_out_of_the_database(stopped_bot):
    photos = {f"{number}.jpg": PHOTO + bytes([number]) for number in range(5)}
    calls = (*map(look, photos), ("read_file", {"path": "gone"}))
    stopped_bot.model.script = lambda request: "Seen." if request.results else Reply(calls=calls)
    async with stopped_bot.serving(**SEES) as bot:
        assert await bot.ask("Compare these", files=photos) == "Seen."
        stored = await bot.sql("SELECT * FROM transcript")

    request = bot.model.requests[-1]
    assert [message["role"] for message in request.messages[-8:]] == ["assistant", *["tool"] * 6, "user"]
    assert request.images == list(photos.values())[1:]
    assert ["not shown now" in result for result in request.results] == [True] + [False] * 5
    assert len(str(stored)) < len(PHOTO)


async def test_a_small_window_holds_one_image(stopped_bot):
    stopped_bot.model.script = in_turn(Reply(calls=(look("a.jpg"),)), Reply(calls=(look("b.jpg"),)), "Seen.")
    async with stopped_bot.serving(**SEES, HARTLINE_MODEL_CONTEXT_TOKENS="6600") as bot:
        await bot.ask("Compare these", files={"a.jpg": PHOTO, "b.jpg": PHOTO + b"b"})

    assert bot.model.requests[-1].images == [PHOTO + b"b"]


@pytest.mark.parametrize("status", [400, 500])
async def test_a_server_that_refuses_images_does_not_break_the_thread(stopped_bot, status):
    script = in_turn(Reply(calls=(look("a.jpg"),)), lambda request: request.results[0])
    stopped_bot.model.script = lambda request: Failure(status) if request.images else script(request)
    async with stopped_bot.serving(**SEES) as bot:
        chat = await bot.chat.direct("What is this?", files={"a.jpg": PHOTO})
        assert "did not accept the image" in await bot.answer(chat)
        bot.model.script, before = lambda request: "Hello.", len(bot.model.requests)
        await bot.chat.follow_up(chat, "hi")
        assert await bot.answer(chat, 2) == "Hello."

    assert [request.images for request in bot.model.requests[before:]] == [[]]


async def test_an_outage_does_not_cost_the_thread_its_images(stopped_bot):
    stopped_bot.model.script = in_turn(call("view_image", **look("a.jpg")[1]), Failure(503))
    async with stopped_bot.serving(**SEES) as bot:
        chat = await bot.chat.direct("What is this?", files={"a.jpg": PHOTO})
        assert "could not be reached" in await bot.answer(chat)
        bot.model.script = lambda request: f"I see {len(request.images)}."
        await bot.chat.follow_up(chat, "And now?")
        assert await bot.answer(chat, 2) == "I see 1."


@pytest.mark.parametrize(
    ("name", "setting", "offered"),
    [("openai/gpt-4o", "", True), ("openai/gpt-4o", "false", False), ("openai/scripted", "", False)],
)
async def test_the_tool_is_offered_to_a_model_that_sees_and_otherwise_the_person_is_told(
    stopped_bot, name, setting, offered
):
    async with stopped_bot.serving(HARTLINE_MODEL=name, HARTLINE_MODEL_VISION=setting) as bot:
        first = await bot.ask("What is this?", files={"receipt.jpg": PHOTO})
        await bot.settled()

    [request] = bot.model.requests
    told = "I cannot look at “receipt.jpg”: my model cannot see images"
    assert ("view_image" in request.tools) == offered
    assert (told in first, told in request.said[0]) == (not offered, not offered)
