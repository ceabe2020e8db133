"""A goal, and how one that is set later relates to it."""

from dataclasses import dataclass, replace
from typing import Literal

from core.wording import one_line
from sandbox.folders import OUTPUTS

Style = Literal["", "apa", "numbered"]


@dataclass(frozen=True)
class Goal:
    objective: str
    files: tuple[str, ...] = ()
    """Their paths in the sandbox."""
    sections: tuple[str, ...] = ()
    min_sources: int = 0
    min_charts: int = 0
    citation_style: Style = ""
    commands: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    requester: str = ""
    """The principal who may change it."""
    dropped: tuple[str, ...] = ()
    """The requirements that the requester has let go."""

    @property
    def requirements(self) -> list[str]:
        return [
            *map(for_file, self.files),
            *map(for_section, self.sections),
            *([for_charts(self.min_charts)] if self.min_charts else []),
            *([for_sources(self.min_sources)] if self.min_sources else []),
            *([for_style(self.citation_style)] if self.citation_style else []),
            *map(for_command, self.commands),
            *self.criteria,
        ]

    @property
    def text(self) -> str:
        return "\n- ".join([f"The goal: {self.objective}", *(one_line(each, 400) for each in self.requirements)])

    def along_with(self, later: "Goal") -> "Goal":
        """All that either asks for."""
        return replace(
            self,
            files=_both(self.files, later.files),
            sections=_both(self.sections, later.sections),
            min_sources=max(self.min_sources, later.min_sources),
            min_charts=max(self.min_charts, later.min_charts),
            citation_style=self.citation_style or later.citation_style,
            commands=_both(self.commands, later.commands),
            criteria=_both(self.criteria, later.criteria),
        )

    def lost_in(self, later: "Goal") -> list[str]:
        """The requirements that would go, if the later goal took this one's place."""
        kept = later.along_with(self).requirements
        stay = set(later.requirements)
        restyled = later.citation_style and self.citation_style not in ("", later.citation_style)
        style = [for_style(self.citation_style)] if restyled else []
        return [*(each for each in kept if each not in stay), *style]


def for_file(path: str) -> str:
    return f"the file {path.removeprefix(f'{OUTPUTS}/')}"


def for_section(heading: str) -> str:
    return f"a section “{heading}”"


def for_charts(count: int) -> str:
    return f"at least {count} chart{'s' * (count != 1)}"


def for_sources(count: int) -> str:
    return f"at least {count} source{'s' * (count != 1)}"


def for_style(style: Style) -> str:
    return f"{'APA' if style == 'apa' else style} citations"


def for_command(command: str) -> str:
    return f"a pass of the command {command}"


def _both(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))
