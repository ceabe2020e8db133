"""A git remote that the operator has declared. To the proxy it is a service that takes nothing but a fetch."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, HttpUrl, field_validator, model_validator
from yarl import URL

from core.policy.settings import Approver
from core.workstation.settings import NamedService

Forge = Literal["github", "gitlab", "none"]
SUFFIX = ".git"
"""After its name, among the services. None of those has a dot in its own."""
_FORGES: dict[str | None, Forge] = {"github.com": "github", "gitlab.com": "gitlab"}
_FETCH = (("GET", "/info/refs?service=git-upload-pack"), ("POST", "/git-upload-pack"))


def _branch(given: str) -> str:
    if not re.fullmatch(r"\w[\w+-]*([./]\w[\w+-]*)*", given, re.ASCII) or ".lock/" in f"{given}/":
        raise ValueError("it should be a branch's name, such as fix-login or release/2.1")
    return given


Branch = Annotated[str, Field(max_length=100), AfterValidator(_branch)]


class Repository(NamedService):
    base: Branch | None = Field(None, description="By default, the remote's own default branch.")
    forge: Forge | None = Field(None, description="By default, known only for github.com and gitlab.com.")
    api_url: HttpUrl | None = None
    push: bool = True
    approver: Approver = "requester"
    branch_prefix: Branch = "hartline"
    author: str = "Hartline <hartline@localhost>"

    @model_validator(mode="before")
    @classmethod
    def _with_a_username(cls, given: object) -> object:
        """Git hosts take a token only as a password, and most take any name with it."""
        return {"username": "x-access-token"} | given if isinstance(given, dict) and given.get("token") else given

    @field_validator("url", mode="before")
    @classmethod
    def _is_not_ssh(cls, given: object) -> object:
        if isinstance(given, str) and not re.match(r"\s*https?://[^/]+/[^/]", given, re.IGNORECASE):
            raise ValueError("it should be the HTTPS address for cloning, such as https://github.com/acme/api.git")
        return given

    @field_validator("methods", mode="before")
    @classmethod
    def _is_fixed(cls, given: object) -> object:
        raise ValueError("a sandbox can only fetch a repository, so take the line out")

    @field_validator("author")
    @classmethod
    def _has_an_address(cls, given: str) -> str:
        if not re.fullmatch(r"\w[^<>\n]* <[^<>\s]+>", given):
            raise ValueError("it should be like Hartline <bot@example.com>")
        return given

    @model_validator(mode="after")
    def _has_what_its_forge_needs(self) -> Self:
        if self.api_url and self.kind == "none":
            raise ValueError("api_url needs a forge: github or gitlab")
        if self.kind != "none" and not self.url.endswith(".git"):
            raise ValueError("its url should be the address for cloning, which ends in .git")
        return self

    @property
    def kind(self) -> Forge:
        return self.forge or _FORGES.get(URL(self.url).host, "none")

    @property
    def api(self) -> str:
        url = URL(self.url)
        if self.api_url:
            return str(self.api_url).rstrip("/")
        if self.kind == "github" and (url.host == "github.com" or str(url.host).endswith(".ghe.com")):
            return f"https://api.{url.host}"
        return f"{url.origin()}/api/{'v3' if self.kind == 'github' else 'v4'}"

    def objection(self, method: str, path: str, content_type: str) -> str:
        return "" if (method, path) in _FETCH else "a sandbox can only fetch it. Commits leave by propose_change"
