"""What a payload tells of: Alertmanager's and Grafana's, GitHub's, or any other JSON. All of it is untrusted text."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import parse_qs

from core.adapter import Unreadable
from core.policy import secrets
from core.wording import cleaned, counted

MOST_EVENTS = 50
"""Of one request. The alerts past that make one more."""
_TITLES = ("title", "subject", "summary", "alertname", "name", "message", "text", "event")
_PLACES = ("cluster", "namespace", "deployment", "pod", "host", "rulename")
_GITHUB_NOISE = ("node_id", "gravatar_id", "_links", "reactions")

State = Literal["firing", "resolved", "news"]


@dataclass(frozen=True)
class Event:
    subject: str
    """What the events of one thread have in common. Empty if each has a thread of its own."""
    state: State
    title: str
    lines: Sequence[str]
    link: str
    data: str
    """For the model, as JSON."""
    opens: bool = True
    """Whether it is worth a thread, if there is none for its subject."""
    is_alert: bool = False


def events_in(body: bytes, headers: Mapping[str, str], key: str) -> list[Event]:
    """Raises Unreadable. This blocks."""
    try:
        if (kind := headers.get("X-GitHub-Event")) and body.startswith(b"payload="):
            body = parse_qs(body.decode())["payload"][0].encode()
        payload = secrets.scrubbed(json.loads(body))
        if kind:
            return _from_github(kind, payload)
        alerts = _at(payload, "alerts")
        if (
            isinstance(alerts, list)
            and alerts
            and all(_text(each, "status") and _at(each, "labels") for each in alerts)
        ):
            return _from_alerts(payload, alerts)
        return [_from_anything(payload, key)]
    except (ValueError, KeyError) as error:
        raise Unreadable(f"The body is not JSON: {error}.") from None
    except RecursionError:
        raise Unreadable("The body is nested too deeply.") from None


def _from_alerts(payload: dict[str, Any], alerts: list[Any]) -> list[Event]:
    """A request holds all that its group has now. One group can hold alerts of many names, which are many matters."""
    named = defaultdict[str, list[Any]](list)
    for alert in alerts:
        name = _text(alert, "labels.alertname") or _text(payload, "title") or "An alert"
        named[name if name in named or len(named) < MOST_EVENTS else "More alerts"].append(alert)
    events = []
    for name, members in named.items():
        firing = [each for each in members if _text(each, "status") != "resolved"]
        first, severity = (shown := firing or members)[0], _text(shown[0], "labels.severity")
        tally = f"{len(firing)} firing, {len(members) - len(firing)} resolved" if 0 < len(firing) < len(members) else ""
        lines = [tally or counted(len(members), "alert") * (len(members) > 1), *dict.fromkeys(_lines(shown))]
        events.append(
            Event(
                f"{_text(payload, 'groupKey')} {name}",
                "firing" if firing else "resolved",
                f"{name} ({severity})" if severity else name,
                lines,
                _text(first, "annotations.runbook_url", "panelURL", "generatorURL"),
                _as_json(members),
                is_alert=True,
            )
        )
    return events


def _lines(alerts: list[Any]) -> Iterator[str]:
    """A long line loses its end, so the labels that tell the alerts apart come first, and those that say where."""
    labels = [each["labels"] if isinstance(each["labels"], dict) else {} for each in alerts]
    shared = Counter((name, str(value)) for each in labels for name, value in each.items())
    for alert, own in zip(alerts, labels, strict=True):
        words = _text(alert, "annotations.summary", "annotations.description", "annotations.message")
        pairs = [(name, str(value)) for name, value in own.items() if name not in ("alertname", "severity")]
        pairs.sort(key=lambda pair: (shared[pair] == len(alerts), pair[0] not in _PLACES))
        where = ", ".join(map("=".join, pairs))
        yield f"{words} ({where})" if words and where else words or where


def _from_github(kind: str, payload: Any) -> list[Event]:
    repository, action = _text(payload, "repository.full_name", "organization.login"), _text(payload, "action")
    what, who = f"{kind} {action}".replace("_", " ").strip(), _text(payload, "sender.login")
    links = (f"{each}.html_url" for each in ("comment", "review", kind, "issue", "pull_request", "alert"))
    link = _text(payload, *links, "compare", "repository.html_url")
    brief = _without_noise(payload)
    if isinstance(brief, dict):
        brief |= {"repository": repository, "sender": who}
    words = _text(payload, "comment.body", "review.body", "issue.body", f"{kind}.body", "head_commit.message")
    event = Event("", "news", f"{repository}: {what}", [f"By {who}" * bool(who), words], link, _as_json(brief))
    if number := _text(payload, "issue.number", "pull_request.number"):
        title = f"{repository}#{number}: {_text(payload, 'issue.title', 'pull_request.title')}"
        lines = [f"{what.capitalize()}, by {who}", words * (action in ("opened", "created", "submitted"))]
        opens = action in ("opened", "reopened", "ready_for_review")
        return [replace(event, subject=f"{repository}#{number}", title=title, lines=lines, opens=opens)]
    if kind == "workflow_run":
        source, branch = (
            _text(payload, f"workflow_run.{each}") for each in ("head_repository.full_name", "head_branch")
        )
        # Anyone's fork can have a branch named main.
        fork = f"{source}:" * (source not in ("", repository))
        name = f"{repository}: {_text(payload, 'workflow_run.name')} on {fork}{branch}"
        conclusion = _text(payload, "workflow_run.conclusion")
        lines = [f"{conclusion.capitalize()}: {_text(payload, 'workflow_run.display_title')}"]
        if conclusion in ("failure", "timed_out", "startup_failure"):
            return [replace(event, subject=name, state="firing", title=name, lines=lines)]
        mended = replace(event, subject=name, state="resolved", title=name, lines=lines, opens=False)
        return [mended] * (conclusion == "success")
    return [event] * (kind != "ping")


def _without_noise(value: Any) -> Any:
    """Most of what GitHub sends is addresses in its API, and the same account and repository again."""
    if isinstance(value, list):
        return list(map(_without_noise, value))
    if not isinstance(value, dict):
        return value
    return _text(value, "login", "full_name") or {
        name: _without_noise(each)
        for name, each in value.items()
        if each is not None and name not in _GITHUB_NOISE and (name == "html_url" or not name.endswith("url"))
    }


def _from_anything(payload: Any, key: str) -> Event:
    title, subject = _text(payload, *_TITLES), _text(payload, key) if key else ""
    fields = payload.items() if isinstance(payload, dict) else ()
    lines = [f"{name}: {text}" for name, value in fields if (text := _text(value, "")) not in ("", title)]
    is_over = subject and _text(payload, "status", "state").lower() in ("resolved", "recovered", "closed", "ok")
    link = _text(payload, "url", "link")
    return Event(subject, "resolved" if is_over else "news", title or "An event", lines, link, _as_json(payload))


def _at(value: Any, path: str) -> Any:
    for step in filter(None, path.split(".")):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _text(value: Any, *paths: str) -> str:
    """That of the first of those dotted paths which has a word or a number."""
    found = (_at(value, path) for path in paths)
    return next((cleaned(str(each)) for each in found if isinstance(each, str | int | float) and each != ""), "")


def _as_json(value: Any) -> str:
    return cleaned(json.dumps(value, ensure_ascii=False))
