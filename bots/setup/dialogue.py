"""What setup says and asks. Without prompts every question takes its default, and a refusal ends the command."""

import asyncio
from collections.abc import Coroutine, Sequence
from getpass import getpass
from typing import TypeVar

from rich.text import Text

from bots import asking, logs
from bots.doctor import showing
from bots.problem import Problem
from core.checkup import Finding
from core.policy import secrets

Result = TypeVar("Result")
NOTHING = "-"


class Dialogue:
    def __init__(self, runner: asyncio.Runner, *, prompts: bool) -> None:
        self.prompts = prompts
        self.console = showing.new_console()
        self._runner = runner

    def heading(self, words: str) -> None:
        self.console.print(f"\n{words}", style="bold")

    def say(self, words: str, lead: str = "", style: str = "") -> None:
        showing.hang(self.console, Text(f"  {lead}"), words, style)

    def explain(self, words: str, lead: str = "") -> None:
        """Words that serve only to answer a question."""
        if self.prompts:
            self.say(words, lead)

    def show(self, findings: Sequence[Finding]) -> None:
        showing.show(self.console, findings, named=False)

    def wait(self, words: str, job: Coroutine[None, None, Result]) -> Result:
        with showing.waiting(self.console, words):
            return self._runner.run(job)

    def text(self, question: str, default: str = "") -> str:
        """A hyphen takes a default away."""
        if not self.prompts:
            return default
        typed = asking.line(f"  {question}{f' [{default}]' if default else ''}: ")
        return "" if typed == NOTHING else typed or default

    def secret(self, question: str, current: str, if_empty: str) -> str:
        if not self.prompts:
            return current
        hint = "keeps the last one" if current else if_empty
        typed = getpass(f"  {question} [hidden; Enter {hint}]: ")
        # People copy the quotes along with a value in a file, and invisible characters from a web page.
        typed = "".join(each for each in typed if each.isprintable()).strip(" \"'“”‘’`")
        secrets.hide([typed])
        logs.hide([typed])
        return "" if typed == NOTHING else typed or current

    def agrees(self, question: str, *, default: bool) -> bool:
        return asking.agrees(f"  {question}", default=default) if self.prompts else default

    def choice(self, question: str, options: Sequence[str], default: int) -> int:
        numbers = [str(number) for number in range(1, len(options) + 1)]
        for number, option in zip(numbers, options, strict=True):
            self.explain(option, f"{number}. ")
        while (typed := self.text(question, numbers[default])) not in numbers:
            self.say(f"Type a number from 1 to {len(options)}.")
        return numbers.index(typed)

    def refuse(self, problem: Problem | str) -> None:
        """The caller then asks again."""
        if not self.prompts:
            raise Problem(str(problem))
        self.say(str(problem), style="red")

    def passes(self, findings: Sequence[Finding]) -> bool:
        """Show them. Without prompts, a failure ends the command."""
        failures = [finding for finding in findings if finding.state == "failure"]
        if failures and not self.prompts:
            raise Problem(secrets.scrubbed(" ".join(f"{each.detail} {each.remedy}" for each in failures)))
        self.show(findings)
        return not failures
