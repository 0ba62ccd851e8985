"""What can stand between a client and an API server, on loopback: proxies, a TLS front and an OpenID provider.

Each writes down how it was reached, so that kubectl and Sealboard can be compared.
"""

import base64
import json
import select
import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote_plus

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.kubernetes.keys import private_pem
from tests.support.servers.processes import scratch_folder

HOST = "api.corp.example"


class Authority:
    """It has no key identifiers, like those of older EKS and GKE clusters."""

    def __init__(self):
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=kubernetes")
        self.pem = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None))

    def issue(self, name):
        """A certificate and its key, good for a client and for a server."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.DNSName(HOST), x509.IPAddress(ip_address("127.0.0.1"))])
        return self._sign(x509.Name.from_rfc4514_string(f"CN={name}"), key, names), private_pem(key)

    def server_context(self):
        file = scratch_folder("tls") / "server.pem"
        file.write_bytes(b"".join(self.issue("server")))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        context.load_verify_locations(cadata=self.pem.decode())
        context.verify_mode = ssl.CERT_OPTIONAL
        return context

    def _sign(self, name, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        signed = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)


@contextmanager
def serving(handler, tls=None, **attributes):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, seen=[], handle_error=lambda *_: None)
        server.socket.listen(128)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


class Front(_Handler):
    """Passes reads on to `server.cluster` as its administrator, after `server.refusals` have been given."""

    def do_GET(self):
        prefix, path = ("/k8s/c-1", self.path[8:]) if self.path.startswith("/k8s/c-1/") else ("", self.path)
        is_tls = isinstance(self.connection, ssl.SSLSocket)
        subject = (self.connection.getpeercert() or {}).get("subject") if is_tls else None
        identifying = ("authorization", "impersonate-")
        headers = sorted((k.lower(), v) for k, v in self.headers.items() if k.lower().startswith(identifying))
        self.server.seen.append((prefix, subject, *headers))
        if "/sealedsecrets" in path and self.server.refusals:
            self.reply(self.server.refusals.pop(), {}, {"Retry-After": "1"})
            return
        reply = self.server.cluster.send("GET", path, headers={"Accept": self.headers["Accept"]})
        self.reply(reply.status, reply.data, {"Content-Type": reply.headers["Content-Type"]})


class HttpProxy(_Handler):
    def do_CONNECT(self):
        self.server.seen.append((self.path, self.headers["Proxy-Authorization"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = True
        _tunnel(self.connection, int(self.path.rpartition(":")[2]))


class SocksProxy(socketserver.StreamRequestHandler):
    def handle(self):
        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        self.rfile.read(1)
        wants_password, credentials = 2 in counted(), None
        self.wfile.write(b"\5\2" if wants_password else b"\5\0")
        if wants_password:
            self.rfile.read(1)
            credentials = counted(), counted()
            self.wfile.write(b"\1\0")
        is_name = self.rfile.read(4)[3] == 3
        host, port = counted() if is_name else self.rfile.read(4), int.from_bytes(self.rfile.read(2))
        self.server.seen.append((host, port, credentials))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        _tunnel(self.connection, port)


def _tunnel(client, port):
    """Whatever host was asked for, the tunnel ends on loopback."""
    with socket.create_connection(("127.0.0.1", port), 5) as server:
        other = {server: client, client: server}
        while (ready := select.select(list(other), [], [], 5)[0]) and (data := ready[0].recv(65536)):
            other[ready[0]].sendall(data)


def id_token(subject, seconds):
    claims = json.dumps({"sub": subject, "exp": int(time.time()) + seconds}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).rstrip(b'=').decode()}.c2ln"


class RotatingProvider(_Handler):
    """Accepts only `server.refresh_token`, once, from the client `server.client` in a Basic header."""

    def do_GET(self):
        self.reply(200, {"token_endpoint": f"https://127.0.0.1:{self.server.server_port}/token"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if (tuple(map(unquote_plus, basic.split(":"))), form["refresh_token"]) != (
            self.server.client,
            self.server.refresh_token,
        ):
            self.reply(400, {"error": "invalid_grant"})
            return
        self.server.seen.append(form["refresh_token"])
        self.server.refresh_token += "+"
        tokens = {"id_token": id_token("ada", 200), "refresh_token": self.server.refresh_token}
        self.reply(200, {"access_token": "unused", "token_type": "Bearer", **tokens})
