"""The public form of where a run's files came from."""

from core.provenance.history import History, Lineage, Step
from core.provenance.records import Input
from sandbox.folders import NOTES, UPLOADS
from storage.records import Json


def changes(step: Step) -> Json:
    listed = [{"path": each.path, "how": each.how, "certain": not each.shared} for each in step.did.changes]
    return {"changes": listed, "more_changes": step.did.more}


def files(history: History) -> list[Json]:
    return [_file(history, lineage) for lineage in history.lineages]


def _file(history: History, lineage: Lineage) -> Json:
    last = lineage.writers[-1].step if lineage.writers else None
    inputs, working = history.present_for(lineage)
    return {
        "path": lineage.file.path,
        "size": lineage.file.blob.size,
        "sha256": lineage.file.blob.digest,
        "origin": "calls" if last else "hartline" if lineage.is_picture else _place(lineage.file.path) or "unknown",
        "writers": [
            {**_call(each.step), "input": each.step.arguments, "how": each.how, "certain": each.certain}
            for each in lineage.writers
        ],
        "inputs": [_input(history, each) for each in inputs],
        "more_inputs": sum(found.more for run, found in history.founds if last and run == last.run),
        "working_files": [{"path": path, "writer": _call(step)} for path, step in working.items()],
    }


def _input(history: History, given: Input) -> Json:
    maker = history.maker(given)
    made = maker and ("earlier" if maker.did.replayable else "fetched")
    return {
        "path": given.path,
        "size": given.size,
        "sha256": given.digest or None,
        "link": given.target or None,
        "origin": made or _place(given.path) or "unknown",
        "writer": maker and _call(maker),
    }


def _place(path: str) -> str:
    return "upload" if path.startswith(f"{UPLOADS}/") else "hartline" if path.startswith(f"{NOTES}/") else ""


def _call(step: Step) -> Json:
    return {"run": step.run, "call": step.id, "tool": step.tool, "role": step.did.role}
