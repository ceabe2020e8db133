"""Connecting to addresses that have been checked, through the gateway's own proxy if it has one."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Sequence
from ipaddress import ip_address
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from sandbox.addresses import Address
from sandbox.egress.hosts import Target

CONNECT_SECONDS = 20
_EACH_SECONDS = 5

Pipe = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def resolve(host: str) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def proxy_for(scheme: str, host: str) -> str | None:
    """As HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY say. Raises ValueError."""
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(host):
        return None
    if "://" in proxy and not proxy.lower().startswith(("http://", "https://")):
        raise ValueError("The proxy in Hartline's environment is not an HTTP proxy, and only those are supported.")
    return proxy if "://" in proxy else f"http://{proxy}"


async def dial(
    target: Target, addresses: Sequence[Address], proxy: str | None, tls: ssl.SSLContext | None = None
) -> Pipe:
    """Only to those addresses, since a second look-up could give others. With none, the proxy is given the name."""
    # IPv4 is likelier to have a route.
    hosts = [str(each) for each in sorted(addresses, key=lambda each: each.version)]
    async with asyncio.timeout(CONNECT_SECONDS):
        if proxy:
            reader, writer = await _tunnel(URL(proxy), Target(next(iter(hosts), target.host), target.port))
        else:
            reader, writer = await _first(hosts, target.port)
        try:
            if tls:
                await writer.start_tls(tls, server_hostname=target.host)
        except BaseException:
            writer.transport.abort()
            raise
    return reader, writer


async def _first(hosts: Sequence[str], port: int) -> Pipe:
    for host in hosts[:-1]:
        try:
            return await asyncio.wait_for(asyncio.open_connection(host, port), _EACH_SECONDS)
        except OSError:
            continue
    return await asyncio.open_connection(hosts[-1], port)


async def _tunnel(proxy: URL, target: Target) -> Pipe:
    reader, writer = await asyncio.open_connection(proxy.raw_host, proxy.port, ssl=proxy.scheme == "https")
    lines = [f"CONNECT {target.authority} HTTP/1.1", f"Host: {target.authority}"]
    if proxy.user:
        basic = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {basic}")
    try:
        writer.write("\r\n".join([*lines, "", ""]).encode())
        status = (await reader.readuntil(b"\r\n\r\n")).partition(b" ")[2][:3]
        if status != b"200":
            raise ConnectionRefusedError(f"Hartline's own proxy answered {status.decode(errors='replace')}")
    except BaseException:
        writer.transport.abort()
        raise
    return reader, writer
