"""Put fixed goals to the configured model, and score the files that it delivers. See docs/evaluation.md."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

from bots.problem import Problem
from tests.emulators.model import ScriptedModel
from tests.eval import scores
from tests.eval.goals import GOALS
from tests.eval.isolation import configured
from tests.eval.running import open_evaluation
from tests.eval.solutions import solve
from tests.installed import GUARD


def parse(words):
    parser = argparse.ArgumentParser(prog="make eval ARGS=", description=__doc__)
    parser.add_argument("goals", nargs="*", metavar="GOAL", help="a goal's or a skill's name; by default, every goal")
    parser.add_argument("--list", action="store_true", help="show the goals, and run none")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save each goal's files and trace in this new folder")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the scores to this file")
    parser.add_argument("--minutes", type=float, default=20, help="the time limit of one goal (default: 20)")
    parser.add_argument("--scripted", action="store_true", help="check the goals themselves, with scripted solutions")
    options = parser.parse_intermixed_args(words)
    names = [*GOALS, *dict.fromkeys(goal.skill for goal in GOALS.values())]
    if unknown := [name for name in options.goals if name not in names]:
        parser.error(f"there is no goal or skill {unknown[0]!r}. Choose from {', '.join(names)}.")
    if not 0 < options.minutes <= 24 * 60:
        parser.error("--minutes must be above 0, and at most a day.")
    if options.keep and options.keep.exists() and not (options.keep.is_dir() and not any(options.keep.iterdir())):
        parser.error(f"{options.keep} is in use. Name a new or empty folder for --keep.")
    chosen = set(options.goals or GOALS)
    options.goals = [goal for goal in GOALS.values() if chosen & {goal.name, goal.skill}]
    return options


async def rehearse(options):
    """Returns whether every scripted solution was both accepted by Hartline and passed by the judges."""
    async with ScriptedModel() as model:
        model.script = solve
        nothing_else = {"HARTLINE_FALLBACK_MODELS": "", "HARTLINE_SUMMARY_MODEL": "", "PYTHONPATH": str(GUARD)}
        done = await evaluate(options, {**os.environ, **model.env, **nothing_else})
    return all(score.success and score.said in ("done", "refused") for score in done)


async def evaluate(options, environment=os.environ):
    config, done = configured(environment, Path()), []
    default = config.settings.default_model
    model = config.settings.named(default).model if default else f"{config.settings.starter_model} (the starter model)"

    def save():
        if options.json:
            record = {"model": model, "total": scores.total(done), "goals": [score.as_json() for score in done]}
            options.json.write_text(json.dumps(record, indent=2))

    # Before any work, so that a bad path costs nothing.
    try:
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
        save()
    except OSError as error:
        raise Problem(f"{error.filename} cannot be written: {error.strerror}.") from None
    print(f"Starting Hartline with {model}." + ("" if default else " The first start downloads it."), flush=True)
    with tempfile.TemporaryDirectory(prefix="hartline-eval-", ignore_cleanup_errors=True) as folder:
        async with open_evaluation(config, Path(folder), options.minutes * 60) as evaluation:
            print(f"\n{scores.HEADING}", flush=True)
            for goal in options.goals:
                done.append(await evaluation.score(goal, options.keep))
                print(scores.row(done[-1]), flush=True)
                save()
    print(scores.last_row(done))
    return done


def main():
    options = parse(sys.argv[1:])
    if options.list:
        for goal in options.goals:
            print(f"{goal.name} ({', '.join(filter(None, [goal.skill, goal.attachment]))})\n    {goal.request}")
        return
    try:
        if not options.scripted:
            asyncio.run(evaluate(options))
        elif not asyncio.run(rehearse(options)):
            raise Problem("A scripted solution did not pass, so a skill, the goal's check or a judge is at fault.")
    except Problem as problem:
        sys.exit(f"make eval: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
