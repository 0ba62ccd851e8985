"""Decides when a route is told its news, and queues the one message that holds them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models.functions import Coalesce
from django.utils import timezone

from dashboard.access.principal import Principal, Role, Rule
from dashboard.config.alerts import RouteConfig
from dashboard.diagnosis.states import Severity, State
from dashboard.models import Alert, AlertRoute, Delivery, Silence
from dashboard.models.alert import FLAPPING
from dashboard.notify.alerts import incidents
from dashboard.notify.alerts.digests import News, digest_of
from dashboard.notify.alerts.silencing import OLD_VALUE, held_back, silenced_findings
from dashboard.notify.alerts.tracking import ALARMING, Observer
from dashboard.notify.channels import destinations, incident_destinations
from dashboard.notify.messages.payload import Digest
from dashboard.queries.scope import Scope

log = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    pk: int
    at: datetime
    held: frozenset[str]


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
    silences: defaultdict[int, list[Silence]] = defaultdict(list)
    for silence in Silence.objects.active():
        silences[silence.cluster_id].append(silence)
    Observer(route, scope, silences, now).run()
    if news := _ripe_news(route, scope, silences, now):
        for_incidents = incident_destinations(config)
        if others := [each for each in destinations(config) if each not in for_incidents]:
            _queue(route, others, digest_of(news, scope, now))
        for key, digest in incidents.opened(news, scope, now) if for_incidents else ():
            _queue(route, for_incidents, digest, key)
        for alert, held in news.items():
            alert.tell(held)
        Alert.objects.save_all(news)
        route.sent_at = now
    for key, digest in incidents.resolved(route, scope, now):
        _queue(route, [each for each, resolves in incident_destinations(config).items() if resolves], digest, key)
    if news or route.seen != seen:
        route.save()


def _queue(route: AlertRoute, to: Iterable[str], digest: Digest, incident: str = "") -> None:
    message = msgspec.json.encode(digest).decode()
    Delivery.objects.bulk_create(
        Delivery(route=route.name, destination=each, message_json=message, incident=incident) for each in to
    )


def _ripe_news(route: AlertRoute, scope: Scope, silences: Mapping[int, list[Silence]], now: datetime) -> News:
    """News of one kind in one cluster is a wave, which is told once it has passed."""
    config = settings.SEALBOARD.alerts
    quiet_since = now - timedelta(seconds=config.group_wait)
    held_since = now - timedelta(seconds=config.group_limit)
    if route.sent_at and route.sent_at > quiet_since:
        return {}
    ripe = {
        each.pk: each.held
        for wave in _waves(route, scope, silences)
        if max(each.at for each in wave) <= quiet_since or min(each.at for each in wave) <= held_since
        for each in wave
    }
    alerts = Alert.objects.select_related("sealed_secret").in_bulk(ripe)
    return {alert: ripe[pk] for pk, alert in sorted(alerts.items()) if _still_holds(alert)}


def _waves(route: AlertRoute, scope: Scope, silences: Mapping[int, list[Silence]]) -> Iterable[list[_Waiting]]:
    """Plain rows, since thousands may wait here for as long as a silence lasts."""
    news = (
        route.alerts.filter(news_at__isnull=False)
        .annotate(in_namespace=Coalesce("sealed_secret__namespace", "namespace"))
        .annotate(named=Coalesce("sealed_secret__name", "name"))
        .values_list(
            *("pk", "news_at", "cluster", "state", "code", "in_namespace", "named"),
            *("conditions", "last_conditions", "told", "flapping", "findings", "secret_lost"),
            named=True,
        )
    )
    waves: defaultdict[tuple[int, str, str], list[_Waiting]] = defaultdict(list)
    for row in news:
        if row.conditions or row.flapping:
            held = _held_of_news(row, silences.get(row.cluster, ()))
        else:  # somebody was told of this fault, so no silence hides its end
            held = None if row.cluster in scope.stale else frozenset()
        if held is not None and row.news_at:
            waves[row.cluster, row.state, row.code].append(_Waiting(row.pk, row.news_at, held))
    return waves.values()


def _held_of_news(row: Any, silences: Iterable[Silence]) -> frozenset[str] | None:
    """What to leave out of the news of a fault. None when the silences leave nothing of it."""
    findings, wrong, told = (set(words.split()) for words in (row.findings, row.last_conditions, row.told))
    silenced = silenced_findings(silences, row.in_namespace, row.named, findings)
    if not silenced:
        return frozenset()
    if "" in silenced or row.code:  # a cluster's alert is about a single finding
        return None
    held = held_back(silenced, wrong, findings, row.secret_lost)
    began_or_ended_flapping = row.flapping != (FLAPPING in told)
    return frozenset(held) if wrong - held - (set() if began_or_ended_flapping else told) else None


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
