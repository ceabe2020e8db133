"""A sandbox's pod: the operator's template says where it runs and from what image, and we say what it may do."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubernetes.utils import parse_quantity

from sandbox.backend import BackendError, Bind
from sandbox.folders import guest_ids
from sandbox.limits import HardStops
from sandbox.pods.handover import RECEIVER
from sandbox.settings import SandboxSettings

Object = Mapping[str, Any]
"""As the API spells it."""

CONTAINER = "sandbox"
TEMPLATE_LABEL = "hartline/sandbox-template"
_IN_MEMORY = {"tmp": "/tmp", "shm": "/dev/shm"}


@dataclass(frozen=True)
class OwnPod:
    """The one that we run in. A sandbox belongs to it, and is given folders from its volume claims."""

    pod: Object

    def claimed(self, bind: Bind) -> tuple[str, dict[str, object]]:
        """The claim that holds the folder, and how to mount just that. What we may only read, so may a sandbox."""
        spec, folder = self.pod["spec"], bind.folder.resolve()
        claims = {each["name"]: each.get("persistentVolumeClaim") for each in spec.get("volumes", ())}
        mounts = {Path(each["mountPath"]): each for box in spec["containers"] for each in box.get("volumeMounts", ())}
        place = next((each for each in (folder, *folder.parents) if each in mounts), None)
        if not place or not (claim := claims[mounts[place]["name"]]) or "subPathExpr" in mounts[place]:
            raise BackendError(
                f"{folder} is only in Hartline's own pod, so a sandbox cannot be given it. "
                "Mount a PersistentVolumeClaim there, or above it."
            )
        path = Path(mounts[place].get("subPath", ""), folder.relative_to(place))
        is_read_only = not bind.writable or any(each.get("readOnly") for each in (claim, mounts[place]))
        part = {"subPath": str(path)} if path.parts else {}
        return claim["claimName"], {"mountPath": bind.inside, "readOnly": is_read_only, **part}

    def sandbox(self, template: Object, binds: Sequence[Bind], settings: SandboxSettings) -> Object:
        name, ours = template["metadata"]["name"], self.pod["metadata"]
        metadata, spec = template["template"].get("metadata", {}), template["template"]["spec"]
        mounts = [self.claimed(bind) for bind in binds]
        # A claim that is listed twice can keep a pod from starting.
        volumes = {claim: f"claim-{index}" for index, claim in enumerate(dict(mounts))}
        memory = {"medium": "Memory", "sizeLimit": f"{settings.sandbox_tmp_mb}Mi"}
        user, group = guest_ids()
        container = {
            **_container(spec["containers"][0], settings),
            "volumeMounts": [
                *({"name": volumes[claim], **mount} for claim, mount in mounts),
                *({"name": volume, "mountPath": path} for volume, path in _IN_MEMORY.items()),
            ],
        }
        return {
            "metadata": {
                "name": f"{name}-{secrets.token_hex(6)}",
                "labels": {**metadata.get("labels", {}), TEMPLATE_LABEL: name},
                "annotations": metadata.get("annotations", {}),
                "ownerReferences": [
                    {"apiVersion": "v1", "kind": "Pod", "name": ours["name"], "uid": ours["uid"], "controller": True}
                ],
            },
            "spec": {
                **spec,
                "affinity": self._nearby(spec.get("affinity", {})),
                "restartPolicy": "Never",
                "terminationGracePeriodSeconds": 1,
                "hostname": "sandbox",
                "automountServiceAccountToken": False,
                "enableServiceLinks": False,
                "shareProcessNamespace": False,
                # Names are for the proxy to look up. This way, asking fails at once.
                "dnsPolicy": "None",
                "dnsConfig": {"nameservers": ["127.0.0.1"]},
                # No fsGroup: the kubelet would go through every thread's files to apply it.
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": user,
                    "runAsGroup": group,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "containers": [container],
                "volumes": [
                    *({"name": name, "persistentVolumeClaim": {"claimName": claim}} for claim, name in volumes.items()),
                    *({"name": volume, "emptyDir": memory} for volume in _IN_MEMORY),
                ],
            },
        }

    def _nearby(self, affinity: Object) -> Object:
        """On our node, both see a change to a file at once, whatever a network file system caches."""
        key, nodes = "preferredDuringSchedulingIgnoredDuringExecution", affinity.get("nodeAffinity", {})
        ours = {"key": "metadata.name", "operator": "In", "values": [self.pod["spec"]["nodeName"]]}
        preferred = [*nodes.get(key, ()), {"weight": 100, "preference": {"matchFields": [ours]}}]
        return {**affinity, "nodeAffinity": {**nodes, key: preferred}}


def _container(given: Object, settings: SandboxSettings) -> Object:
    stops = HardStops(settings)
    limits = {"memory": str(stops.memory_bytes), "cpu": f"{round(settings.sandbox_cpus * 1000)}m"}
    # The limits are settings, which can be lowered in the console. A request above its limit would be refused.
    asked = given.get("resources", {}).get("requests", {})
    requests = {name: min(amount, limits.get(name, amount), key=parse_quantity) for name, amount in asked.items()}
    return {
        "name": CONTAINER,
        "image": given["image"],
        "imagePullPolicy": given["imagePullPolicy"],
        "command": RECEIVER,
        "resources": {"requests": requests, "limits": limits},
        # The kubelet mounts a file of the node's here, which anyone who can reach it may fill.
        "terminationMessagePath": "/root/termination-log",
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
