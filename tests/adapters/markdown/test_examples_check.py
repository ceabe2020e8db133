"""The check of a specification's examples passes what is right, and can fail."""

import json

import pytest

from core.messages import Text
from tests.benchmarks.markdown_examples import main, thread_on
from tests.platforms import PLATFORMS

TABLE = {"example": 1, "markdown": "| a | *b* |\n|-|-|\n| c | d |", "html": "<table>a <em>b</em> c d</table>"}
BROKEN = {
    "slack": {"<!here> a b c d": ["stray markup", "pings"], "a b": ["text lost"]},
    "discord": {"a b c d" * 400: ["refused"], "a b c d *": ["stray markup"]},
    "telegram": {"<b>a b c d": ["refused"], "@name a b c d": ["stray markup", "pings"]},
}


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_a_sound_renderer_passes_and_a_broken_one_does_not(platform):
    async with thread_on(platform) as thread:
        assert await thread.faults(TABLE) == []
        for body, faults in BROKEN[platform].items():
            thread.adapter.render = lambda _, body=body: [Text(body, "a b c d")]
            assert await thread.faults(TABLE) == faults


def test_the_command_names_a_failing_example_and_fails(tmp_path, capsys):
    (tmp_path / "spec.json").write_text(json.dumps([TABLE, {"example": 2, "markdown": "a", "html": "<p>ab</p>"}]))
    assert main([str(tmp_path), "--platform", "telegram"]) == 1
    assert "spec.json example 2: text lost: 'a'\ntelegram: 1 of 2 pass" in capsys.readouterr().out
