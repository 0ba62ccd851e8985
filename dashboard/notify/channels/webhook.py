"""Sends a digest as JSON, signed as Standard Webhooks specifies so that a receiver can use one of its libraries."""

import base64
import hmac
import time

import msgspec
from pydantic import SecretStr

from dashboard.config.alerts import RouteConfig
from dashboard.models import Delivery
from dashboard.notify.channels.base import Channel
from dashboard.notify.channels.http import post_json
from dashboard.notify.messages.payload import Digest


class Webhook(Channel):
    @staticmethod
    def urls(route: RouteConfig) -> dict[str, SecretStr]:
        return {"webhook": route.webhook_url} if route.webhook_url else {}

    def send(self, delivery: Delivery, digest: Digest) -> None:
        body = msgspec.json.encode(digest)
        headers = signature_headers(self.route.signing_key, str(delivery.pk), int(time.time()), body)
        post_json(self.url.get_secret_value(), body, self.timeout, headers)


def signature_headers(key: bytes, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
