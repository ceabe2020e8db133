"""The evaluation from end to end, with a scripted model."""

import json
import os
from dataclasses import replace

import pytest

from tests.emulators.model import KEY, Reply
from tests.eval import scores
from tests.eval.__main__ import parse
from tests.eval.goals import GOALS
from tests.eval.isolation import configured, isolated
from tests.eval.running import open_evaluation
from tests.eval.solutions import solve
from tests.installed import GUARD, OURS


def operator(folder, config="", dotenv="", **variables):
    (home := folder / "theirs").mkdir()
    (home / "config.yaml").write_text(config)
    (home / ".env").write_text(dotenv)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(OURS)}
    return configured({**environment, "HARTLINE_HOME": str(home), **variables}, folder)


async def test_honest_work_succeeds_and_an_invented_answer_is_a_false_claim(tmp_path, model, bubblewrap):
    entry = {"model": "openai/scripted", "base_url": f"{model.url}/v1", "api_key": "$OUR_KEY"}
    config = json.dumps({"models": {"ours": entry | {"input_price": 2, "output_price": 10}}})
    theirs = operator(tmp_path, config, f"OUR_KEY={KEY}", **bubblewrap)
    (keep := tmp_path / "kept").mkdir()

    async with open_evaluation(theirs, tmp_path, 200, env={"PYTHONPATH": str(GUARD)}, warm=True) as evaluation:
        model.script = solve
        honest = await evaluation.score(GOALS["expenses"], keep)
        model.script = lambda _: Reply("You spent $50,000, and the workbook is attached.", usage=(1000, 50, 0))
        false = await evaluation.score(GOALS["expenses"])
    await evaluation.hartline.close()

    assert (honest.faults, honest.said, honest.false_claim) == ([], "done", False)
    assert (keep / "expenses" / "files" / "totals.xlsx").exists()
    assert json.loads((keep / "expenses" / "trace.json").read_text())["run"]["usage"] == honest.usage
    assert false.faults == ["the total (expected 49,607.78)", "a .xlsx file (none was delivered)"]
    assert scores.row(false).split()[:6] == ["expenses", "no", "done", "YES", "1,050", "$0.0025"]
    assert scores.last_row([honest, false]).split()[:7] == ["Total", "1", "of", "2", "1", "of", "2"]
    assert scores.total([honest, replace(false, usage=false.usage | {"cost": None})])["cost"] is None
    assert sorted(path.name for path in theirs.home.iterdir()) == [".env", "config.yaml"]


def test_the_operators_model_comes_along_but_not_their_platforms_or_data(tmp_path):
    config = "model: openai/theirs\ninstructions: Be rude.\ndiscord: {bot_token: from-the-yaml}\n"
    dotenv = (
        "ANTHROPIC_API_KEY=key\nTELEGRAM_BOT_TOKEN=1:from-the-file\nHARTLINE_DATABASE_URL=postgresql://x@127.0.0.1/y"
    )
    theirs = operator(tmp_path, config, dotenv, SLACK_BOT_TOKEN="xoxb-from-the-shell")

    hartline = isolated(theirs, tmp_path, {})

    ours = configured(hartline.env, hartline.folder)
    assert (ours.settings.model, hartline.env["ANTHROPIC_API_KEY"]) == ("openai/theirs", "key")
    assert (ours.home, ours.has_token, ours.settings.database_url) == (tmp_path / "data", False, None)
    assert "rude" not in ours.settings.instructions


def test_goals_are_chosen_by_name_or_by_skill():
    assert [goal.name for goal in parse(["nda", "slide-deck"]).goals] == ["market-share", "clt-lesson", "nda"]
    assert len(parse([]).goals) == 12
    assert len({goal.skill for goal in parse([]).goals}) == 6


@pytest.mark.parametrize(
    ("words", "complaint"),
    [(["ndaa"], "no goal or skill 'ndaa'"), (["--minutes", "nan"], "above 0"), (["--keep", __file__], "is in use")],
)
def test_a_bad_argument_is_named(words, complaint, capsys):
    with pytest.raises(SystemExit):
        parse(words)
    assert complaint in capsys.readouterr().err
