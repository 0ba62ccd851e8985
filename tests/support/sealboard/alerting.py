"""Clusters that change from poll to poll, a clock that jumps, and alert routes that lead to a local server."""

import json
from datetime import datetime, timedelta
from functools import cache

from django.conf import settings
from django.utils import timezone

from dashboard.config.alerts import AlertsConfig
from dashboard.models import Cluster, Delivery
from dashboard.notify import delivering
from dashboard.notify.alerts import sweep
from tests.support.sealboard.stored import recorded_objects, store_objects
from tests.support.servers.receivers import WEBHOOK_SECRET

_recorded = cache(recorded_objects)


def placed(recording, namespace="shop", name="db"):
    """A recording's SealedSecret, and what is beside it, under another name."""
    objects = _recorded(recording)
    home = next(each["metadata"]["namespace"] for each in objects if each["kind"] == "SealedSecret")
    text = json.dumps([each for each in objects if each["metadata"].get("namespace") == home])
    for old, new in ((f'"{home}"', f'"{namespace}"'), ('"db"', f'"{name}"'), ('"db.', f'"{name}.')):
        text = text.replace(old, new)
    return json.loads(text)


def poll(objects, cluster="prod", live=True, controller=True):
    """Stores a cluster that holds just these objects, as in {"shop/db": "foreign-key"}."""
    system = [each for each in _recorded("healthy") if each["metadata"].get("namespace") == "kube-system"]
    items = [each for key, recording in objects.items() for each in placed(recording, *key.split("/"))]
    if not controller:
        system = [each | {"status": {}} for each in system if each["kind"] != "Pod"]
    return store_objects(system + items, cluster=cluster, live=live)


class Clock:
    def __init__(self, monkeypatch):
        self.ahead = timedelta()
        clock = self

        class Shifted(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + clock.ahead

        monkeypatch.setattr(timezone, "datetime", Shifted)

    def advance(self, seconds):
        """Pollers that are alive keep their clusters fresh meanwhile."""
        fresh = [cluster.pk for cluster in Cluster.objects.all() if not cluster.is_stale()]
        self.ahead += timedelta(seconds=seconds)
        Cluster.objects.filter(pk__in=fresh).update(fresh_until=timezone.now() + timedelta(hours=1))


class Alerting:
    def __init__(self, clock, receiver):
        self.clock, self.receiver = clock, receiver
        self.configure()

    def configure(self, routes=None, **pacing):
        """Each route gets a webhook at /NAME, unless it says otherwise."""
        routes = {
            name: {"webhook_url": f"{self.receiver.url}/{name}", "webhook_secret": WEBHOOK_SECRET} | limits
            for name, limits in (routes or {"ops": {}}).items()
        }
        changes = {"alerts": AlertsConfig(routes=routes, **pacing), "public_url": "https://sealboard.example.com/sb"}
        settings.SEALBOARD = settings.SEALBOARD.model_copy(update=changes)

    def sweep(self):
        """What beat and the workers do in one round."""
        sweep.queue_alerts()
        for pk in Delivery.objects.due().values_list("pk", flat=True):
            delivering.deliver_alert(pk)

    def run(self, seconds=0, step=31):
        """Sweeps while that much time passes, and returns the requests that arrived."""
        before = len(self.receiver.requests)
        self.sweep()
        for _ in range(-(-seconds // step)):
            self.clock.advance(step)
            self.sweep()
        return self.receiver.requests[before:]

    def announced(self, seconds=62, step=31):
        """For each message, each group's status with the objects or the finding that it is about."""
        return [
            [
                (group["status"], *([f"{o['namespace']}/{o['name']}" for o in group["objects"]] or [group["code"]]))
                for group in request.json["groups"]
            ]
            for request in self.run(seconds, step)
        ]
