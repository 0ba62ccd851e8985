from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from dashboard.models import Delivery
from dashboard.notify import channels
from dashboard.notify.channels.http import SendError
from dashboard.notify.messages.sample import trial_digest


class Command(BaseCommand):
    help = "Sends a test alert of a real one's size to each destination of these alert routes, or of all."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("routes", nargs="*", metavar="ROUTE")

    def handle(self, *_: Any, routes: list[str], **__: Any) -> None:
        configured = settings.SEALBOARD.alerts.routes
        if not configured or set(routes) - set(configured):
            raise CommandError(f"The settings have these alert routes: {', '.join(configured) or 'none'}.")
        arrived = [
            self._try(name, destination)
            for name in routes or configured
            for destination in channels.destinations(configured[name])
        ]
        if not all(arrived):
            raise CommandError("Not every test message arrived.")

    def _try(self, route: str, destination: str) -> bool:
        delivery = Delivery(route=route, destination=destination)
        resolves = channels.incident_destinations(settings.SEALBOARD.alerts.routes[route]).get(destination)
        outcome = "failed"
        try:
            channels.send(delivery, trial_digest(route, "firing"))
            if resolves:
                outcome = "opened an incident and failed to resolve it"
                channels.send(delivery, trial_digest(route, "recovered"))
        except SendError as error:
            self.stdout.write(f"{route}, {destination}: {outcome}, because {error}")
            return False
        incident = {None: "", True: ", and its incident resolved", False: "; resolve its incident by hand"}[resolves]
        self.stdout.write(f"{route}, {destination}: sent{incident}")
        return True
