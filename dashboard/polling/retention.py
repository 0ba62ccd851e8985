"""Deletes history that is older than `retention_days`, and the audit entries that have expired."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.models import (
    Action,
    AuditEntry,
    BulkAction,
    Cluster,
    EventRecord,
    Refresh,
    SealedSecret,
    SentForm,
    Transition,
)

ROWS_PER_DELETE = 500  # so that no poller waits long for the database


def prune(before: datetime) -> None:
    for expired in (
        Transition.objects.filter(at__lt=before),
        EventRecord.objects.filter(at__lt=before),
        Action.objects.filter(finished_at__lt=before, bulk=None),
        BulkAction.objects.filter(finished_at__lt=before),
        # A trigger checks the expiry by the database's clock, so allow an hour for the two clocks to differ.
        AuditEntry.objects.filter(expires_at__lt=timezone.now() - timedelta(hours=1)),
        Session.objects.filter(expire_date__lt=timezone.now()),
        SentForm.objects.filter(at__lt=before),
        Refresh.objects.filter(requested_at__lt=timezone.now() - timedelta(hours=2)),
        SealedSecret.including_deleted.filter(deleted_at__lt=before),
        SealedSecret.including_deleted.filter(cluster__retired_at__lt=before),
        Cluster.objects.filter(retired_at__lt=before),
    ):
        delete_in_batches(expired)


def delete_in_batches(rows: QuerySet[Any]) -> None:
    while pks := list(rows.order_by().values_list("pk", flat=True)[:ROWS_PER_DELETE]):
        rows.filter(pk__in=pks).delete()
