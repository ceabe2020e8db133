"""Reading what Alertmanager, Grafana, GitHub and anything else send."""

import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.adapter import Unreadable
from core.webhooks import telling
from core.webhooks.events import MOST_EVENTS, events_in


def alert(name="HighLatency", status="firing", **labels):
    annotations = {"summary": "Checkout is slow"}
    return {"status": status, "labels": {"alertname": name, **labels}, "annotations": annotations}


def group(*alerts):
    return {"version": "4", "groupKey": "{}:{}", "alerts": list(alerts)}


def read(payload, kind=None, key=""):
    return events_in(json.dumps(payload).encode(), {"X-GitHub-Event": kind} if kind else {}, key)


def test_a_group_is_one_event_for_each_name_which_fires_while_any_of_its_alerts_does():
    web = [alert(instance="a", severity="page"), alert(status="resolved", instance="b")]
    latency, disk = read(group(*web, alert("DiskFull", "resolved")))
    assert telling.post(latency) == "🔥 **HighLatency (page)**\n1 firing, 1 resolved\nCheckout is slow (instance=a)"
    assert (disk.state, disk.subject != latency.subject) == ("resolved", True)
    assert len(read(group(*(alert(f"Alert{number}") for number in range(500))))) == MOST_EVENTS + 1


def test_grafanas_alert_links_to_its_panel():
    firing = alert("High CPU") | {"panelURL": "https://grafana.example/d/a?viewPanel=1&orgId=1", "values": {"B": 93.5}}
    (event,) = read(group(firing) | {"version": "1", "orgId": 1, "state": "alerting", "title": "[FIRING:1] High CPU"})
    assert telling.post(event).endswith("\n<https://grafana.example/d/a?viewPanel=1&orgId=1>")
    assert (event.is_alert, "93.5" in event.data) == (True, True)


def test_githubs_events_on_one_issue_or_one_workflow_share_a_subject():
    common = {"repository": {"full_name": "acme/shop", "hooks_url": "https://api.example"}, "sender": {"login": "dev"}}
    issue = {"number": 7, "title": "It crashes", "body": "At start.", "html_url": "https://git.example/7"}
    (opened,) = read(common | {"action": "opened", "issue": issue | {"url": "https://api.example/7"}}, "issues")
    form = urlencode({"payload": json.dumps(common | {"action": "created", "issue": issue, "comment": {"body": "+1"}})})
    (comment,) = events_in(form.encode(), {"X-GitHub-Event": "issue_comment"}, "")
    assert (
        telling.post(opened)
        == "📣 **acme/shop#7: It crashes**\nIssues opened, by dev\nAt start.\n<https://git.example/7>"
    )
    assert (comment.subject, comment.opens, "api.example" in opened.data) == (opened.subject, False, False)
    runs = [{"name": "CI", "head_branch": "main", "conclusion": each} for each in ("failure", "success", None)]
    (failed,), (passed,), unfinished = (read(common | {"workflow_run": each}, "workflow_run") for each in runs)
    assert (failed.state, passed.state, passed.opens, passed.subject) == ("firing", "resolved", False, failed.subject)
    assert unfinished == read({"zen": "Keep it simple."}, "ping") == []


def test_any_other_json_is_an_event_and_a_key_ties_events_together():
    (event,) = read({"title": "Backup failed", "job": {"id": 4}, "status": "resolved"}, key="job.id")
    assert (event.title, event.subject, event.state, event.lines) == (
        "Backup failed",
        "4",
        "resolved",
        ["status: resolved"],
    )
    assert read([1, 2])[0].title == "An event"
    assert events_in('{"title": "Größe"}'.encode("utf-16"), {}, "")[0].title == "Größe"


@pytest.mark.parametrize(
    ("body", "words"), [(b"a=1", "not JSON"), (b"", "not JSON"), (b"[" * 10**6, "too deeply")], ids=range(3)
)
def test_what_is_not_json_is_refused(body, words):
    with pytest.raises(Unreadable, match=words):
        events_in(body, {}, "")


KEYS = st.sampled_from(
    ["alerts", "labels", "status", "alertname", "annotations", "issue", "number", "title", "workflow_run"]
)
LEAVES = st.none() | st.booleans() | st.floats() | st.text(st.characters(codec=None), max_size=5)
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8)
ALERTS = st.builds(group, st.fixed_dictionaries({"status": JSON, "labels": JSON, "annotations": JSON}))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(JSON | ALERTS, st.sampled_from([None, "issues", "workflow_run"]))
def test_json_of_any_shape_gives_events_that_can_be_stored(payload, kind):
    for event in read(payload, kind, "title"):
        assert b"\0" not in f"{telling.post(event)}{event.data}{event.subject}".encode()


def test_a_forks_branch_of_the_same_name_is_another_subject():
    def run(owner):
        details = {"name": "CI", "head_branch": "main", "conclusion": "failure"}
        details |= {"head_repository": {"full_name": f"{owner}/shop"}}
        return read({"repository": {"full_name": "acme/shop"}, "workflow_run": details}, "workflow_run")[0].subject

    assert (run("acme"), run("dev")) == ("acme/shop: CI on main", "acme/shop: CI on dev/shop:main")


def test_among_many_labels_those_that_tell_alerts_apart_and_say_where_are_shown():
    common = {"container": "checkout", "endpoint": "https-metrics", "instance": "10.42.0.15:8080"}
    common |= {"job": "kube-state-metrics", "metrics_path": "/metrics/cadvisor", "namespace": "shop"}
    pods = [alert(**common, node="ip-10-42-0-15.eu-west-1.compute.internal", pod=f"checkout-{each}") for each in "ab"]
    assert "Checkout is slow (namespace=shop, pod=checkout-a, " in telling.post(read(group(pods[0]))[0])
    assert "Checkout is slow (pod=checkout-b, namespace=shop, " in telling.post(read(group(*pods))[0])
