"""The chart, installed on cluster.sh's cluster, in a namespace of its own that enforces the restricted level."""

import json
import ssl
from pathlib import Path
from urllib.request import urlopen

from tests.deploy.helm import LEAST, helm, run

CLUSTER = Path("/run/cluster")
ADMIN = f"--kubeconfig={CLUSTER}/admin.yaml"
NODE = "10.244.0.1"
"""Where pods find our loopback."""
SEALED = {"sandbox": {"runtimeClassName": "sealed"}}
IDLE = {"autoscaling": {"enabled": False}} | {
    "roles": {role: {"replicas": 0} for role in ("ingress", "worker", "scheduler", "web")}
}


class Release:
    def __init__(self, namespace):
        self.namespace = namespace
        self.volume = Path("/run/volumes", namespace)
        self.account = f"system:serviceaccount:{namespace}:hartline-provisioner"

    def kubectl(self, *arguments, given=None):
        return run("kubectl", ADMIN, f"--namespace={self.namespace}", *arguments, given=json.dumps(given))

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def create(self, kind, name, *options, metadata=(), **fields):
        given = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **dict(metadata)}, **fields}
        return self.kubectl("create", "--filename=-", *options, given=given)

    def prepare(self, **secrets):
        """What an operator brings: a namespace, a Secret, and storage, which at first is root's."""
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create("Namespace", self.namespace, metadata={"labels": labels})
        self.create("Secret", "secrets", stringData=secrets)
        self.volume.mkdir()
        here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        volume = {
            "capacity": {"storage": "100Gi"},
            "accessModes": ["ReadWriteMany"],
            "local": {"path": str(self.volume)},
            "claimRef": {"namespace": self.namespace, "name": "hartline"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
        }
        self.create("PersistentVolume", self.namespace, spec=volume)

    def install(self, *values, wait=False):
        options = [ADMIN, f"--namespace={self.namespace}", *["--wait", "--timeout=10m"] * wait]
        return helm("upgrade", "--install", *options, "hartline", values=[LEAST, *values])

    def uninstall(self):
        run("helm", "uninstall", ADMIN, f"--namespace={self.namespace}", "hartline")

    def pods(self, selector=""):
        """By name. Tests ask this in loops, and kubectl is slow to start."""
        context = ssl.create_default_context(cafile=CLUSTER / "cert.pem")
        context.load_cert_chain(CLUSTER / "cert.pem", CLUSTER / "key.pem")
        url = f"https://127.0.0.1:6443/api/v1/namespaces/{self.namespace}/pods?labelSelector={selector}"
        with urlopen(url, context=context) as answer:
            return {each["metadata"]["name"]: each for each in json.load(answer)["items"]}

    def sandboxes(self):
        return self.pods("app.kubernetes.io/name=hartline-sandbox")
