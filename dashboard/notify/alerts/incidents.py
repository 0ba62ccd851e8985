"""For services that keep incidents: one for each cause, open until everything that it named is mended."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q

from dashboard.diagnosis.states import State
from dashboard.models import Alert, AlertRoute
from dashboard.models.alert import FLAPPING
from dashboard.notify.alerts.digests import News, by_cause, digest_of
from dashboard.notify.alerts.silencing import OLD_VALUE
from dashboard.notify.alerts.tracking import ALARMING
from dashboard.notify.messages.payload import Digest
from dashboard.queries.scope import Scope

MAX_AT_ONCE = 8  # further causes share the last one, so that a bad day does not page someone fifty times


def opened(news: News, scope: Scope, now: datetime) -> Iterator[tuple[str, Digest]]:
    """Each new incident's key and message. It adds the key to the alerts, for the caller to save."""
    causes = by_cause({alert: held for alert, held in news.items() if _needs_an_incident(alert, held)})
    rest = [alert for alerts in causes[MAX_AT_ONCE - 1 :] for alert in alerts]
    for alerts in filter(None, [*causes[: MAX_AT_ONCE - 1], rest]):
        key = uuid.uuid4().hex
        for alert in alerts:
            alert.incidents = f"{alert.incidents} {key}".strip()
        yield key, digest_of({alert: news[alert] for alert in alerts}, scope, now)


def resolved(route: AlertRoute, scope: Scope, now: datetime) -> list[tuple[str, Digest]]:
    """Takes what is mended out of its incidents. An object that can no longer be judged stays in them."""
    is_well = Q(sealed_secret__state=State.SYNCED, sealed_secret__urgency__lt=ALARMING)
    in_incidents = route.alerts.exclude(incidents="")
    over = in_incidents.filter(conditions="", told="", flapping=False).exclude(cluster__in=scope.stale)
    mended = list(
        over.filter(Q(sealed_secret=None) | Q(sealed_secret__deleted_at__isnull=False) | is_well).select_related(
            "sealed_secret"
        )
    )
    if not mended:
        return []
    leaving: defaultdict[str, News] = defaultdict(dict)
    for alert in mended:
        for key in alert.incidents.split():
            leaving[key][alert] = frozenset()
        alert.incidents = ""
    Alert.objects.save_all(mended)
    still_open = {key for keys in in_incidents.values_list("incidents", flat=True).distinct() for key in keys.split()}
    return [(key, digest_of(news, scope, now)) for key, news in leaving.items() if key not in still_open]


def _needs_an_incident(alert: Alert, held: frozenset[str]) -> bool:
    """One that is open already covers flapping, and Pods that have yet to take the mended value."""
    if not (alert.conditions or alert.flapping):
        return False
    return not alert.incidents or bool(alert.untold - held - {FLAPPING, OLD_VALUE})
