"""Helm's own program, on our chart."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.needs import missing

CHART = Path(__file__).parents[2] / "deploy/helm/hartline"
LEAST = {
    "image": {"repository": "registry.test/hartline", "tag": "1"},
    "sandbox": {"image": "registry.test/sandbox:1"},
    "existingSecret": "secrets",
}
_CONTROLLER = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "edge"}}}
_PLACED = {
    "nodeSelector": {"pool": "agents"},
    "tolerations": [{"key": "agents", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
    "podLabels": {"team": "data", "app.kubernetes.io/name": "other"},
    "podAnnotations": {"note": "007"},
}
MOST = {
    "image": {"pullSecrets": ["registry"]},
    "settings": {
        "HARTLINE_MAX_RUNS": 10_000_000,
        "TELEGRAM_WEBHOOK": True,
        "HARTLINE_INSTRUCTIONS": "no: {{ $(X) }}\n007",
    },
    "roles": {"worker": _PLACED},
    "sandbox": {"runtimeClassName": "sealed", **_PLACED},
    "persistence": {"storageClass": "shared"},
    "extraClaims": {"/srv/reports": {"claimName": "reports", "readOnly": True}},
    "serviceAccount": {"annotations": {"cloud.test/role": "hartline"}},
    "ingress": {"enabled": True, "className": "edge", "host": "hartline.test", "tlsSecret": "tls"}
    | {"sandboxDomain": "sandboxes.test", "sandboxTlsSecret": "wildcard"},
    "networkPolicy": {
        "ingressFrom": [_CONTROLLER],
        "metricsFrom": [{"podSelector": {"matchLabels": {"app": "prometheus"}}}],
        "egress": [{"ports": [{"port": 443}]}],
    },
}


class Refused(Exception):
    """What the program said."""


def run(program, *arguments, given=""):
    path = shutil.which(program) or missing(f"{program} on the path")
    done = subprocess.run([path, *map(str, arguments)], input=given, capture_output=True, text=True)
    if done.returncode:
        raise Refused(done.stdout + done.stderr)
    return done.stdout


def helm(*arguments, values=()):
    """Each of the values is laid over those before it."""
    return run("helm", *arguments, CHART, "--values=-", given="\n---\n".join(map(json.dumps, values)))


def rendered(*values, release="hartline"):
    """By kind and name."""
    found = filter(None, yaml.safe_load_all(helm("template", release, values=[LEAST, *values])))
    return {(each["kind"], each["metadata"]["name"]): each for each in found}
