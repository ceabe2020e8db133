"""Checking that the files are there, open, and hold the sections and the charts that the goal asks for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import takewhile

from core.goals import goal as naming
from core.goals.goal import Goal
from core.goals.results import Piece, Result, met, some_of, unmet
from core.inspection.report import Section

NO_EMPTY_CHART = "no empty chart"
_FILLERS = {"and", "the", "a", "an", "of"}


def files(goal: Goal, pieces: Sequence[Piece], absent: Mapping[str, Result]) -> list[Result]:
    """One for each of the goal's files, and one for any other that does not open. `absent` says why, by path."""
    by_path = {piece.path: piece for piece in pieces}
    others = [piece.path for piece in pieces if piece.found.problem and piece.path not in goal.files]
    results = []
    for path in (*goal.files, *others):
        if path not in by_path:
            results.append(absent[path])
        elif problem := by_path[path].found.problem:
            advice = f"Make {path} again." + " Or delete it, and it is not sent." * (path in others)
            results.append(unmet(naming.for_file(path), problem, advice))
        else:
            results.append(met(naming.for_file(path), by_path[path].found.about))
    return results


def sections(goal: Goal, subjects: Sequence[Piece]) -> list[Result]:
    results = []
    for wanted in goal.sections:
        name = naming.for_section(wanted)
        filled = [
            any(each.text.strip() or each.pictures for each in with_subsections(piece.found.sections, at))
            for piece in subjects
            for at, section in enumerate(piece.found.sections)
            if _heads(section.heading, wanted)
        ]
        if any(filled):
            results.append(met(name))
        elif filled:
            results.append(unmet(name, "it is empty"))
        else:
            headings = [section.heading for piece in subjects for section in piece.found.sections if section.heading]
            advice = f"The headings found are: {some_of(headings, 20)}" if headings else "No headings were found."
            results.append(unmet(name, "no heading says that", advice))
    return results


def _heads(heading: str, wanted: str) -> bool:
    """“2. Key findings & risks” heads “Findings”. Scripts without spaces are matched by their characters."""
    words, within = _words(wanted), _words(heading)
    if not words or (len(words) == 1 and unicodedata.east_asian_width(words[0][0]) == "W"):
        return wanted.casefold() in heading.casefold()
    return set(words) <= set(within)


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())
    return [word.removesuffix("s") or word for word in words if word not in _FILLERS]


def with_subsections(sections: Sequence[Section], at: int) -> list[Section]:
    return [sections[at], *takewhile(lambda section: section.level > sections[at].level, sections[at + 1 :])]


def charts(goal: Goal, subjects: Sequence[Piece], pieces: Sequence[Piece]) -> list[Result]:
    """A report in two formats has its charts once, and pictures beside a report are not in it."""
    faults = [
        f"{piece.name}{', ' * bool(chart.where)}{chart.where}: {chart.problem}"
        for piece in pieces
        for chart in piece.found.charts
        if chart.problem
    ]
    name = naming.for_charts(goal.min_charts) if goal.min_charts else NO_EMPTY_CHART
    if faults:
        return [unmet(name, some_of(faults), "Draw it again from the data, and build again whatever holds it.")]
    if not goal.min_charts:
        return []
    holders = [piece for piece in subjects if piece.found.kind != "image"]
    should_hold = any(piece.path.lower().endswith((".pdf", ".docx", ".pptx")) for piece in holders)
    loose = [piece for piece in pieces if piece.found.kind == "image" and (piece.path in goal.files or not should_hold)]
    pictures = {chart.digest for piece in loose for chart in piece.found.charts}
    count = max([len(pictures), *(len(piece.found.charts) for piece in holders)])
    if count >= goal.min_charts:
        return [met(name, f"{count} found")]
    advice = "Only charts inside the document count." if should_hold else "Only charts that are presented count."
    return [unmet(name, f"{count} found", advice)]
