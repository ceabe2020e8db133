"""What goes wrong on the web, in our own words: a library's message may quote a key, or a hostile server."""

import aiohttp


class WebError(Exception):
    """The message is for the model. It holds no key, and no words from outside but a host's name."""


def cause(error: Exception) -> str:
    """Why an exchange failed, as a clause."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy refused it with HTTP {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return "the proxy cannot be reached"
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not valid"
        case aiohttp.ClientSSLError():
            return "no secure connection could be made"
        case aiohttp.ClientConnectorDNSError():
            return "its name was not found"
        case aiohttp.ClientConnectorError():
            return "it cannot be reached"
        case aiohttp.ClientPayloadError():
            return "its reply was cut off or damaged"
        case aiohttp.ClientResponseError():
            return "its reply is not valid HTTP"
        case ValueError():
            return "the address, a key or the proxy setting has a character that a request cannot hold"
        case _:
            return "the connection broke"
