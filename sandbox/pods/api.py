"""The few calls that we make to the API server, through the official client. Each may raise BackendError."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import Configuration, CoreV1Api, V1Pod
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.stream import WsApiClient

from sandbox.backend import BackendError
from sandbox.pods.manifest import CONTAINER, Object

CALL_SECONDS = 20.0
_HEARTBEAT_SECONDS = 50
"""Under the minute after which load balancers drop a quiet connection."""


class Absent(BackendError):
    """There is no such object."""


class Api:
    def __init__(self, configuration: Configuration, namespace: str) -> None:
        # The proxy in our environment is for the internet. And every sandbox holds a connection.
        configuration.client_session_kwargs = {"trust_env": False}
        configuration.connection_pool_maxsize = 0
        self._namespace = namespace
        self._calls = CoreV1Api(ApiClient(configuration))
        self._streams = CoreV1Api(WsApiClient(configuration, heartbeat=_HEARTBEAT_SECONDS))

    @classmethod
    async def connect(cls, namespace: str) -> Self:
        """As our pod's service account, unless KUBECONFIG names another."""
        configuration = Configuration()
        try:
            if path := os.environ.get("KUBECONFIG"):
                await config.load_kube_config(path, client_configuration=configuration, persist_config=False)
            else:
                config.load_incluster_config(configuration)
            return cls(configuration, namespace)
        except (config.ConfigException, OSError) as error:
            raise BackendError(
                f"there are no credentials for a cluster ({str(error).rstrip('.')}). "
                "Hartline must run in a pod that has its service account's token, as the chart's worker does."
            ) from error

    async def template(self, name: str) -> Object:
        return await _answer(self._calls.read_namespaced_pod_template_without_preload_content(name, self._namespace))

    async def pod(self, name: str) -> Object:
        return await _answer(self._calls.read_namespaced_pod_without_preload_content(name, self._namespace))

    async def pods(self, labels: str, fields: str) -> Sequence[Object]:
        call = self._calls.list_namespaced_pod_without_preload_content
        found: list[Object] = (await _answer(call(self._namespace, label_selector=labels, field_selector=fields)))[
            "items"
        ]
        return found

    async def create(self, pod: Object) -> None:
        body = V1Pod.model_validate(pod)
        await _answer(self._calls.create_namespaced_pod_without_preload_content(self._namespace, body))

    async def delete(self, name: str) -> None:
        call = self._calls.delete_namespaced_pod_without_preload_content
        with suppress(Absent):
            await _answer(call(name, self._namespace, grace_period_seconds=0))

    async def execute(self, name: str, command: list[str]) -> aiohttp.ClientWebSocketResponse:
        call: Any = self._streams.connect_get_namespaced_pod_exec_without_preload_content
        async with _reaching():
            opening = await call(
                name, self._namespace, command=command, container=CONTAINER, stdin=True, stdout=True, stderr=True
            )
            socket: aiohttp.ClientWebSocketResponse = await opening
            return socket

    async def close(self) -> None:
        for each in (self._calls, self._streams):
            await each.api_client.close()


async def _answer(call: Awaitable[aiohttp.ClientResponse]) -> Object:
    async with _reaching(), await call as response:
        text = await response.text(errors="replace")
    with suppress(ValueError, KeyError):
        answer: Object = json.loads(text)
        if response.ok:
            return answer
        text = answer["message"]
    raise (Absent if response.status == 404 else BackendError)(f"the cluster says: {text[:1000]}")


@asynccontextmanager
async def _reaching() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            yield
    except aiohttp.WSServerHandshakeError as error:
        raise BackendError(
            f"the cluster answered {error.status} to an exec in the sandbox's pod. "
            "Our role needs pods/exec, and the API server must reach the node."
        ) from None
    except (aiohttp.ClientError, OSError) as error:
        raise BackendError(f"the cluster's API server does not answer: {str(error) or 'it took too long'}") from error
