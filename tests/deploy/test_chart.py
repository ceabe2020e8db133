"""The chart as Helm renders it. `make test-kubernetes` installs it."""

import tomllib

import pytest
import yaml

from bots.roles import Role
from tests.deploy.helm import CHART, LEAST, MOST, Refused, helm, rendered


@pytest.fixture(scope="module")
def most():
    return rendered(MOST)


def pod_of(objects, role):
    return objects["Deployment", f"hartline-{role}"]["spec"]["template"]


def selects(selector, pod):
    return selector["matchLabels"].items() <= pod["metadata"]["labels"].items()


def test_it_passes_helm_s_own_checks_and_names_this_release():
    assert "0 chart(s) failed" in helm("lint", "--strict", values=[LEAST, MOST])
    ours = tomllib.loads((CHART.parents[2] / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == ours


def test_each_role_is_served_and_only_those_with_sandboxes_have_a_token(most):
    pods = {role: pod_of(most, role)["spec"] for role in Role}

    assert [pod["containers"][0]["args"] for pod in pods.values()] == [["serve", role] for role in Role]
    assert {role for role, pod in pods.items() if pod["automountServiceAccountToken"]} == {"worker", "web"}
    assert "replicas" not in most["Deployment", "hartline-worker"]["spec"]
    assert "Secret" not in {kind for kind, _ in most}


def test_only_the_policy_that_allows_nothing_selects_a_sandbox_whatever_labels_are_added(most):
    sandbox = most["PodTemplate", "hartline-sandbox"]["template"]
    policies = [each["spec"] for (kind, _), each in most.items() if kind == "NetworkPolicy"]

    [policy] = [each for each in policies if selects(each["podSelector"], sandbox)]

    assert policy == {"podSelector": policy["podSelector"], "policyTypes": ["Ingress", "Egress"]}
    assert not selects(policy["podSelector"], pod_of(most, "worker"))
    assert selects(most["NetworkPolicy", "hartline"]["spec"]["podSelector"], pod_of(most, "worker"))


def test_settings_stay_the_text_that_was_given_and_a_change_restarts_the_pods(most):
    assert most["ConfigMap", "hartline"]["data"] == {
        "HARTLINE_MAX_RUNS": "10000000",
        "TELEGRAM_WEBHOOK": "true",
        "HARTLINE_INSTRUCTIONS": MOST["settings"]["HARTLINE_INSTRUCTIONS"],
        "HARTLINE_LOG_FORMAT": "json",
        "HARTLINE_PUBLIC_URL": "https://hartline.test",
        "HARTLINE_SANDBOX_URL": "https://sandboxes.test",
    }
    changed = rendered(MOST, {"settings": {"HARTLINE_MAX_RUNS": 5}})
    assert pod_of(changed, "web")["metadata"] != pod_of(most, "web")["metadata"]


def test_the_manual_s_values_are_enough():
    example = (CHART.parents[2] / "docs/kubernetes.md").read_text().split("```")[1].removeprefix("yaml")

    assert "kind: Ingress\n" in helm("template", "hartline", values=[yaml.safe_load(example)])


def test_without_sandboxes_hartline_has_no_rights():
    objects = rendered({"sandbox": {"enabled": False, "image": ""}})

    assert not {"Role", "RoleBinding", "PodTemplate"} & {kind for kind, _ in objects}
    assert not any(pod_of(objects, role)["spec"]["automountServiceAccountToken"] for role in Role)


def test_for_a_restore_one_idle_pod_has_a_server_s_volumes_and_settings(most):
    objects = rendered(MOST, {"maintenance": True, "roles": {"scheduler": {"replicas": 2}}})

    [only] = [each for (kind, _), each in objects.items() if kind in ("Deployment", "HorizontalPodAutoscaler")]
    [idle], [server] = (
        pod_of(objects, "maintenance")["spec"]["containers"],
        pod_of(most, "scheduler")["spec"]["containers"],
    )

    assert (only["spec"]["replicas"], idle.pop("command")) == (1, ["sleep", "infinity"])
    assert idle == {key: value for key, value in server.items() if key != "args" and not key.endswith("Probe")}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"existingSecret": ""}, "existingSecret"),
        ({"sandbox": {"image": ""}}, "sandbox.image"),
        ({"roles": {"workers": {"replicas": 3}}}, "workers"),
        ({"settings": {"SLACK_BOT_TOKEN": "xoxb-1"}}, "SLACK_BOT_TOKEN is a secret"),
        ({"settings": {"OTEL_EXPORTER_OTLP_HEADERS": "key=1"}}, "OTEL_EXPORTER_OTLP_HEADERS is a secret"),
        ({"settings": {"HARTLINE_HOME": "/elsewhere"}}, "HARTLINE_HOME is the chart's to set"),
        ({"ingress": {"enabled": True, "host": "hartline.test"}}, "networkPolicy.ingressFrom"),
    ],
)
def test_a_mistake_is_refused_by_name(values, words):
    with pytest.raises(Refused, match=words):
        rendered(values)
