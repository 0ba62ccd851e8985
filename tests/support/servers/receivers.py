"""The other ends of alerts and slash commands, on loopback, in the formats that their vendors document."""

import base64
import hashlib
import hmac
import json
import secrets
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

WEBHOOK_SECRET = "a-webhook-secret-of-some-length"
SLACK_SECRET = "8f742231b10e8888abcd99yyyzzz85a5"
MATTERMOST_TOKEN = "qzgakf1nx3yt9dr4n8585ihbxy"


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + self.body
        expected = base64.b64encode(hmac.new(secret.encode(), signed, hashlib.sha256).digest()).decode()
        recent = abs(time.time() - int(self.headers["webhook-timestamp"])) < 300
        return recent and self.headers["webhook-signature"] == f"v1,{expected}"


class Receiver(ThreadingHTTPServer):
    """Records every request. `answers` holds the next replies, each a status, (status, headers) or "hang"."""

    def __init__(self, handler=None):
        super().__init__(("127.0.0.1", 0), handler or _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.requests, self.answers, self.closing = [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        if answer == "hang":
            self.server.closing.wait(30)
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "2"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"ok")

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def slash_command(vendor, text, server_url, *, user="U1", team="T1", secret=None, age=0, **fields):
    """The body and headers that the vendor sends when that user types the command."""
    hook = secrets.token_hex(13)
    path = f"/commands/{team}/1234/{hook}" if vendor == "slack" else f"/hooks/commands/{hook}"
    form = {
        "token": "deprecated" if vendor == "slack" else secret or MATTERMOST_TOKEN,
        "team_id": team,
        "team_domain": "example",
        "channel_id": "C1",
        "channel_name": "ops",
        "user_id": user,
        "user_name": "alice",
        "command": "/sealboard",
        "text": text,
        "response_url": server_url + path,
        "trigger_id": secrets.token_hex(16),
    } | fields
    body = urlencode(form).encode()
    if vendor == "mattermost":
        return body, {"Authorization": f"Token {form['token']}", "Accept": "application/json"}
    timestamp = str(int(time.time() - age))
    signature = hmac.new((secret or SLACK_SECRET).encode(), f"v0:{timestamp}:".encode() + body, hashlib.sha256)
    return body, {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={signature.hexdigest()}"}


def shown(reply):
    """The text that the user reads, links included."""
    if "blocks" not in reply:
        return reply["text"]
    parts = [part for block in reply["blocks"] for section in block["elements"] for part in section["elements"]]
    return "\n".join(part.get("url", part["text"]) for part in parts)
