"""The parts of a server's work, which replicas may share out."""

from enum import StrEnum


class Role(StrEnum):
    INGRESS = "ingress"
    WORKER = "worker"
    SCHEDULER = "scheduler"
    WEB = "web"


EVERY_ROLE = frozenset(Role)
