"""What a run has done to the team's systems. People are shown it with the answer, whatever the model says."""

from core.adapter import Adapter
from core.agent.journal import Journal
from core.gateway import parts
from core.messages import literal
from core.tools.effects import Obeyed, Ran
from storage.blobs import Blobs


def of(adapter: Adapter, blobs: Blobs, journal: Journal) -> list[parts.Stored]:
    """This blocks."""
    # The answer to a command has said it already.
    ran = [] if Obeyed() in journal.effects else [each for each in journal.effects if isinstance(each, Ran)]
    return parts.answer(adapter, blobs, "\n".join(literal(each.line) for each in ran)) if ran else []
