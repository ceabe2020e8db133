"""What a real API server accepts of the chart, and what it lets Hartline's account do."""

import copy

import pytest

from sandbox.backend import Bind
from sandbox.pods.manifest import OwnPod
from sandbox.settings import SandboxSettings
from tests.deploy.helm import LEAST, MOST, Refused, helm
from tests.deploy.kubernetes.contract import RELEASE
from tests.deploy.kubernetes.release import ADMIN, Release

AS_HARTLINE = f"--as={RELEASE.account}"


@pytest.fixture(scope="module")
def sandbox():
    template, binds = RELEASE.get("podtemplate/hartline-sandbox"), [Bind("/mnt/x", RELEASE.volume / "x")]
    pod = OwnPod(RELEASE.get("pod/owner")).sandbox(template, binds, SandboxSettings())
    return {"apiVersion": "v1", "kind": "Pod", **pod}


def offer(pod):
    return RELEASE.kubectl("create", AS_HARTLINE, "--dry-run=server", "--warnings-as-errors", "--filename=-", given=pod)


@pytest.mark.parametrize("values", [{}, MOST, {"sandbox": {"enabled": False}}], ids=["least", "most", "no-shell"])
@pytest.mark.parametrize("name", ["hartline", "a" * 53])
def test_the_chart_is_accepted_without_a_warning_under_the_restricted_level(values, name, request):
    (release := Release(f"accepted-{request.node.callspec.id[-20:]}".replace("--", "-"))).prepare()
    text = helm("template", ADMIN, f"--namespace={release.namespace}", name, values=[LEAST, values])
    (path := release.volume / "chart.yaml").write_text(text)

    told = release.kubectl("create", "--dry-run=server", "--warnings-as-errors", f"--filename={path}")

    assert told.count("created") == text.count("\nkind: ")


def test_a_sandbox_is_accepted_and_the_level_is_really_enforced(sandbox):
    assert "created" in offer(sandbox)

    del (looser := copy.deepcopy(sandbox))["spec"]["securityContext"]["seccompProfile"]
    with pytest.raises(Refused, match='violates PodSecurity "restricted'):
        offer(looser)


SECRET = {"name": "secrets"}
CHANGES = {
    "another name": (lambda pod, _: pod["metadata"].update(name="hartline-web-0"), "only its sandboxes"),
    "no labels": (lambda pod, _: pod["metadata"].pop("labels"), "its network policy"),
    "a token": (lambda pod, _: pod["spec"].update(automountServiceAccountToken=True), "no token"),
    "our account": (lambda pod, _: pod["spec"].update(serviceAccountName="hartline"), "service account"),
    "another runtime": (lambda pod, _: pod["spec"].pop("runtimeClassName"), "runtime class"),
    "a secret's files": (
        lambda pod, _: pod["spec"]["volumes"].append({"name": "more", "secret": {"secretName": "secrets"}}),
        "only Hartline's claims",
    ),
    "another claim": (
        lambda pod, _: pod["spec"]["volumes"].append({"name": "more", "persistentVolumeClaim": {"claimName": "db"}}),
        "only Hartline's claims",
    ),
    "a secret's variables": (lambda _, box: box.update(envFrom=[{"secretRef": SECRET}]), "no variables from Secrets"),
    "a capability": (
        lambda _, box: box["securityContext"]["capabilities"].update(add=["NET_BIND_SERVICE"]),
        "no privileges",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_pod_that_is_more_than_a_sandbox_is_refused(sandbox, change):
    (alter, words), pod = CHANGES[change], copy.deepcopy(sandbox)
    alter(pod, pod["spec"]["containers"][0])

    with pytest.raises(Refused, match=words):
        offer(pod)


@pytest.mark.parametrize(
    "command",
    [
        "get secret/secrets",
        "get configmaps",
        "get nodes",
        "get pods --namespace=default",
        "logs owner",
        "label pod/owner a=b",
        "delete networkpolicy/hartline-sandbox",
        "delete podtemplate/hartline-sandbox",
        "delete pvc/hartline",
        "create token hartline-provisioner",
    ],
)
def test_the_role_allows_nothing_else(command):
    with pytest.raises(Refused, match=r"(?i)forbidden"):
        RELEASE.kubectl(AS_HARTLINE, *command.split())


@pytest.mark.parametrize("command", ["delete pod/owner", "exec owner -- true"])
def test_other_pods_of_the_namespace_can_be_neither_deleted_nor_entered(command):
    with pytest.raises(Refused, match="only its sandboxes"):
        RELEASE.kubectl(AS_HARTLINE, *command.split())


@pytest.mark.parametrize("account", ["hartline", "hartline-sandbox"])
def test_the_other_accounts_have_no_more_rights_than_any(account):
    def rights(name):
        told = RELEASE.kubectl("auth", "can-i", "--list", f"--as=system:serviceaccount:{RELEASE.namespace}:{name}")
        return sorted(map(str.split, told.splitlines()))

    assert rights(account) == rights("default") != rights("hartline-provisioner")
