"""Checking that each figure in the answer and the documents came from somewhere."""

from collections.abc import Sequence

from core.cards import Check
from core.goals.numbers import Figure, Known, figures_in
from core.goals.references import divided
from core.goals.results import Piece, Result, met, some_of

NAME = "a basis for each figure"
MOST_KEPT = 500
_ADVICE = (
    "Compute each with a command that prints it from the data, or read it in a source, and correct the work to match. "
    "Printing a number that you typed proves nothing. Take out what you cannot support. One that is an assumption or "
    "a proposed term may stay if the text says so, and is then listed as unverified."
)


def check(pieces: Sequence[Piece], known: Known) -> tuple[list[Result], tuple[str, ...]]:
    """Also returns the figures that nothing bears out, as they are written."""
    total, loose = 0, dict[str, tuple[Piece, Figure]]()
    for piece in filter(lambda piece: piece.is_prose, pieces):
        for figure in figures_in(divided(piece.found)[0]):
            total += 1
            if figure.written not in loose and not known.bears_out(figure):
                loose[figure.written] = piece, figure
    if not loose:
        return [met(NAME, f"{total} checked")] * bool(total), ()
    places: dict[str, list[str]] = {}
    for written, (piece, _) in loose.items():
        places.setdefault(piece.name, []).append(written)
    detail = "; ".join(f"{some_of(figures, 12, ', ')} in {name}" for name, figures in places.items())
    quoted = [f"{written} in “…{figure.context}…”" for written, (_, figure) in loose.items()]
    advice = "\n".join([some_of(quoted, 8, "\n"), _ADVICE])
    unverified = Check(NAME, "unverified", f"no command, source or message gives {detail}")
    return [Result(unverified, advice)], tuple(loose)[:MOST_KEPT]
