from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from dashboard.models import Delivery
from dashboard.notify.channels import destinations
from dashboard.notify.channels.base import Channel
from dashboard.notify.channels.http import SendError
from dashboard.notify.messages.sample import sample_digest


class Command(BaseCommand):
    help = "Sends a test alert of a real one's size to each destination of these alert routes, or of all."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("routes", nargs="*", metavar="ROUTE")

    def handle(self, *_: Any, routes: list[str], **__: Any) -> None:
        configured = settings.SEALBOARD.alerts.routes
        if not configured or set(routes) - set(configured):
            raise CommandError(f"The settings have these alert routes: {', '.join(configured) or 'none'}.")
        arrived = [
            self._try(route, name, channel)
            for route in routes or configured
            for name, channel in destinations(route).items()
        ]
        if not all(arrived):
            raise CommandError("Not every test message arrived.")

    def _try(self, route: str, destination: str, channel: Channel) -> bool:
        delivery = Delivery(route=route, destination=destination)
        outcome = "failed"
        try:
            channel.send(delivery, sample_digest(route, "firing"))
            if channel.resolves_incidents:
                outcome = "opened an incident and failed to resolve it"
                channel.send(delivery, sample_digest(route, "recovered"))
        except SendError as error:
            self.stdout.write(f"{route}, {destination}: {outcome}, because {error}")
            return False
        incident = ", and its incident resolved" if channel.resolves_incidents else "; resolve its incident by hand"
        self.stdout.write(f"{route}, {destination}: sent{incident if channel.opens_incidents else ''}")
        return True
