"""The back end: a pod for each sandbox, and none left behind.

When the connection closes, however we go, the supervisor exits and its pod ends. So a pod that runs has a living
owner, and one that has ended is anyone's to remove. Kubernetes itself removes those whose owner's pod is deleted.
"""

import asyncio
import time
from collections.abc import Sequence
from contextvars import Context
from datetime import datetime
from typing import Self

import structlog

from sandbox.backend import PARTS, BackendError, Bind, Connection, Controller
from sandbox.pods.api import Api
from sandbox.pods.channel import Channel
from sandbox.pods.handover import GIVER
from sandbox.pods.manifest import TEMPLATE_LABEL, Object, OwnPod
from sandbox.settings import LONGEST_POD_START, SandboxSettings

log = structlog.get_logger()

SWEEP_SECONDS = 60.0
_HOPELESS = ("ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerError")
_IMAGE = "Build the sandbox's image from deploy/sandbox.Dockerfile, push it, and name it in the chart's sandbox.image."


class Cluster:
    become = None
    has_own_users = False
    # A limit on processes is the node's to set, and a pod cannot see it.
    controllers = frozenset[Controller](["memory", "cpu"])

    def __init__(self, api: Api, own: OwnPod, template: str, shared: Sequence[Bind]) -> None:
        # The folder of the parts may be made only later, and would then fail every start.
        for bind in (each for each in shared if each.inside == PARTS):
            own.claimed(bind)
        self.address: str = own.pod["status"]["podIP"]
        self._api, self._own, self._template, self._shared = api, own, template, shared
        self._sweeping = asyncio.create_task(self._sweep(), context=Context())

    @classmethod
    async def connect(cls, settings: SandboxSettings, shared: Sequence[Bind]) -> Self:
        namespace, pod, template = settings.kubernetes_namespace, settings.kubernetes_pod, settings.kubernetes_template
        if not (namespace and pod and template):
            raise BackendError(
                "it needs HARTLINE_KUBERNETES_NAMESPACE, HARTLINE_KUBERNETES_POD and HARTLINE_KUBERNETES_TEMPLATE. "
                "The Helm chart sets them in its worker and web pods, so run this in one of those."
            )
        api = await Api.connect(namespace)
        try:
            # A container can start a moment before its pod's address is reported.
            for _ in range(20):
                if "podIP" in (own := await api.pod(pod))["status"]:
                    return cls(api, OwnPod(own), template, shared)
                await asyncio.sleep(0.5)
            raise BackendError(f"the pod {pod} has no address. HARTLINE_KUBERNETES_POD must name Hartline's own.")
        except BaseException:
            await api.close()
            raise

    async def start(self, binds: Sequence[Bind], settings: SandboxSettings) -> Connection:
        shared = [bind for bind in self._shared if bind.folder.is_dir()]
        # Read each time, so that a new image needs no restart.
        pod = self._own.sandbox(await self._api.template(self._template), [*binds, *shared], settings)
        name = pod["metadata"]["name"]
        try:
            await self._api.create(pod)
            await self._running(name, settings.kubernetes_start_seconds)
            return Channel(await self._api.execute(name, GIVER), lambda: self._remove(name))
        except BaseException:
            await self._remove(name)
            raise

    async def close(self) -> None:
        self._sweeping.cancel()
        await asyncio.wait([self._sweeping])
        await self._api.close()

    async def _running(self, name: str, seconds: float) -> None:
        began = time.monotonic()
        while (status := (await self._api.pod(name))["status"])["phase"] != "Running":
            reason, words = _hindrance(status)
            if status["phase"] != "Pending" or reason in _HOPELESS:
                is_the_image = "Image" in reason or reason == "StartError"
                raise BackendError(f"the pod {name} cannot start: {words}.{f' {_IMAGE}' * is_the_image}")
            if (waited := time.monotonic() - began) > seconds:
                raise BackendError(
                    f"the pod {name} did not start within {seconds:g} s (HARTLINE_KUBERNETES_START_SECONDS): {words}. "
                    f"`kubectl events --for pod/{name}` says more."
                )
            await asyncio.sleep(min(0.2 + waited / 20, 2))

    async def _remove(self, name: str) -> None:
        try:
            await self._api.delete(name)
        except BackendError as error:
            log.warning("pod_not_removed", pod=name, cause=str(error))

    async def _sweep(self) -> None:
        while True:
            try:
                for pod in await self._api.pods(f"{TEMPLATE_LABEL}={self._template}", "status.phase!=Running"):
                    if is_abandoned(pod, time.time()):
                        await self._remove(pod["metadata"]["name"])
            except BackendError as error:
                log.warning("pods_not_swept", cause=str(error))
            await asyncio.sleep(SWEEP_SECONDS)


def is_abandoned(pod: Object, now: float) -> bool:
    """It has ended, or has waited to start for much longer than any owner would."""
    age = now - datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp()
    phase = pod["status"]["phase"]
    return phase in ("Succeeded", "Failed") or (phase == "Pending" and age > 2 * LONGEST_POD_START)


def _hindrance(status: Object) -> tuple[str, str]:
    """What keeps a pod from running: the cluster's name for that, and its words."""
    states = [state for each in status.get("containerStatuses", ()) for state in each["state"].values()]
    unmet = [each for each in status.get("conditions", ()) if each["status"] == "False"]
    found = next((each for each in (status, *states, *unmet) if "reason" in each), {"reason": status["phase"]})
    return found["reason"], ", ".join(filter(None, [found["reason"], found.get("message", "").strip(". \n")[:500]]))
