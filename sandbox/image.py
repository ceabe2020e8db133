"""The Docker image that holds the toolbox, built once for each lock, and the one that adds Chromium to it."""

import hashlib
import io
import tarfile
from collections.abc import Callable
from pathlib import Path

from docker import APIClient
from docker.errors import ImageNotFound

from sandbox.backend import BackendError, Unbuilt
from sandbox.settings import SandboxSettings

# The Dockerfile is a link to deploy/sandbox.Dockerfile in a checkout, and a copy of it in a wheel.
_CONTEXT = ("Dockerfile", "toolbox.lock")
_BROWSER = Path(__file__).parent / "parts" / "browser.Dockerfile"


def ensure_image(api: APIClient, settings: SandboxSettings, report: Callable[[str], None] | None) -> str:
    """The name of an image that the engine now has."""
    base = settings.sandbox_base_image
    files = {name: Path(__file__).with_name(name).read_bytes() for name in _CONTEXT}
    key = hashlib.sha256(b"\0".join([base.encode(), *files.values()])).hexdigest()
    image = settings.sandbox_image or f"hartline-sandbox:{key[:16]}"
    try:
        api.inspect_image(image)  # type: ignore[no-untyped-call]
    except ImageNotFound:
        if settings.sandbox_image:
            raise BackendError(
                f"the engine has no image {image}. Fetch it with `docker pull {image}`, "
                "or unset HARTLINE_SANDBOX_IMAGE to have one built."
            ) from None
        if report is None:
            raise Unbuilt("docker") from None
        report(f"Building the sandbox's image on {base}. This happens once, and takes a few minutes.")
        if failure := _build(api, image, base, files, report):
            raise BackendError(
                f"the sandbox's image could not be built ({failure}). The build needs {base} and PyPI. "
                "Start Hartline again to retry, or name a ready image in HARTLINE_SANDBOX_IMAGE."
            ) from None
        report("The image is ready")
    return image


def fullest(api: APIClient, image: str) -> str:
    """That image with Chromium, if the engine has it. Otherwise, the image itself."""
    try:
        api.inspect_image(name := _with_browser(api, image))  # type: ignore[no-untyped-call]
    except ImageNotFound:
        return image
    return name


def add_browser(api: APIClient, image: str, report: Callable[[str], None]) -> None:
    report(f"Adding Chromium to the image {image}. This takes a minute or two.")
    if failure := _build(api, _with_browser(api, image), image, {"Dockerfile": _BROWSER.read_bytes()}, report):
        raise BackendError(
            f"Chromium could not be added to the image ({failure}). The build needs Debian's packages, and an image "
            "that is built on Debian 12 or later."
        )


def _with_browser(api: APIClient, image: str) -> str:
    """By the image's content, so that one which is pulled anew is not hidden by what was built on the old one."""
    content = api.inspect_image(image)["Id"]  # type: ignore[no-untyped-call]
    return f"hartline-sandbox-browser:{hashlib.sha256(content.encode() + _BROWSER.read_bytes()).hexdigest()[:16]}"


def _build(api: APIClient, image: str, base: str, files: dict[str, bytes], report: Callable[[str], None]) -> str:
    """Returns why it failed, or nothing."""
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    context.seek(0)
    last = ""
    for event in api.build(
        fileobj=context, custom_context=True, tag=image, buildargs={"BASE": base}, rm=True, forcerm=True, decode=True
    ):
        if "error" in event:
            return f"{last} {event['error']}"
        line = event.get("stream", "").strip().removeprefix("\x1b[91m").removesuffix("\x1b[0m").strip()
        if line.startswith(("Step", "Downloading", "Installing")):
            report(f"Image: {line.splitlines()[0][:100]}")
        elif line and not line.startswith(("Removing intermediate", "--->")):
            last = line[-400:]
    return ""
