"""The two ways out for an alert: a signed webhook, and Apprise."""

import base64
import hmac
import time
from contextlib import suppress

import msgspec
from django.conf import settings

from dashboard.config.alerts import AlertsConfig, RouteConfig
from dashboard.errors import UsageError
from dashboard.models import Delivery
from dashboard.notify.channels import apprise_urls
from dashboard.notify.channels.http import SendError, post_json
from dashboard.notify.messages.payload import Digest

WEBHOOK = "webhook"


def destinations(route: RouteConfig) -> dict[str, str]:
    """Each URL under a name that is safe to store and log."""
    urls = {f"apprise {number}": url for number, url in enumerate(route.apprise, 1)} | {WEBHOOK: route.webhook_url}
    return {name: url.get_secret_value() for name, url in urls.items() if url}


def check_destinations(config: AlertsConfig) -> None:
    """For start-up, so that a mistake does not wait for the first alert to show."""
    for name, route in config.routes.items():
        for destination, url in destinations(route).items():
            try:
                if destination != WEBHOOK:
                    apprise_urls.service_at(url, config.timeout)
            except SendError as error:
                raise UsageError(f"setting alerts.routes.{name}, {destination}: {error}") from None


def incident_destinations(route: RouteConfig) -> dict[str, bool]:
    """Those that take a message for each incident instead of the digest, and whether one can be resolved there."""
    found = {}
    for name, url in destinations(route).items():
        if name != WEBHOOK:
            with suppress(SendError):  # its delivery fails with that cause, and the other destinations go on
                service = apprise_urls.service_at(url, settings.SEALBOARD.alerts.timeout)
                if apprise_urls.opens_incidents(service):
                    found[name] = apprise_urls.can_resolve(service)
    return found


def send(delivery: Delivery, digest: Digest) -> None:
    config = settings.SEALBOARD.alerts
    route = config.routes.get(delivery.route)
    url = destinations(route).get(delivery.destination) if route else None
    if route is None or url is None:
        raise SendError("it is no longer in the settings", final=True)
    if delivery.destination == WEBHOOK:
        body = msgspec.json.encode(digest)
        post_json(url, body, config.timeout, signed(route.signing_key, str(delivery.pk), int(time.time()), body))
    else:
        apprise_urls.send(apprise_urls.service_at(url, config.timeout), digest, delivery.incident or delivery.pk.hex)


def signed(key: bytes, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    """The headers of Standard Webhooks, so that a receiver can use one of its libraries."""
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
