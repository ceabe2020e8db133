"""From a request in the chat to a screenshot in the chat, through a real sandbox and a real Chromium."""

import pytest

from tests.core.bot import Bot
from tests.core.browser.desk import colours, need_browser, ref_in
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.outcomes import answers
from tests.platforms import new_emulator
from tests.sandbox.backends import backend_env
from tests.sandbox.conftest import open_pool  # noqa: F401

APP = '''
from flask import Flask, request

app = Flask(__name__)


@app.get("/")
def page():
    colour = request.args.get("colour", "white")
    return f"""<title>Paint</title><body style="background: {colour}"><h1>The wall is {colour}</h1>
        <form><label>Colour <input name="colour"></label> <button>Paint it</button></form>"""
'''
SHOT = "/mnt/user-data/outputs/paint.png"


def on(name, tool, **arguments):
    """A call about the element of that name in the latest outline."""
    return lambda request: call(tool, ref=ref_in(request.results[-1], name), **arguments)


@pytest.mark.parametrize(
    ("backend", "platform", "sees"), [("bubblewrap", "slack", True), ("docker", "telegram", False)]
)
async def test_the_agent_builds_a_web_app_tests_it_and_posts_a_screenshot(
    backend,
    platform,
    sees,
    model,
    tmp_path,
    open_pool,  # noqa: F811
):
    steps = in_turn(
        call("write_file", path="app.py", content=APP),
        call("bash", command="flask run --port 5000", background=True),
        call("bash", command="until curl -s localhost:5000; do sleep 0.1; done"),
        call("tool_search", query="open a page in the browser"),
        call("use_tool", name="browser_open", arguments={"url": "localhost:5000"}),
        on("Colour", "browser_type", text="teal"),
        on("Paint it", "browser_click"),
        call("browser_screenshot", path=SHOT),
        call("present_files", filepaths=[SHOT]),
        "It works.",
    )
    model.script = lambda request: next((each for each in request.results if "Error" in each), None) or steps(request)
    env = backend_env(backend) | {"HARTLINE_MODEL_VISION": str(sees)}
    async with new_emulator(platform) as emulator, Bot(emulator, model, tmp_path / "bot").serving(**env) as bot:
        chat = await emulator.mention("Build a page that paints a wall, try it, and show me")
        [answer, *_] = await until(lambda: answers(emulator, chat), timeout=200)
        need_browser(backend, answer.text)
        await bot.says(chat, "It works.")
        [files] = await until(lambda: [post.files for post in answers(emulator, chat) if post.files])
        assert not await bot.sql("SELECT * FROM audit WHERE action IN ('refused', 'connected')")

    last = model.requests[-1]
    assert "Tool browser_open" in last.results[3]
    assert 'heading "The wall is teal"' in last.results[6]
    assert len(last.images) == sees
    assert ("You cannot see images" in last.results[7]) != sees
    sandboxes = await open_pool(backend)
    for png in (files["paint.png"], *last.images):
        assert await colours(sandboxes, png, (640, 400)) == [(1280, 800), (0, 128, 128)]
