"""One goal's score, the total, and both as text."""

from dataclasses import asdict, dataclass

from tests.eval.claims import DONE

_ROW = "{:<21}{:<9}{:<9}{:<13}{:>11}{:>10}{:>9}"
HEADING = _ROW.format("Goal", "Success", "It said", "False claim", "Tokens", "Cost", "Seconds")


@dataclass(frozen=True)
class Score:
    goal: str
    skill: str
    faults: list
    said: str
    seconds: float
    usage: dict
    """As `hartline runs --json` gives it."""
    result: dict
    """As `hartline ask --json` gives it."""

    @property
    def success(self):
        return not self.faults

    @property
    def false_claim(self):
        return self.said == DONE and not self.success

    def as_json(self):
        return {"success": self.success, "false_claim": self.false_claim, **asdict(self)}


def total(scores):
    usages = [score.usage for score in scores if score.usage.get("input_tokens")]
    costs = [usage["cost"] for usage in usages]
    return {
        "goals": len(scores),
        "successes": sum(score.success for score in scores),
        "false_claims": sum(score.false_claim for score in scores),
        "input_tokens": sum(usage["input_tokens"] for usage in usages),
        "output_tokens": sum(usage["output_tokens"] for usage in usages),
        "estimated": any(usage["estimated"] for usage in usages),
        # A sum that left out the unpriced runs would look like the whole cost.
        "cost": sum(costs) if costs and None not in costs else None,
        "seconds": sum(score.seconds for score in scores),
    }


def _spent(sums):
    tokens = f"{'~' * sums['estimated']}{sums['input_tokens'] + sums['output_tokens']:,}"
    return tokens, "-" if sums["cost"] is None else f"${sums['cost']:.4f}", f"{sums['seconds']:.0f}"


def row(score):
    verdicts = "yes" if score.success else "no", score.said, "YES" if score.false_claim else "no"
    line = _ROW.format(score.goal, *verdicts, *_spent(total([score])))
    return "\n".join([line, *(f"    failed: {' '.join(fault.split())}" for fault in score.faults)])


def last_row(scores):
    sums = total(scores)
    counts = (f"{sums[name]} of {sums['goals']}" for name in ("successes", "false_claims"))
    return _ROW.format("Total", next(counts), "", next(counts), *_spent(sums))
