"""Opens one incident for each cause at services such as PagerDuty, and resolves it when all its objects recover."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q

from dashboard.diagnosis.states import State
from dashboard.models import Alert, AlertRoute
from dashboard.models.alert import FLAPPING
from dashboard.notify.alerts.digests import Announcements, by_cause, digest_of
from dashboard.notify.alerts.silencing import OLD_VALUE
from dashboard.notify.alerts.tracking import ALARMING
from dashboard.notify.messages.payload import Digest
from dashboard.queries.visibility import Visibility

MAX_AT_ONCE = 8  # further causes share the last incident, so that nobody is paged fifty times at once


def opened(unannounced: Announcements, visible: Visibility, now: datetime) -> Iterator[tuple[str, Digest]]:
    """Yields each new incident's key and message. It adds the key to the alerts, which the caller must save."""
    causes = by_cause({alert: held for alert, held in unannounced.items() if _needs_an_incident(alert, held)})
    rest = [alert for alerts in causes[MAX_AT_ONCE - 1 :] for alert in alerts]
    for alerts in filter(None, [*causes[: MAX_AT_ONCE - 1], rest]):
        key = uuid.uuid4().hex
        for alert in alerts:
            alert.incidents = f"{alert.incidents} {key}".strip()
        yield key, digest_of({alert: unannounced[alert] for alert in alerts}, visible, now)


def resolved(route: AlertRoute, visible: Visibility, now: datetime) -> list[tuple[str, Digest]]:
    """Takes recovered alerts out of their incidents, and returns those left empty. An `unknown` object stays in."""
    is_well = Q(sealed_secret__state=State.SYNCED, sealed_secret__urgency__lt=ALARMING)
    in_incidents = route.alerts.exclude(incidents="")
    has_recovered = Q(sealed_secret=None) | Q(sealed_secret__deleted_at__isnull=False) | is_well
    over = in_incidents.filter(has_recovered, conditions="", announced_conditions="", flapping=False)
    recovered = list(over.exclude(cluster__in=visible.stale).select_related("sealed_secret"))
    if not recovered:
        return []
    leaving: defaultdict[str, Announcements] = defaultdict(dict)
    for alert in recovered:
        for key in alert.incidents.split():
            leaving[key][alert] = frozenset()
        alert.incidents = ""
    Alert.objects.save_all(recovered)
    still_open = {key for keys in in_incidents.values_list("incidents", flat=True).distinct() for key in keys.split()}
    return [(key, digest_of(alerts, visible, now)) for key, alerts in leaving.items() if key not in still_open]


def _needs_an_incident(alert: Alert, held: frozenset[str]) -> bool:
    """An open incident already covers flapping, and Pods that do not have the repaired value yet."""
    if not (alert.conditions or alert.flapping):
        return False
    return not alert.incidents or bool(alert.unannounced - held - {FLAPPING, OLD_VALUE})
