"""An operator's named service: a plain-HTTP route on the proxy, which adds the credential and makes the connection."""

import base64
import re
import ssl
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, field_validator, model_validator
from yarl import URL

from sandbox.egress.hosts import Target

DOMAIN = ".service"
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_GIT_FETCH = "application/x-git-upload-pack-request"
_SHORTEST_SECRET = 6


def _methods(given: object) -> object:
    words = given.replace(",", " ").split() if isinstance(given, str) else given
    return [each.upper() if isinstance(each, str) else each for each in words] if isinstance(words, list) else words


class Service(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: str
    description: str = Field("", max_length=300)
    token: SecretStr | None = None
    username: str | None = Field(None, description="With one, the token is sent as a password, as git hosts want.")
    headers: dict[str, SecretStr] = {}
    methods: Annotated[tuple[Method, ...], BeforeValidator(_methods)] = Field(("GET", "HEAD"), min_length=1)
    ca_file: Path | None = None

    @field_validator("url")
    @classmethod
    def _is_a_base(cls, given: str) -> str:
        url = URL(given.strip())
        if url.scheme not in ("http", "https") or not url.host or url.query_string or url.fragment:
            raise ValueError("it should be like https://git.example.com/team, with no query")
        if url.raw_user or url.raw_password:
            raise ValueError("it holds a user name or a password. Give those as username and token")
        Target.parse(url.host_port_subcomponent or "", 443)
        return str(url).rstrip("/")

    @field_validator("ca_file")
    @classmethod
    def _holds_certificates(cls, given: Path | None) -> Path | None:
        try:
            if given and (given := given.expanduser()):
                ssl.create_default_context(cafile=given)
        except OSError as error:
            raise ValueError(f"it should be a file of PEM certificates ({error.strerror})") from None
        return given

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.username and not self.token:
            raise ValueError("a username needs a token")
        if self.token and "authorization" in map(str.lower, self.headers):
            raise ValueError("give either a token or an Authorization header")
        for name, value in self.credential.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError("each header is written as Name: value, with no space in the name")
            if not (value and value.isascii() and value.isprintable()):
                raise ValueError(f"the value of {name} must be one line of ASCII")
        return self

    @property
    def credential(self) -> dict[str, str]:
        """The headers that are added to each request."""
        headers = {name: value.get_secret_value().strip() for name, value in self.headers.items()}
        if token := self.token and self.token.get_secret_value().strip():
            basic = base64.b64encode(f"{self.username}:{token}".encode()).decode()
            headers["Authorization"] = f"Basic {basic}" if self.username else f"Bearer {token}"
        return headers

    @property
    def secrets(self) -> list[str]:
        """A header's value counts, unless the standard defines that header as one that holds none."""
        plain = ("accept", "content-type", "user-agent")
        values = [value for name, value in self.credential.items() if not name.lower().endswith((*plain, "version"))]
        found = [value.rpartition(" ")[2] for value in values]
        found += [self.token.get_secret_value().strip()] if self.token else []
        return [each for each in dict.fromkeys(found) if len(each) >= _SHORTEST_SECRET]

    def objection(self, method: str, path: str, content_type: str) -> str:
        """Why the request may not be made, as a clause. `path` is as it was sent, with its query."""
        decoded = unquote(unquote(unquote(path.partition("?")[0])))
        if any(part.strip(" \t\0").startswith("..") for part in re.split(r"[/\\]", decoded)):
            return "its path leads out of the service"
        # A fetch by git is the one read that takes a POST.
        is_fetch = (method, content_type) == ("POST", _GIT_FETCH) and re.fullmatch(r"[^?#;]*/git-upload-pack", path)
        if method in self.methods or (is_fetch and "GET" in self.methods):
            return ""
        return f"it takes only {', '.join(self.methods)}"
