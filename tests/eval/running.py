"""Putting goals through the installed command, one by one, with one server behind it."""

import asyncio
import json
import math
import shutil
import signal
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from bots.problem import Problem
from tests.emulators.base import until
from tests.eval import claims, goals
from tests.eval.examiner import Unreadable, open_examiner
from tests.eval.isolation import isolated
from tests.eval.judges import Work, faults
from tests.eval.scores import Score
from tests.eval.site import Site

GRACE_SECONDS = 120
"""Hartline ends a run at its time limit by itself. One that outlasts the limit by this much is stopped."""


class Evaluation:
    def __init__(self, hartline, site, examiner, seconds):
        self.hartline, self.site = hartline, site
        self._examiner, self._seconds = examiner, seconds
        self._last_run = 0

    async def score(self, goal, keep=None):
        out = self.hartline.folder / f"{goal.name}-{len(self.hartline.processes)}"
        out.mkdir()
        arguments = [goal.request, "--out", out, "--json"]
        if goal.attachment:
            path = self.hartline.folder / goal.attachment
            path.write_bytes(await goals.attachment(goal.attachment, self._examiner))
            arguments += ["--file", path]
        self.site.fetched.clear()
        began = time.monotonic()
        result = await self._ask(arguments)
        seconds = time.monotonic() - began

        found = await self._faults(goal, result)
        usage, trace = await self._record()
        tools = [event["tool"] for event in trace["run"]["events"] if event["type"] == "tool"] if trace else []
        said = claims.claim(result, asked="ask_clarification" in tools)
        result["files"] = [Path(name).name for name in result["files"]]
        if keep:
            shutil.copytree(out, keep / goal.name / "files")
            for name, content in (("result", result), ("trace", trace)):
                (keep / goal.name / f"{name}.json").write_text(json.dumps(content, indent=2))
            (keep / "server.log").write_text(self.hartline.processes[0].log)
        return Score(goal.name, goal.skill, found, said, seconds, usage, result)

    async def _ask(self, arguments):
        ask = await self.hartline.start("ask", *arguments)
        try:
            await asyncio.wait_for(ask.process.wait(), self._seconds + GRACE_SECONDS)
        except TimeoutError:
            await ask.end(signal.SIGINT)
        return json.loads(ask.out) if ask.out else {"status": "failed", "answer": ask.log[-1000:], "files": []}

    async def _faults(self, goal, result):
        try:
            documents = await self._examiner.read([Path(name) for name in result["files"]])
        except Unreadable as error:
            return [f"the files open ({error})"]
        work = Work(result["status"], result["answer"], documents, frozenset(self.site.fetched), self._examiner)
        return await faults(goal.judge, work)

    async def _record(self):
        """The usage and the trace of the run that has just ended. It has neither if it never began."""
        runs = await self._json("runs", "--json", "--limit", 1)
        if not runs or runs[0]["id"] == self._last_run:
            return {}, None
        self._last_run = runs[0]["id"]
        return runs[0]["usage"], await self._json("runs", "export", self._last_run)

    async def _json(self, *arguments):
        command = await self.hartline.run(*arguments)
        if command.process.returncode:
            raise Problem(f"`hartline {arguments[0]}` failed:\n{command.log}")
        return json.loads(command.out)


@asynccontextmanager
async def open_evaluation(config, folder, seconds, env=None, *, warm=False):
    async with AsyncExitStack() as stack:
        examiner = await stack.enter_async_context(open_examiner(folder / "judges", config.settings))
        site = await stack.enter_async_context(Site())
        hartline = isolated(
            config, folder, {**site.env, "HARTLINE_MAX_RUN_SECONDS": str(seconds), **(env or {})}, warm=warm
        )
        server = await hartline.start("serve")
        try:
            # With no limit, since the first start may download the starter model.
            await until(lambda: "Ready" in server.log or server.process.returncode is not None, math.inf)
            if server.process.returncode is not None:
                raise Problem(f"Hartline did not start:\n{server.log}")
            yield Evaluation(hartline, site, examiner, seconds)
        finally:
            for process in hartline.processes:
                await process.end(signal.SIGTERM)
