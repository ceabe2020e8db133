"""The settings of web_search and web_fetch."""

from typing import Literal

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationInfo, field_validator

from sandbox.addresses import Policy

Provider = Literal["ddgs", "searxng", "brave", "tavily", "serpapi"]
Catalogue = Literal["arxiv", "semantic_scholar", "crossref"]


class WebSettings(BaseModel):
    web: bool = Field(True, description="Whether the agent has web_search and web_fetch.")
    web_allow: tuple[str, ...] = Field((), description="Hosts and CIDR ranges that may be fetched though not public.")
    web_max_mb: float = Field(30, gt=0, le=1024, description="The size of one download, once decompressed.")
    web_timeout_seconds: float = Field(60, gt=0, le=3600, description="The time for one download or search.")
    web_proxy_resolves: bool = Field(False, description="Give the proxy names, and rely on it to refuse private ones.")
    search_provider: Provider = Field("ddgs", description="Who answers web_search.")
    search_url: HttpUrl | None = Field(None, description="The provider's address. SearXNG needs one.")
    search_api_key: SecretStr | None = Field(None, description="The key for Brave, Tavily or SerpAPI.")
    scholar_catalogues: tuple[Catalogue, ...] = Field(
        ("arxiv", "semantic_scholar", "crossref"), min_length=1, description="Where papers are searched for."
    )
    arxiv_url: HttpUrl = HttpUrl("https://export.arxiv.org")
    semantic_scholar_url: HttpUrl = HttpUrl("https://api.semanticscholar.org")
    semantic_scholar_api_key: SecretStr | None = Field(None, description="Without one, the rate limit is shared.")
    crossref_url: HttpUrl = HttpUrl("https://api.crossref.org")
    crossref_email: str = Field("", description="A contact address, for which Crossref gives a higher rate limit.")

    @field_validator("web_allow")
    @classmethod
    def _hosts_or_ranges(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        Policy(listed)
        return listed

    @field_validator("search_provider", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.lower() if isinstance(given, str) else given

    @field_validator("search_url", "search_api_key")
    @classmethod
    def _for_a_provider(cls, given: object, info: ValidationInfo) -> object:
        if given and info.data.get("search_provider") == "ddgs":
            raise ValueError("ddgs has no use for it. Set HARTLINE_SEARCH_PROVIDER to the provider that it is for")
        return given
