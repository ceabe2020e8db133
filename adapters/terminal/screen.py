"""Showing a run in the terminal, and saving its files."""

import filecmp
import re
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from core.cards import Card, Check, Todo
from core.messages import File

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Request:
    """One that waits for a decision."""

    actions: dict[str, str]
    """Those of its buttons, by the word that is typed for one."""
    is_optional: bool


@dataclass
class Shown:
    """What one request has produced so far."""

    texts: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    step_count: int = 0
    plan: tuple[Todo, ...] = ()
    goal: str = ""
    checks: tuple[Check, ...] = ()
    said: dict[str, Check] = field(default_factory=dict)
    """What was last printed of each check."""
    is_unmet: bool = False
    requests: list[Request] = field(default_factory=list)
    ended_subtasks: set[str] = field(default_factory=set)


class Screen:
    """Answers go to `answers` and progress to `progress`, so that a pipe gets the answer alone."""

    def __init__(self, answers: Console, progress: Console, out: Path) -> None:
        self.shown = Shown()
        self._answers = answers
        self._progress = progress
        self._out = out

    def text(self, markdown: str) -> None:
        markdown = harmless(markdown)
        self.shown.texts.append(markdown)
        if self._answers.is_terminal:
            self._answers.print(Markdown(markdown, hyperlinks=False))
        else:
            self._answers.out(markdown, highlight=False)

    def card(self, card: Card) -> None:
        new = card.steps[max(0, len(card.steps) - (card.count - self.shown.step_count)) :]
        self.shown.step_count = card.count
        self.shown.steps += new
        if card.goal != self.shown.goal:
            self._progress.print(Text(f"  Goal: {harmless(card.goal)}", style="bold"), soft_wrap=True)
        for todo in card.plan:
            if todo not in self.shown.plan:
                self._progress.print(Text(f"  {harmless(todo.line)}", style="bold"), soft_wrap=True)
        self.shown.plan = card.plan
        for step in new:
            self._progress.print(Text(f"  • {harmless(step)}", style="cyan"), soft_wrap=True)
        for subtask in card.subtasks:
            if subtask.status in ("done", "failed") and subtask.key not in self.shown.ended_subtasks:
                self.shown.ended_subtasks.add(subtask.key)
                self._progress.print(Text(f"    {harmless(subtask.line)}", style="cyan"), soft_wrap=True)
        for check in card.checks:
            if check.state != "pending" and check != self.shown.said.get(check.name):
                self.shown.said[check.name] = check
                style = "green" if check.state == "met" else "yellow"
                self._progress.print(Text(f"    {harmless(check.line)}", style=style), soft_wrap=True)
        self.shown.goal, self.shown.checks, self.shown.is_unmet = card.goal, card.checks, card.status == "unmet"
        if card.status != "working":
            self._progress.print(Text(card.headline, style="dim"))

    def save(self, file: File) -> None:
        """Copy the file to the output folder, under a name that overwrites nothing."""
        self._out.mkdir(parents=True, exist_ok=True)
        wanted = self._out.absolute() / Path(harmless(file.name)).name
        names = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
        path = next(path for path in names if not path.exists() or filecmp.cmp(path, file.path, shallow=False))
        partial = path.with_name(f".{file.path.name}.partial")
        shutil.copyfile(file.path, partial)
        partial.replace(path)
        self.shown.files.append(path)
        self._answers.print(Text.assemble(("Saved ", "green"), str(path)), soft_wrap=True)


def harmless(text: str) -> str:
    """Drop the characters with which a model's text could command the terminal."""
    return _CONTROL.sub("", text)
