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
    *("state", "conditions", "last_conditions", "findings", "told", "news_at"),
    *("announced", "flipped_at", "breaks", "flapping", "secret_lost", "incidents"),
)


class AlertRoute(models.Model):
    """What a route of the settings remembers. Its row is also the lock that keeps two sweeps apart."""

    name = models.CharField(max_length=63, unique=True)
    seen = models.JSONField(default=dict, help_text="For each cluster, the version that its alerts are in step with")
    sent_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


class AlertQuerySet(models.QuerySet["Alert"]):
    def save_all(self, alerts: Iterable["Alert"]) -> None:
        """Thousands change at once and alike, where `bulk_update` would spell out each value of each row."""
        alike: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
        for alert in alerts:
            alike[tuple(getattr(alert, field) for field in _CHANGING)].append(alert.pk)
        for values, pks in alike.items():
            for start in range(0, len(pks), _BATCH):
                self.filter(pk__in=pks[start : start + _BATCH]).update(**dict(zip(_CHANGING, values, strict=True)))


class Alert(models.Model):
    """What is wrong with an object or, without one, with the cluster, beside what one route was told of it."""

    route = models.ForeignKey(AlertRoute, models.CASCADE, related_name="alerts")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    sealed_secret = models.ForeignKey(SealedSecret, models.CASCADE, null=True, blank=True, related_name="+")
    code = models.CharField(max_length=40, blank=True, help_text="Of the cluster's finding")
    namespace = models.CharField(max_length=253, blank=True, help_text="Of the Secret that this finding is about")
    name = models.CharField(max_length=253, blank=True)

    state = models.CharField(max_length=10, blank=True, help_text="The object's, while something is wrong")
    conditions = models.TextField(blank=True, help_text="A word for each thing that is wrong now")
    last_conditions = models.TextField(blank=True, help_text="When it was last wrong")
    findings = models.TextField(blank=True, help_text="Its codes when it was last wrong, for silences")
    told = models.TextField(blank=True, help_text="The conditions announced since its last recovery was")
    news_at = models.DateTimeField(null=True, blank=True, help_text="Since when there is something to tell")
    secret_lost = models.BooleanField(default=False, help_text="Its Secret is missing, and not because it failed")
    incidents = models.TextField(blank=True, help_text="The keys of the incidents that stay open until it is mended")

    announced = models.BooleanField(default=False)
    flipped_at = models.DateTimeField(help_text="When it last broke or mended")
    breaks = models.PositiveIntegerField(default=0, help_text="Since it was last steady")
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
            models.Index(fields=["route"], condition=Q(news_at__isnull=False), name="alert_with_news"),
            models.Index(fields=["route", "flipped_at"], condition=Q(flapping=True), name="alert_flapping"),
            models.Index(fields=["route", "flipped_at"], condition=Q(conditions="", told=""), name="alert_over"),
        )

    def __str__(self) -> str:
        return f"alert {self.pk}"

    @property
    def untold(self) -> set[str]:
        return {*self.conditions.split(), *([FLAPPING] if self.flapping else [])} - set(self.told.split())

    def observe(self, conditions: str, now: datetime, flap_window: timedelta) -> None:
        if bool(conditions) != bool(self.conditions):
            if now - self.flipped_at >= flap_window:
                self.breaks = 0
            self.flipped_at = now
            self.breaks += bool(conditions)
            # Blips that nobody heard of get one more chance than a fault that was announced.
            self.flapping |= bool(conditions) and self.breaks >= (2 if self.announced else 3)
            self.news_at = self.news_at if self.flapping else None
        before, after = set(self.conditions.split()), set(conditions.split())
        went_missing = "failed" not in after or ("failed" in before and SECRET_MISSING not in before)
        self.secret_lost = SECRET_MISSING in after and (self.secret_lost or went_missing)
        self.conditions, self.last_conditions = conditions, conditions or self.last_conditions
        self._look_for_news(now)

    def steady(self, now: datetime) -> None:
        self.flapping, self.breaks = False, 0
        self._look_for_news(now)

    def tell(self, held: Collection[str] = ()) -> None:
        """What a silence has `held` back stays news, for when the silence ends."""
        told, conditions = set(self.told.split()), set(self.conditions.split())
        unsaid = set(held) - told
        if self.flapping:  # it may be between two faults now, and the next is no news
            told |= {FLAPPING, *self.last_conditions.split()}
        else:
            told = told | conditions if conditions and FLAPPING not in told else conditions
        self.told = " ".join(sorted(told - unsaid))
        self.announced, self.news_at = True, self.news_at if self.untold else None

    def _look_for_news(self, now: datetime) -> None:
        ended = not self.flapping and (FLAPPING in self.told.split() or bool(self.told and not self.conditions))
        self.news_at = (self.news_at or now) if self.untold or ended else None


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
