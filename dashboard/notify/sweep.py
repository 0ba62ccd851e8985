"""Decides when a route is told its news, and queues the one message that holds them."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models.functions import Coalesce
from django.utils import timezone

from dashboard.access.principal import Principal, Role, Rule
from dashboard.config.alerts import RouteConfig
from dashboard.diagnosis.states import Severity, State
from dashboard.models import Alert, AlertRoute, Delivery, Silence
from dashboard.notify.channels import destinations
from dashboard.notify.digests import digest_of
from dashboard.notify.observing import ALARMING, OLD_VALUE, Observer
from dashboard.queries.scope import Scope

log = logging.getLogger(__name__)


def queue_alerts() -> None:
    for name, config in settings.SEALBOARD.alerts.routes.items():
        AlertRoute.objects.get_or_create(name=name)
        try:
            # What was told and the deliveries that tell it are stored together, or not at all.
            with transaction.atomic():
                if route := AlertRoute.objects.select_for_update(skip_locked=True).filter(name=name).first():
                    _sweep(route, config)
        except Exception:
            log.exception("The alerts of route %s wait for the next sweep", name)  # and the other routes go on


def _sweep(route: AlertRoute, config: RouteConfig) -> None:
    scope = Scope(Principal(route.name, "api", (Rule(Role.VIEWER, config.clusters, config.namespaces),)))
    now, seen = timezone.now(), route.seen
    Observer(route, scope, now).run()
    if news := _ripe_news(route, scope, now):
        message = msgspec.json.encode(digest_of(news, scope, now)).decode()
        Delivery.objects.bulk_create(
            Delivery(route=route.name, destination=each, message_json=message) for each in destinations(config)
        )
        for alert in news:
            alert.tell()
        Alert.objects.save_all(news)
        route.sent_at = now
    if news or route.seen != seen:
        route.save()


def _ripe_news(route: AlertRoute, scope: Scope, now: datetime) -> list[Alert]:
    """News of one kind in one cluster is a wave, which is told once it has passed."""
    config = settings.SEALBOARD.alerts
    quiet_since = now - timedelta(seconds=config.group_wait)
    held_since = now - timedelta(seconds=config.group_limit)
    if route.sent_at and route.sent_at > quiet_since:
        return []
    ripe = [
        pk
        for wave in _waves(route, scope)
        if max(wave.values()) <= quiet_since or min(wave.values()) <= held_since
        for pk in wave
    ]
    alerts = Alert.objects.select_related("sealed_secret").in_bulk(ripe)
    return [alert for _, alert in sorted(alerts.items()) if _still_holds(alert)]


def _waves(route: AlertRoute, scope: Scope) -> Iterable[dict[int, datetime]]:
    """When each alert's news came. Plain rows, since thousands may wait here for as long as a silence lasts."""
    silences: defaultdict[int, list[Silence]] = defaultdict(list)
    for silence in Silence.objects.active():
        silences[silence.cluster_id].append(silence)
    news = route.alerts.filter(news_at__isnull=False).values_list(
        *("pk", "news_at", "cluster", "state", "code", "conditions", "flapping", "findings"),
        Coalesce("sealed_secret__namespace", "namespace"),
        Coalesce("sealed_secret__name", "name"),
    )
    waves: defaultdict[tuple[int, str, str], dict[int, datetime]] = defaultdict(dict)
    for pk, at, cluster, state, code, conditions, flapping, findings, namespace, name in news:
        if conditions or flapping:
            held = any(each.matches(namespace, name, findings.split()) for each in silences[cluster])
        else:  # somebody was told of this fault, so no silence hides its end
            held = cluster in scope.stale
        if not held:
            waves[cluster, state, code][pk] = at
    return waves.values()


def _gave_way_to_an_error(alert: Alert) -> bool:
    """Whether an error of the cluster began as this finding ended. That is no recovery until the error ends too."""
    if alert.conditions or alert.name or alert.code == "cluster-unreachable":  # being reachable is certain
        return False
    began_since = alert.flipped_at - timedelta(seconds=settings.SEALBOARD.alerts.group_wait)
    of_cluster = Alert.objects.filter(route=alert.route_id, cluster=alert.cluster_id, sealed_secret=None, name="")
    return of_cluster.filter(conditions__contains=Severity.ERROR, flipped_at__gte=began_since).exists()


def _still_holds(alert: Alert) -> bool:
    """The object may have moved on since it was observed, as when a new generation waits for the controller."""
    row = alert.sealed_secret
    if alert.flapping:
        return True
    if row is None:
        return not _gave_way_to_an_error(alert)
    if row.deleted_at:
        return not alert.conditions
    if alert.conditions:
        is_troubled = row.urgency >= ALARMING or row.state == State.PENDING or alert.conditions == OLD_VALUE
        return row.state == alert.state and is_troubled
    return row.urgency < ALARMING and row.state != State.PENDING
