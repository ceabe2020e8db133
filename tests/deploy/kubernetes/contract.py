"""Lets the tests' own process start sandbox pods, with the chart's rights. As a program, prints its variables.

A pod that does nothing stands for Hartline's. It has the volume at the path where the tests have it.
"""

import json
import os

from tests.deploy.kubernetes.release import CLUSTER, IDLE, SEALED, Release

RELEASE = Release(os.environ.get("HARTLINE_KUBERNETES_NAMESPACE", "contract"))


def add_owner(name):
    restricted = {"runAsUser": 10001, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    restricted |= {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    container = {"name": "idle", "image": "registry.test/pause:1", "securityContext": restricted}
    spec = {
        "serviceAccountName": "hartline",
        "terminationGracePeriodSeconds": 1,
        "containers": [{**container, "volumeMounts": [{"name": "data", "mountPath": str(RELEASE.volume)}]}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "hartline"}}],
    }
    RELEASE.create("Pod", name, spec=spec)
    RELEASE.kubectl("wait", f"pod/{name}", "--for=condition=Ready", "--timeout=180s")


def pods(home):
    """Those, in any state, that mount something from this data folder."""
    below = f"{home.relative_to(RELEASE.volume)}/"
    return {
        name: pod
        for name, pod in RELEASE.sandboxes().items()
        if any(each.get("subPath", "").startswith(below) for each in pod["spec"]["containers"][0]["volumeMounts"])
    }


def running_pods(home):
    return [name for name, pod in pods(home).items() if pod["status"]["phase"] in ("Pending", "Running")]


def main():
    RELEASE.prepare()
    RELEASE.install(IDLE, SEALED)
    add_owner("owner")
    config = json.loads(RELEASE.kubectl("config", "view", "--output=json"))
    config["users"][0]["user"] = {"token": RELEASE.kubectl("create", "token", "hartline-provisioner", "--duration=9h")}
    (path := CLUSTER / f"{RELEASE.namespace}.yaml").write_text(json.dumps(config))
    print(f"export KUBECONFIG={path} XDG_CACHE_HOME={RELEASE.volume}/cache HARTLINE_KUBERNETES_POD=owner")
    print(f"export HARTLINE_KUBERNETES_NAMESPACE={RELEASE.namespace} HARTLINE_KUBERNETES_TEMPLATE=hartline-sandbox")


if __name__ == "__main__":
    main()
