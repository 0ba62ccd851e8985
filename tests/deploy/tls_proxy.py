"""A TLS proxy on loopback that passes one path prefix on, as an ingress would."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers.tls import certificate_for_localhost, serve_tls


@contextmanager
def tls_proxy(port, prefix, upstream):
    """Gives the path of its certificate, which is for localhost."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            if not self.path.startswith(prefix):
                self.send_error(502, "outside the prefix")
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            with closing(HTTPConnection(upstream.removeprefix("http://"), timeout=60)) as connection:
                connection.request(self.command, self.path, body, headers | {"X-Forwarded-For": "192.0.2.7"})
                reply = connection.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name != "Transfer-Encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_POST = do_GET  # noqa: N815

    pem = certificate_for_localhost()
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        serve_tls(server, pem)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield pem
        finally:
            server.shutdown()
