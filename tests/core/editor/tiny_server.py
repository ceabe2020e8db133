"""Runs in a sandbox, and goes into the background. It says what it was sent, and echoes on WebSockets."""

import base64
import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/socket":
            return self.echo()
        if self.path == "/garbage":
            self.close_connection = True
            return self.wfile.write(b"HTTP/1.1 200 OK\r\nEndless: " + b"x" * 100_000)
        if self.path == "/bytes":
            self.close_connection = True
            return self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Disposition: attachment; filename=caf\xe9\r\n\r\nfine")
        self.send_response(200)
        if self.path in ("/half", "/stream"):
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.wfile.write(b"5\r\nfirst\r\n")
            self.close_connection = True
            return self.path == "/stream" and self.rfile.read()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = body or json.dumps({"path": self.path, "port": self.server.server_port, **self.headers}).encode()
        for name, value in parse_qsl(urlsplit(self.path).query):
            self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        return self.wfile.write(body)

    do_POST = do_GET

    def echo(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        if offered := self.headers["Sec-WebSocket-Protocol"]:
            self.send_header("Sec-WebSocket-Protocol", offered.split(",")[-1])
        self.end_headers()
        self.close_connection = True
        while head := self.rfile.read(2):
            size, mask = head[1] & 127, self.rfile.read(4)
            data = bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(size)))
            if data == b"flood":
                self.wfile.write(b"\x82\x7f" + (1 << 30).to_bytes(8, "big") + bytes(20 << 20))
            self.wfile.write(b"\x88\x05\x0f\xa1bye" if data == b"close" else bytes([head[0], size]) + data)


servers = [ThreadingHTTPServer(("127.0.0.1", port), Handler) for port in (8000, 8001)]
print("listening", flush=True)
if not os.fork():
    os.close(1)
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    threading.Event().wait()
