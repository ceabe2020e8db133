"""Opening a pull request at GitHub, or a merge request at GitLab."""

import asyncio
import re
import ssl
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from core.policy import secrets
from core.systems.changes import Change
from core.systems.repositories import Repository
from core.web.errors import cause
from core.wording import one_line
from sandbox.egress.dialing import proxy_for

SECONDS = 60
NOUNS = {"github": "pull request", "gitlab": "merge request"}


class ForgeError(Exception):
    """The message follows the request's noun in a sentence."""


async def request_for(repository: Repository, change: Change, branch: str, title: str, body: str) -> str:
    """The address of the one that is open for that commit, which is made unless an earlier attempt has made it."""
    # A GitLab may be served under a path, which is no part of a project's name.
    root = URL(repository.api).path.removesuffix("/api/v4")
    project = URL(repository.url).path.removeprefix(f"{root}/").strip("/").removesuffix(".git")
    if repository.kind == "github":
        path, link = f"repos/{quote(project)}/pulls", "html_url"
        query = {"state": "open", "head": f"{project.partition('/')[0]}:{branch}"}
        fields = {"head": branch, "base": change.base, "title": title, "body": body}
    else:
        path, link = f"projects/{quote(project, safe='')}/merge_requests", "web_url"
        query = {"state": "opened", "source_branch": branch}
        # GitLab would obey a line such as /merge.
        inert = re.sub(r"(?m)^(\s*)/", r"\1\\/", body)
        fields = {"source_branch": branch, "target_branch": change.base, "title": title, "description": inert}
    url = URL(f"{repository.api}/{path}", encoded=True)
    try:
        listed = await _ask(repository, url.with_query(query))
        ours = [each for each in listed if each.get("head", each)["sha"] == change.commit]
        return one_line((ours[0] if ours else await _ask(repository, url, fields))[link], 500)
    except (aiohttp.ClientError, OSError) as error:
        raise ForgeError(f"may not have been opened, since the forge gave no answer: {cause(error)}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ForgeError("may not have been opened. The operator should check the repository's api_url") from None


async def _ask(repository: Repository, url: URL, fields: dict[str, str] | None = None) -> Any:
    token = {"Authorization": f"Bearer {repository.token.get_secret_value().strip()}"} if repository.token else {}
    tls = await asyncio.to_thread(ssl.create_default_context, cafile=repository.ca_file)
    method, proxy = "POST" if fields else "GET", proxy_for(url.scheme, url.host or "")
    async with (
        aiohttp.ClientSession(headers=repository.credential | token, timeout=aiohttp.ClientTimeout(SECONDS)) as http,
        http.request(method, url, json=fields, ssl=tls, proxy=proxy, allow_redirects=False) as got,
    ):
        if got.status >= 300:
            said = one_line(secrets.scrubbed(await got.text(errors="replace")), 300)
            outcome = "may not have been opened" if fields and got.status >= 500 else "was not opened"
            advice = ". The operator should check the token's rights" * (got.status in (401, 403, 404))
            raise ForgeError(f"{outcome} (HTTP {got.status}: {said}){advice}")
        return await got.json()
