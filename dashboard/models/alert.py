"""Alerts, their deliveries and silences. `dashboard.notify` defines the terms."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from dashboard.models.cluster import Cluster
from dashboard.models.job import Job, JobQuerySet
from dashboard.models.sealed import SealedSecret

FLAPPING = "flapping"
SECRET_MISSING = "secret-missing"
_BATCH = 900
_CHANGING = (
    *("state", "conditions", "last_conditions", "findings", "announced_conditions", "unannounced_since"),
    *("announced", "flipped_at", "breaks", "flapping", "secret_lost", "incidents"),
)


class AlertRoute(models.Model):
    """The stored state of one route in the settings. Sweeps lock this row, so only one handles a route at a time."""

    name = models.CharField(max_length=63, unique=True)
    seen = models.JSONField(
        default=dict, help_text="For each cluster, the revision that its alerts were last updated from"
    )
    sent_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


class AlertQuerySet(models.QuerySet["Alert"]):
    def save_all(self, alerts: Iterable["Alert"]) -> None:
        """Updates rows with equal values together. For thousands of them, that is much quicker than `bulk_update`."""
        alike: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
        for alert in alerts:
            alike[tuple(getattr(alert, field) for field in _CHANGING)].append(alert.pk)
        for values, pks in alike.items():
            for start in range(0, len(pks), _BATCH):
                self.filter(pk__in=pks[start : start + _BATCH]).update(**dict(zip(_CHANGING, values, strict=True)))


class Alert(models.Model):
    """What is wrong with a SealedSecret or a cluster, and how much of that has been announced to one route."""

    route = models.ForeignKey(AlertRoute, models.CASCADE, related_name="alerts")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    sealed_secret = models.ForeignKey(SealedSecret, models.CASCADE, null=True, blank=True, related_name="+")
    code = models.CharField(max_length=40, blank=True, help_text="Only for a cluster's finding")
    namespace = models.CharField(max_length=253, blank=True, help_text="Only for a cluster's finding about one Secret")
    name = models.CharField(max_length=253, blank=True)

    state = models.CharField(max_length=10, blank=True, help_text="The object's state, while something is wrong")
    conditions = models.TextField(blank=True, help_text="A word for each thing that is wrong now")
    last_conditions = models.TextField(blank=True, help_text="The last conditions that were not empty")
    findings = models.TextField(blank=True, help_text="The finding codes at that time, to match silences against")
    announced_conditions = models.TextField(blank=True, help_text="The conditions announced since the last recovery")
    unannounced_since = models.DateTimeField(
        null=True, blank=True, help_text="When a change began to wait for a digest"
    )
    secret_lost = models.BooleanField(
        default=False, help_text="The Secret is missing for another reason than a failed unseal"
    )
    incidents = models.TextField(blank=True, help_text="The keys of the incidents that stay open until it recovers")

    announced = models.BooleanField(default=False)
    flipped_at = models.DateTimeField(help_text="When it last broke or recovered")
    breaks = models.PositiveIntegerField(default=0, help_text="How often it broke since it was last steady")
    flapping = models.BooleanField(default=False)

    objects = AlertQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["route", "sealed_secret"], name="one_alert_per_object"),
            models.UniqueConstraint(
                fields=["route", "cluster", "code", "namespace", "name"],
                condition=Q(sealed_secret=None),
                name="one_alert_per_finding",
            ),
        )
        indexes = (
            models.Index(fields=["route"], condition=Q(unannounced_since__isnull=False), name="alert_unannounced"),
            models.Index(fields=["route", "flipped_at"], condition=Q(flapping=True), name="alert_flapping"),
            models.Index(
                fields=["route", "flipped_at"], condition=Q(conditions="", announced_conditions=""), name="alert_over"
            ),
        )

    def __str__(self) -> str:
        return f"alert {self.pk}"

    @property
    def unannounced(self) -> set[str]:
        current = {*self.conditions.split(), *([FLAPPING] if self.flapping else [])}
        return current - set(self.announced_conditions.split())

    def observe(self, conditions: str, now: datetime, flap_window: timedelta) -> None:
        if bool(conditions) != bool(self.conditions):
            if now - self.flipped_at >= flap_window:
                self.breaks = 0
            self.flipped_at = now
            self.breaks += bool(conditions)
            # Short faults that were never announced may come back once more before they count as flapping.
            self.flapping |= bool(conditions) and self.breaks >= (2 if self.announced else 3)
            self.unannounced_since = self.unannounced_since if self.flapping else None
        before, after = set(self.conditions.split()), set(conditions.split())
        went_missing = "failed" not in after or ("failed" in before and SECRET_MISSING not in before)
        self.secret_lost = SECRET_MISSING in after and (self.secret_lost or went_missing)
        self.conditions, self.last_conditions = conditions, conditions or self.last_conditions
        self._update_unannounced_since(now)

    def end_flapping(self, now: datetime) -> None:
        self.flapping, self.breaks = False, 0
        self._update_unannounced_since(now)

    def mark_announced(self, held: Collection[str] = ()) -> None:
        """The conditions that a silence has `held` back stay unannounced, so they are sent when it ends."""
        sent, conditions = set(self.announced_conditions.split()), set(self.conditions.split())
        withheld = set(held) - sent
        if self.flapping:  # it may be between two faults now, and the next one must not be announced
            sent |= {FLAPPING, *self.last_conditions.split()}
        else:
            sent = sent | conditions if conditions and FLAPPING not in sent else conditions
        self.announced_conditions = " ".join(sorted(sent - withheld))
        self.announced, self.unannounced_since = True, self.unannounced_since if self.unannounced else None

    def _update_unannounced_since(self, now: datetime) -> None:
        ended = not self.flapping and (
            FLAPPING in self.announced_conditions.split() or bool(self.announced_conditions and not self.conditions)
        )
        self.unannounced_since = (self.unannounced_since or now) if self.unannounced or ended else None


class Outgoing(Job):
    """A message on its way out. It holds no secret of the settings, and its error never quotes an address."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    error = models.TextField(blank=True, help_text="Why the last try failed; empty once it has arrived")

    class Meta:
        abstract = True


class Delivery(Outgoing):
    route = models.CharField(max_length=63)
    destination = models.CharField(max_length=20, help_text="webhook, or apprise and the URL's place in the list")
    message_json = models.TextField()
    incident = models.CharField(max_length=32, blank=True, help_text="The key of the one that it opens or resolves")

    objects = JobQuerySet["Delivery"].as_manager()

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"alert to {self.destination} of route {self.route}"


class SilenceQuerySet(models.QuerySet["Silence"]):
    def active(self) -> Self:
        return self.filter(until__gt=timezone.now())


class Silence(models.Model):
    """Holds back alerts, and changes no state."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="silences")
    namespace = models.CharField(max_length=253, default="*")
    name = models.CharField(max_length=253, default="*")
    finding = models.CharField(max_length=40, blank=True)
    reason = models.CharField(max_length=500)
    created_by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(db_index=True)
    ended_by = models.TextField(blank=True, help_text="Who ended it early")

    objects = SilenceQuerySet.as_manager()

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return f"{self.cluster.slug} {self.namespace}/{self.name} {self.finding}".rstrip()

    @property
    def active(self) -> bool:
        return self.until > timezone.now()

    def matches(self, namespace: str, name: str, codes: Collection[str]) -> bool:
        """Within its cluster. A finding about the cluster itself has an empty namespace and name: only * matches."""
        return (
            fnmatchcase(namespace, self.namespace)
            and fnmatchcase(name, self.name)
            and (not self.finding or self.finding in codes)
        )
