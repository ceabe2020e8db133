"""A web site and a forward proxy, on loopback."""

import asyncio
import datetime
import ssl
from contextlib import suppress

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.emulators.base import Server


class Site(Server):
    def __init__(self):
        self.pages = {}
        """A handler for each path."""
        self.requests = []

    def routes(self):
        return [web.get("/{path:.*}", self._serve)]

    async def _serve(self, request):
        self.requests.append(request)
        if request.path not in self.pages:
            raise web.HTTPNotFound
        return await self.pages[request.path](request)

    @property
    def port(self):
        return self._runner.addresses[0][1]

    def add(self, path, body=b"", content_type="text/plain", status=200, **headers):
        """Returns its URL. A header's name has underscores for hyphens."""
        sent = {"Content-Type": content_type} | {name.replace("_", "-"): value for name, value in headers.items()}

        async def handler(request):
            return web.Response(body=body.encode() if isinstance(body, str) else body, status=status, headers=sent)

        self.pages[path] = handler
        return self.url + path

    def redirect(self, path, to, **headers):
        return self.add(path, status=302, Location=to, **headers)

    async def secure(self, name, folder):
        """Also serve HTTPS as that name. Returns the port, and the file of the certificate."""
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
        subject, day = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), datetime.timedelta(1)
        builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
        pem, path = serialization.Encoding.PEM, folder / "site.pem"
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        path.write_bytes(certificate.sign(key, hashes.SHA256()).public_bytes(pem) + private)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path)
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=context).start()
        return self._runner.addresses[-1][1], path


class Proxy:
    """Whatever it is asked for, it connects to the one port that it was given."""

    def __init__(self, port):
        self._port = port
        self.heads = []
        """Each request's line and headers."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exc):
        self._server.close()

    async def _serve(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        self.heads.append(head.decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(head)
        await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))


async def _pipe(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()
