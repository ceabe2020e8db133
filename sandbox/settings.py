"""What an operator can set about sandboxes."""

from typing import Literal

from pydantic import BaseModel, Field

LONGEST_POD_START = 1800


class SandboxSettings(BaseModel):
    sandbox: Literal["auto", "bubblewrap", "docker", "kubernetes", "none"] = Field(
        default="auto", description="Where commands run. `auto` takes the first that works; `none` means no shell."
    )
    sandbox_memory_mb: int = Field(default=2048, ge=64, description="Memory for all of one thread's processes.")
    sandbox_cpus: float = Field(default=2, ge=0.1, le=1024, description="The cores that one sandbox may keep busy.")
    sandbox_cpu_seconds: float = Field(default=3600, gt=0, description="Processor time of one command.")
    sandbox_processes: int = Field(default=1024, ge=16, le=100_000, description="Processes and threads in a sandbox.")
    sandbox_disk_mb: int = Field(default=10_240, ge=8, description="Disk for one thread's files and packages.")
    sandbox_cgroups: bool = Field(
        default=True, description="Whether bubblewrap uses cgroups where the host grants them."
    )
    max_sandboxes: int = Field(default=32, ge=1, description="Live sandboxes at once. More work waits for a place.")
    sandbox_tmp_mb: int = Field(default=512, ge=4, description="Size of a sandbox's /tmp, and of its /dev/shm.")
    sandbox_command_seconds: float = Field(default=600, gt=0, description="The longest that one command may run.")
    sandbox_job_seconds: float = Field(default=4 * 3600, gt=0, description="The same, for one in the background.")
    sandbox_output_bytes: int = Field(
        default=30_000, ge=100, le=1_000_000, description="How much of a command's output is kept: its start and end."
    )
    sandbox_idle_seconds: float = Field(
        default=600, ge=0, description="A sandbox that has run no command for this long is stopped. Its files stay."
    )
    sandbox_image: str | None = Field(
        default=None, description="A Docker image made from deploy/sandbox.Dockerfile. Unset, one is built at start."
    )
    sandbox_base_image: str = Field(
        default="python:3.12-slim", description="What that image is built on. It needs bash and Python 3.11 or later."
    )
    kubernetes_namespace: str | None = Field(default=None, description="That of Hartline's pod, and of sandboxes.")
    kubernetes_pod: str | None = Field(default=None, description="The name of the pod that Hartline runs in.")
    kubernetes_template: str | None = Field(default=None, description="The PodTemplate that sandboxes are made from.")
    kubernetes_start_seconds: float = Field(
        default=300, gt=0, le=LONGEST_POD_START, description="How long a pod may take to get a node and its image."
    )
