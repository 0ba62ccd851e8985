"""One loopback server in place of the services that Apprise reaches, with their size limits, statuses and incidents."""

import json
import uuid
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

import requests
from apprise.plugins import jira, opsgenie
from apprise.url import URLBase

from tests.support.servers.receivers import Receiver

URLS = {
    "discord": f"discord://{'1' * 18}/{'t' * 64}",
    "pushover": f"pover://{'u' * 30}@{'t' * 30}",
    "slack": "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
    "mattermost": f"mmosts://mattermost.test/{'t' * 26}",
    "telegram": "tgram://123456789:abcdefg_hijklmnop/100",
    "sms": f"twilio://AC{'a' * 32}:{'b' * 32}@15551230001/15551230002",
    "pagerduty": f"pagerduty://{'r' * 32}@apikey",
    "opsgenie": "opsgenie://apikey/#ops/#dba",
    "jira": "jira://apikey",
    "splunk": "splunk://routing@apikey",
    "pagertree": "pagertree://int_0123456789",
    "firehydrant": f"firehydrant://{'t' * 32}",
    "goalert": f"goalerts://goalert.test/{uuid.UUID(int=1)}",
    "ilert": f"ilert://il1api{'k' * 32}",
    "incidentio": f"incidentio://01GW2G3V0S59R238FAHPDS1R66/{'t' * 32}",
    "opsimate": "opsimates://apikey@opsimate.test",
    "signl4": "signl4://secret",
    "squadcast": f"squadcast://{'k' * 40}",
    "spike": f"spike://{'a' * 32}",
    "betterstack": f"betterstack://{'t' * 24}",
}
# By a part of the address: the status of success, and the most characters in each field.
_LIMITS = {
    "discord.com": (204, {"content": 2000, "description": 4096, "title": 256}),
    "pushover.net": (200, {"message": 1024, "title": 250}),
    "slack.com": (200, {"text": 40_000}),
    "mattermost.test": (200, {"text": 16_383}),
    "telegram.org": (200, {"text": 4096}),
    "twilio.com": (201, {"Body": 160}),  # one SMS
    "pagerduty.com": (202, {"summary": 1024, "dedup_key": 255}),
    "/v2/alerts": (202, {"message": 130, "alias": 512, "description": 15_000}),
}
# The field that names an incident, and the field and value that resolve it.
_INCIDENTS = {
    "pagerduty.com": ("dedup_key", "event_action", "resolve"),
    "victorops.com": ("entity_id", "message_type", "RECOVERY"),
    "pagertree.com": ("id", "event_type", "resolve"),
    "firehydrant.com": ("idempotency_key", "status", "CLOSED"),
    "goalert.test": ("dedup", "action", "close"),
    "ilert.com": ("alertKey", "eventType", "RESOLVE"),
    "incident.io": ("deduplication_key", "status", "resolved"),
    "opsimate.test": ("id", "status", "resolved"),
    "signl4.com": ("X-S4-ExternalID", "X-S4-Status", "resolved"),
    "squadcast.com": ("event_id", "status", "resolve"),
    "/v2/alerts": ("alias", "closes", True),
    "spike.sh": (None, None, True),
    "betterstack.com": (None, None, True),
}


class Services(Receiver):
    """`accepted` holds each message's text, and `incidents` the open ones. `refuses` gives a text a status, or none."""

    def __init__(self, monkeypatch):
        super().__init__(_Handler)
        self.accepted, self.refused, self.incidents, self.refuses = [], [], {}, lambda text: None
        request = requests.Session.request

        def here(session, method, url, **options):
            return request(session, method, f"{self.url}/{url.partition('://')[2]}", **options)

        monkeypatch.setattr(requests.Session, "request", here)
        monkeypatch.setattr(URLBase, "throttle", lambda *_, **__: None)
        for addresses in (opsgenie.OPSGENIE_API_LOOKUP, jira.JIRA_API_LOOKUP):
            for region in addresses:
                monkeypatch.setitem(addresses, region, f"{self.url}/v2/alerts")

    def take(self, path, fields):
        status, limits = next((each for part, each in _LIMITS.items() if part in path), (200, {}))
        text = "\n".join(value for value in fields.values() if isinstance(value, str))
        too_long = any(len(fields.get(name) or "") > most for name, most in limits.items())
        if refusal := 400 if too_long else self.refuses(text):
            self.refused.append(text)
            return refusal
        self.accepted.append(text)
        if path.endswith("/close?identifierType=alias"):
            fields |= {"alias": unquote(urlsplit(path).path.split("/")[-2]), "closes": True}
        for key, action, resolve in (each for part, each in _INCIDENTS.items() if part in path):
            if fields.get(action) == resolve:
                self.incidents.pop(fields[key], None)
            else:
                self.incidents.setdefault(fields.get(key) or uuid.uuid4().hex, text)
        return status


def _flat(value):
    """Every field, however deeply it is nested."""
    if isinstance(value, list):
        return {name: each for item in value for name, each in _flat(item).items()}
    if not isinstance(value, dict):
        return {}
    return _flat(list(value.values())) | {name: each for name, each in value.items() if isinstance(each, str)}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        status = self.server.take(self.path, _flat(json.loads(body)) if body[0] == "{" else dict(parse_qsl(body)))
        reply = b"ok" if "slack" in self.path else json.dumps({"ok": True, "requestId": uuid.uuid4().hex}).encode()
        reply = b"" if status == 204 else reply
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
