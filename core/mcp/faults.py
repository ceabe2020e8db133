"""What the SDK's many exceptions mean, in plain words."""

import httpx2
from mcp import MCPError
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from core.mcp import results, web
from core.wording import size


def first(error: BaseException) -> BaseException:
    return first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def is_closed(error: MCPError) -> bool:
    """Servers use the same code for errors of their own, and the SDK for a stream that it gave up."""
    return isinstance(error, ConnectionClosedError) or error.message.startswith("SSE stream failed")


def described(error: BaseException) -> str:
    match error := first(error):
        case MCPError(__cause__=httpx2.RequestError() as cause):
            return described(cause)
        case _ if isinstance(error, httpx2.SSEError) or str(error).startswith("SSE stream failed"):
            return f"its answer is no event stream, or is larger than the limit of {size(results.RESULT_BYTES)}"
        case ConnectionClosedError():
            return "the connection ended"
        case httpx2.HTTPStatusError(response=response):
            return web.Receipt(response.status_code).refusal or "it redirects to another site (check its url)"
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return f"it cannot be reached ({str(error) or 'no answer'})"
        case httpx2.TransportError():
            return f"the connection broke ({str(error) or type(error).__name__})"
        case OAuthError():
            return f"signing in failed (check its oauth): {error}"
        case TimeoutError():
            return "it stopped answering"
        case ValidationError():
            return "its answer does not follow the protocol"
        case _:
            return str(error) or type(error).__name__
