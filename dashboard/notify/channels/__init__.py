"""The kinds of destination that an alert can go to. Each is a `Channel` in a module of its own, listed here."""

from django.conf import settings

from dashboard.config.alerts import AlertsConfig
from dashboard.errors import UsageError
from dashboard.notify.channels.apprise_urls import AppriseUrl
from dashboard.notify.channels.base import Channel
from dashboard.notify.channels.http import SendError
from dashboard.notify.channels.webhook import Webhook

CHANNELS: tuple[type[Channel], ...] = (AppriseUrl, Webhook)


def destinations(route_name: str, config: AlertsConfig | None = None) -> dict[str, Channel]:
    """A route's destinations by name. A route that is no longer in the settings has none."""
    config = config or settings.SEALBOARD.alerts
    if not (route := config.routes.get(route_name)):
        return {}
    return {name: kind(route, url, config.timeout) for kind in CHANNELS for name, url in kind.urls(route).items()}


def check_destinations(config: AlertsConfig) -> None:
    """Runs at start-up, so that a mistake in a URL shows before the first alert is lost to it."""
    for route_name in config.routes:
        for name, channel in destinations(route_name, config).items():
            try:
                channel.check()
            except SendError as error:
                raise UsageError(f"setting alerts.routes.{route_name}, {name}: {error}") from None
